"""The supervisor is killed in the middle of a merge. The task then lands once, or not at all."""

import os
import signal
from pathlib import Path

import pytest

from tests.supervisor.merging.helpers import (
    Gate,
    files_in,
    hook,
    in_background,
    is_tidy,
    land,
    many,
    merge_all,
    program,
    subjects,
    wrote,
)
from tests.support.project import eventually
from tests.support.scripts import finish, shell, write

FILES = {"a.txt": "agent\n", "deep/b.txt": "agent\n", "m.slow": "agent\n", "one.txt": "agent\n"}


def lands_once(project, task):
    eventually(lambda: project.client.task(task.id).state == "merged" and is_tidy(project))
    assert subjects(project).count(task.title) == 1
    assert not list((project.repo / ".git").rglob("*.lock"))
    project.git("fsck", "--no-dangling")


def slow_checkout(project, gate):
    """Hold git up in the user's checkout when it has written some files and not others."""
    smudge = program(project.folder / "smudge", f'if [ "$PWD" = {project.repo} ]; then {gate.line}; fi; cat')
    (project.repo / ".git/info/attributes").write_text("*.slow filter=slow\n")
    project.git("config", "filter.slow.smudge", str(smudge))


def held_up(gate, call, *args, **options):
    gate.shut()
    in_background(call, *args, **options)
    return gate.reached()


@pytest.mark.parametrize("place", ["check", "post-commit", "move", "move, with git", "post-merge"])
def test_a_batch_that_is_killed_lands_each_task_once(lone, place):
    gate = Gate(lone)
    tasks = many(lone, [FILES, "z.txt"], check=gate.line if place == "check" else None)
    lone.commit({"later.txt": "later\n"})
    lone.write({"two.txt": "mine\n"})
    slow_checkout(lone, gate) if place.startswith("move") else hook(lone, place, gate.line)
    git = held_up(gate, merge_all, lone, tasks)
    assert (lone.repo / "a.txt").exists() == (place not in ("check", "post-commit"))
    lone.kill_supervisor()
    if place == "move, with git":
        os.kill(git, signal.SIGKILL)
    gate.open()
    for task in tasks:
        lands_once(lone, task)
        now = lone.client.task(task.id)
        assert lone.git("log", "--format=%s", f"{now.landed.before}..{now.landed.after}") == task.title
        assert (now.diff.files, now.activity) == (task.diff.files, None)
    assert {name: lone.read(name) for name in FILES} == FILES
    assert (lone.read("later.txt"), lone.git("status", "--porcelain")) == ("later\n", " M two.txt")


def test_an_edit_made_after_the_crash_is_kept(lone):
    gate, task = Gate(lone), wrote(lone, FILES)
    slow_checkout(lone, gate)
    before = files_in(lone.repo)
    git = held_up(gate, lone.client.merge, task.id)
    lone.kill_supervisor()
    os.kill(git, signal.SIGKILL)
    gate.open()
    lone.write({"a.txt": "mine\n"})
    eventually(lambda: not lone.client.task(task.id).merging)
    assert lone.client.task(task.id).state == "done"
    assert files_in(lone.repo) == before | {"a.txt": b"mine\n"}


@pytest.mark.parametrize("git_too", [False, True], ids=["git lives", "git dies"])
def test_killed_during_an_unmerge(lone, git_too):
    lone.commit({"m.slow": "old\n"})
    gate, task = Gate(lone), land(lone, wrote(lone, FILES))
    slow_checkout(lone, gate)
    git = held_up(gate, lone.client.unmerge, task.id)
    lone.kill_supervisor()
    if git_too:
        os.kill(git, signal.SIGKILL)
    gate.open()
    outcome = (lone.client.task(task.id).state, lone.read("m.slow"), Path(task.worktree).exists())
    assert outcome == (("merged", "agent\n", False) if git_too else ("done", "old\n", True))
    assert lone.git("status", "--porcelain") == ""


@pytest.mark.parametrize("how", ["kill", "stop"])
def test_an_order_outlives_the_supervisor_while_the_agent_resolves(lone, how):
    gate = Gate(lone)
    task = lone.done(write("one.txt", "agent\n"), finish(), shell(gate.line), write("one.txt", "both\n"), finish())
    lone.commit({"one.txt": "user\n"})
    held_up(gate, lone.client.merge, task.id, resolve=True)
    lone.kill_supervisor() if how == "kill" else lone.client.stop_supervisor()
    gate.open()
    lands_once(lone, task)
    assert lone.read("one.txt") == "both\n"
