"""Twenty tasks at work while the supervisor is killed at random and the model's replies are spoilt.

For the long storm: STORM_KILLS=200 STORM_SEED=7 pytest tests/test_storm.py --timeout 0
"""

import contextlib
import os
import random
import re
import signal
import threading
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sessions.errors import DisconnectedError
from sessions.events import UserMessage
from tests.support.project import processes_in
from tests.support.scripts import finish, shell, spoilt, write

KILLS = int(os.environ.get("STORM_KILLS", 6))
SEED = int(os.environ.get("STORM_SEED", 1))
USERS = 20


class User:
    """Takes one task after another from dispatch to its end, and remembers what was acknowledged."""

    def __init__(self, project, seed, calm):
        self.project, self.client, self.calm = project, project.client, calm
        self.chance, self.weather = random.Random(seed), random.Random(-seed)
        self.fates, self.messages = {}, []

    def turn(self, seen):
        tag = re.search(r"case-\d+", seen.text)[0]
        if not any(f"{tag}.txt" in result for result in seen.results):
            turn = write(f"{tag}.txt", tag)
        elif len(seen.results) < 3:
            turn = shell(f"echo {uuid.uuid4()} >> {self.project.folder}/runs; sleep 300 & sleep 0.3")
        else:
            turn = finish()
        return spoilt(turn, self.weather.choice(("drop", "garble", "stall", "error", *[None] * 20)))

    def work(self, new_script):
        while not self.calm.is_set():
            with contextlib.suppress(DisconnectedError):
                self.see_through(self.project.start(new_script(self.turn), check="ls case-*"))

    def see_through(self, task):
        self.fates[task.id] = None
        with contextlib.suppress(DisconnectedError):
            self.client.continue_(task.id, message := f"Mind {uuid.uuid4()}")
            self.messages.append((task, message))
        assert (rested := self.client.wait(task.id)[0]).state == "done", rested
        for fate in self.chance.choice((["merged"], ["merged"], ["discarded"], ["discarded", "done", "merged"])):
            self.bring_to(task, fate)
            self.fates[task.id] = fate

    def bring_to(self, task, fate):
        """Asks again whenever the answer was lost, as a person would."""
        while True:
            with contextlib.suppress(DisconnectedError):
                if self.client.task(task.id).state == fate:
                    return
                if fate == "merged":
                    (result,) = self.client.merge(task.id)
                    assert result.task.state == fate, result.refusal
                else:
                    assert (self.client.discard if fate == "discarded" else self.client.restore)(task.id).state == fate
                return


def test_a_storm_loses_nothing_and_repeats_nothing(lone):
    lone.env["AGENT_VIEW_MAX_RUNNING"] = str(USERS)
    lone.configure("[providers.openai]\nfirst_token_seconds = 5\nsilence_seconds = 1")
    lone.write({"one.txt": "the user's own edit\n"})
    calm, naming = threading.Event(), threading.Lock()

    def new_script(turn):
        with naming:
            return lone.model.script(turn)

    users = [User(lone, SEED * 100 + number, calm) for number in range(USERS)]
    with ThreadPoolExecutor(USERS) as pool:
        working = [pool.submit(user.work, new_script) for user in users]
        try:
            kill_at_random(lone, random.Random(SEED))
        finally:
            calm.set()
    for user in working:
        user.result()

    tasks = {task.id: task for task in lone.client.wait(*(task.id for task in lone.client.tasks(closed=True)))}
    for user in users:
        assert {task_id: tasks[task_id].state for task_id in user.fates} == user.fates
        for task, message in user.messages:
            assert [event.text for event in lone.events(task, UserMessage)].count(message) == 1
    assert_the_repository_is_true(lone, tasks.values())
    assert max(Counter((lone.folder / "runs").read_text().split()).values()) == 1
    assert not processes_in(lone.home / "worktrees")
    print(f"{KILLS} kills: {dict(Counter(task.state for task in tasks.values()))}")


def kill_at_random(project, chance, seconds=6):
    kills = 0
    while kills < KILLS:
        with contextlib.suppress(DisconnectedError, ProcessLookupError):
            if pid := project.client.supervisor_pid():
                time.sleep(chance.uniform(0, seconds))
                os.kill(pid, signal.SIGKILL)
                kills += 1
        time.sleep(0.05)


def assert_the_repository_is_true(project, tasks):
    merged = [task for task in tasks if task.state == "merged"]
    left_open = [task for task in tasks if not task.closed]  # their dispatch was never acknowledged
    files = sorted(f"{task.title.split()[-1]}.txt" for task in merged)
    assert sorted(path.name for path in project.repo.glob("case-*")) == files
    assert Counter(project.git("log", "--format=%s").splitlines()[:-1]) == Counter(task.title for task in merged)
    assert project.git("status", "--porcelain") == " M one.txt"
    assert all(task.state == "done" and task.verified and task.diff.files == 1 for task in left_open)
    branches = project.git("branch", "--format=%(refname:short)").split()
    assert sorted(branches) == sorted(["main", *(task.branch for task in left_open)])
    assert len(project.git("worktree", "list").splitlines()) == 1 + len(left_open)
    folders = {folder for folder in project.client.home.worktrees.iterdir() if "-spare-" not in folder.name}
    assert folders == {Path(task.worktree) for task in left_open}
    project.git("fsck", "--strict", "--no-dangling")
