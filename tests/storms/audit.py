"""What must be true once the storm has passed, and every user has closed their last task."""

import itertools
import subprocess
from collections import Counter

from sessions.events import Notice, StateChanged, UserMessage
from tests.storms.stage import BROKEN, FLAWED, USERS_EDIT
from tests.support.project import eventually, processes_in


def assert_nothing_was_lost_or_repeated(stage, tasks):
    assert {task.id: task.state for task in tasks} == stage.fates
    logs = {task.id: stage.project.client.events(task.id) for task in tasks}
    for task_id, text, times in stage.messages:
        assert sum(event.text.count(text) for event in logs[task_id] if _is_news(event)) in times, (task_id, text)
    for task_id, log in logs.items():
        states = [event.state for event in log if isinstance(event, StateChanged)]
        assert states.count("merged") == stage.landings[task_id], task_id
        assert not [event for event in log if isinstance(event, Notice) and event.level == "error"], task_id
    runs = Counter(stage.runs.read_text().split())
    assert max(runs.values()) == 1
    stage.count("commands", len(runs))


def assert_main_was_always_true(stage):
    """Each merge brought all of a task's files in one move, and no other move brought any."""
    git, arrivals = stage.project.git, []
    tips = git("rev-list", "--walk-reflogs", "main").split()[::-1]
    for before, after in itertools.pairwise(tips[tips.index(stage.start) :]):
        assert _passes(stage, after) and not _has(stage, after, FLAWED), after
        arrivals.append(set(git("diff", "--name-only", "--no-renames", "--diff-filter=A", before, after).split()))
    for task_id, files in stage.files.items():
        brought = [moved & set(files) for moved in arrivals if moved & set(files)]
        assert brought == [set(files)] * (stage.landings[task_id] if files else 0), task_id
    merged = [file for task_id, files in stage.files.items() if stage.fates[task_id] == "merged" for file in files]
    assert git("diff", "--name-only", stage.start, "main").split() == sorted(merged)
    assert git("rev-list", "main") == git("rev-list", "main", "--", "."), "a commit changes nothing"
    landed = [sum(bool(moved & set(files)) for files in stage.files.values()) for moved in arrivals]
    stage.count("moves of main", len(arrivals))
    stage.count("batches", sum(tasks > 1 for tasks in landed))


def assert_no_green_was_wrong(stage, witness):
    assert witness.verified and witness.reviewed
    assert [tree for tree in witness.verified if not _passes(stage, tree)] == []
    assert [tree for tree in witness.reviewed if _has(stage, tree, FLAWED)] == []


def assert_nothing_is_left(stage, tasks, branches):
    project = stage.project
    home = project.client.home
    assert {name: project.read(name) for name in USERS_EDIT} == USERS_EDIT
    assert [task for task in tasks if task.activity or task.merging] == []
    eventually(lambda: project.git("branch") == branches)  # merged tasks are put away in the background
    eventually(lambda: not [folder for folder in home.worktrees.iterdir() if "-spare-" not in folder.name])
    eventually(lambda: not processes_in(home.worktrees) + processes_in(project.repo))
    project.client.stop_supervisor()
    assert project.git("status", "--porcelain", "--ignored") == " M one.txt"
    assert len(project.git("worktree", "list").splitlines()) == 1
    assert list((project.repo / ".git").rglob("*.lock")) == []
    assert "Traceback" not in (log := home.log.read_text()), log
    project.git("fsck", "--strict", "--no-dangling")


def _is_news(event):
    """A briefing restates what the agent has been told."""
    return isinstance(event, UserMessage) and event.source != "briefing"


def _passes(stage, tree):
    """What the check would say, with no checkout."""
    names = set(stage.project.git("ls-tree", "--name-only", tree).split())
    clash = any(name.removesuffix(".left") + ".right" in names for name in names if name.endswith(".left"))
    return not (clash or _has(stage, tree, BROKEN))


def _has(stage, tree, words):
    status = subprocess.call(["git", "grep", "--quiet", words, tree, "--", "case-*"], cwd=stage.project.repo)
    assert status in (0, 1)
    return status == 0
