"""A repository whose refs are in a reftable behaves as one whose refs are files."""

import os
import signal
import subprocess

import pytest

from tests.supervisor.merging.helpers import Gate, hook, in_background, land, refused, wrote
from tests.supervisor.merging.test_crashes import FILES, held_up, lands_once, slow_checkout
from tests.support.gits import use_git
from tests.support.scripts import finish, shell, write


def test_tasks_start_and_land_in_parallel(reftable):
    tasks = [reftable.start(reftable.model.script(write(f"{n}.txt"), finish())) for n in range(3)]
    results = reftable.client.merge(*(reftable.rest(task).id for task in tasks))
    assert [result.refusal for result in results] == [None] * 3
    assert reftable.git("status", "--porcelain") == ""


def test_a_lock_that_a_living_git_holds_is_waited_for(reftable):
    gate, task = Gate(reftable), wrote(reftable, FILES)
    hook(reftable, "reference-transaction", f'[ "$1" != prepared ] || {{ {gate.line}; }}')
    held_up(gate, reftable.git, "tag", "mine")
    merge = in_background(land, reftable, task)
    with pytest.raises(TimeoutError):
        merge.result(2)
    assert (reftable.repo / ".git/reftable/tables.list.lock").exists()
    gate.open()
    merge.result(120)
    assert reftable.git("tag") == "mine"


def test_killed_while_git_updates_the_checkout_and_holds_the_table(lone, current_git):
    use_git(lone, current_git, reftable=True)
    gate, task = Gate(lone), wrote(lone, FILES)
    slow_checkout(lone, gate)
    git = held_up(gate, lone.client.merge, task.id)
    lone.kill_supervisor()
    os.kill(git, signal.SIGKILL)
    (lone.repo / ".git/reftable/tables.list.lock").touch()
    gate.open()
    lands_once(lone, task)
    assert (lone.read("m.slow"), lone.git("status", "--porcelain")) == ("agent\n", "")


@pytest.mark.parametrize("operation", ["revert", "cherry-pick"])
def test_a_checkout_in_the_middle_of_something_is_refused(reftable, operation):
    task = wrote(reftable, {"new.txt": "agent\n"})
    first = reftable.commit({"one.txt": "first\n"})
    reftable.commit({"one.txt": "second\n"})
    subprocess.run(["git", operation, first], cwd=reftable.repo, env=reftable.env, capture_output=True)
    assert f"middle of a {operation}" in refused(reftable, task).refusal


def test_a_revert_that_the_agent_left_open_ends_with_its_round(reftable):
    reftable.commit({"one.txt": "later\n"})
    task = reftable.done(shell("git revert --no-commit HEAD && git rev-parse REVERT_HEAD > seen"), finish())
    assert reftable.git("show", f"{task.branch}:seen") == reftable.git("rev-parse", "main")
    assert "revert" not in reftable.git("status", cwd=task.worktree).lower()
