"""Teams at work, and a lead discarded and restored, while the supervisor is killed at random.

For the long storm: STORM_KILLS=200 STORM_SEED=7 pytest tests/teams/test_storm.py --timeout 0
"""

import contextlib
import random
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sessions.errors import DisconnectedError
from sessions.events import UserMessage
from tests.support.project import processes_in
from tests.support.scripts import finish, shell, write
from tests.teams.helpers import BROKEN, WAIT, Hold, delegate, files_of, lead, part, parts_of, send, when, writer
from tests.test_storm import KILLS, SEED, kill_at_random

NAMES = ("asker", "weak", "joiner", "last")


def has(seen, words):
    return any(words in result for result in seen.results)


def answered(call, *arguments):
    """Asks again whenever the answer was lost."""
    while True:
        with contextlib.suppress(DisconnectedError):
            return call(*arguments)


class Crew:
    """One team's models. Each goes by the request alone, since a kill may take away its last reply."""

    def __init__(self, project):
        self.project, self.script = project, project.model.script(self.leading)
        self.tag = self.script.tag
        self.answer_sent = project.folder / self.tag
        self.split = delegate(
            self.part("asker", self.asking),
            part("weak", project.model.script(lambda seen: BROKEN if has(seen, "half") else write("half"))),
            self.part("joiner", self.working, "asker", "weak", check=f"ls {self.tag}/asker {self.tag}/weak"),
            self.part("last", self.working, "joiner"),
        )
        self.replacement = delegate(self.part("weak", self.working))

    def part(self, name, model, *after, **more):
        return part(name, self.project.model.script(lambda seen: model(seen, name)), *after, **more)

    def leading(self, seen):
        if not has(seen, "Started asker"):
            return self.split
        if "> Which wood?" in seen.text and not has(seen, "Sent to asker"):
            return send("asker", "Oak")
        if has(seen, "Sent to asker"):
            self.answer_sent.touch()
        if has(seen, "The model is broken") and not has(seen, "Started weak."):
            return self.replacement
        return finish() if has(seen, "4 of 4 parts landed") else WAIT

    def asking(self, seen, name):
        if not has(seen, "Sent to lead"):
            return send("lead", "Which wood?")
        if "> Oak" not in seen.text:
            return shell(f"until [ -e {self.answer_sent} ]; do sleep 0.05; done; echo {len(seen.results)}")
        return self.working(seen, name)

    def working(self, seen, name):
        return finish() if has(seen, path := f"{self.tag}/{name}") else write(path, name)

    def see_through(self):
        with contextlib.suppress(DisconnectedError):
            task = self.project.start(self.script, lead=True, check=f"ls {self.tag}")
            answered(self.project.client.wait, task.id)


def test_a_storm_repeats_no_part_and_no_message(lone):
    lone.write({"one.txt": "the user's own edit\n"})
    start = lone.git("rev-parse", "HEAD")
    with ThreadPoolExecutor() as pool:
        storm = pool.submit(kill_at_random, lone, random.Random(SEED), 2)
        while not (storm.done() and lone.client.tasks()):
            list(pool.map(Crew.see_through, [Crew(lone), Crew(lone)]))
    storm.result()

    leads = lone.client.wait(*(task.id for task in lone.client.tasks() if task.lead))
    assert (lone.git("rev-parse", "HEAD"), lone.git("status", "--porcelain")) == (start, " M one.txt")
    for task in leads:
        assert_the_team_is_true(lone, task)
    for task in leads:
        assert not lone.client.merge(task.id)[0].refusal
    assert lone.git("rev-list", "--count", f"{start}..") == str(len(leads))
    assert len(lone.git("diff", "--name-only", f"{start}..").split()) == len(NAMES) * len(leads)
    assert (lone.client.tasks(), lone.git("branch"), lone.git("worktree", "list").count("\n")) == ([], "* main", 0)
    assert not processes_in(lone.home / "worktrees")
    lone.git("fsck", "--strict", "--no-dangling")
    print(f"{KILLS} kills: {len(leads)} teams")


def assert_the_team_is_true(project, task):
    assert (task.state, task.ready, task.goal.progress) == ("done", True, (4, 4)), task
    parts = [each for each in project.client.tasks(closed=True) if each.parent == task.id]
    expected = [("weak", "discarded"), *((name, "merged") for name in NAMES)]
    assert sorted((each.part_name, each.state) for each in parts) == sorted(expected)
    read = [
        (reader.part_name, event.letter.text)
        for reader in (task, *parts)
        for event in project.events(reader, UserMessage)
        if event.letter
    ]
    assert read == [(None, "Which wood?"), ("asker", "Oak")]
    changes = project.git("log", "--format=", "--name-only", f"main..{task.branch}").split()
    assert sorted(Path(path).name for path in changes) == sorted(NAMES)


def test_a_team_goes_and_comes_back_whole_though_the_supervisor_is_killed(lone):
    hold, chance = Hold(lone), random.Random(SEED)
    busy = part("busy", lone.model.script(write("busy"), hold.turn, finish()))
    split = delegate(writer(lone, "landed"), busy, writer(lone, "queued", "busy"))
    task, _ = lead(lone, write("own"), split, WAIT, lambda seen: finish() if has(seen, "3 of 3") else WAIT)
    hold.reached()
    when(lone, task, "landed", lambda each: each.landed)

    def is_discarded():
        parts = parts_of(lone, task)
        (gone,) = {each.state == "discarded" for each in (lone.client.task(task.id), parts["busy"], parts["queued"])}
        assert (parts["landed"].state, Path(parts["busy"].worktree, "busy").exists()) == ("merged", not gone)
        return gone

    seconds = {False: 0.5, True: 0.5}  # about how long each way takes
    with ThreadPoolExecutor() as pool:
        for _ in range(KILLS):
            gone = is_discarded()
            asking = pool.submit(lone.client.restore if gone else lone.client.discard, task.id)
            time.sleep(seconds[gone] * chance.random())
            seconds[gone] *= 0.7 if asking.done() else 1.2
            lone.kill_supervisor()
            with contextlib.suppress(DisconnectedError):
                asking.result()

    if is_discarded():
        lone.client.restore(task.id)
    hold.let_go()
    lone.client.continue_(task.id)
    assert files_of(lone.rest(task)) == {"own", "landed", "busy", "queued"}
