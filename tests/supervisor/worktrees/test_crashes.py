"""The supervisor is killed as each of its git commands starts. That command goes on, as an orphan."""

import contextlib
import itertools
import os
import shutil

import pytest

from sessions.errors import DisconnectedError
from tests.supervisor.worktrees.helpers import assert_nothing_left, branches, in_worktree, put, read
from tests.support.project import eventually, is_running
from tests.support.scripts import finish


class Killer:
    """Stands in for git on the task's PATH. It spares a listing that only follows another."""

    def __init__(self, project):
        self.project, self.fuse = project, project.folder / "fuse"
        program = project.folder / "programs/git"
        program.parent.mkdir()
        program.write_text(f"""#!/bin/sh
case "$*" in *" update-ref "*|*" add "*|*" read-tree "*|*" --ignored "*|*" --cached --others "*|*" --modified"*)
  if left=$(cat {self.fuse} 2>/dev/null); then
    if [ "$left" = 0 ]; then rm {self.fuse}; kill -9 $PPID; sleep 0.5; else echo $((left - 1)) > {self.fuse}; fi
  fi
esac
exec {shutil.which("git")} "$@"
""")
        program.chmod(0o755)
        project.env["PATH"] = f"{program.parent}{os.pathsep}{project.env['PATH']}"

    def at_each_step(self, action):
        """Run the action again and again, killed one step later each time, until it gets through."""
        for step in itertools.count():
            self.project.client.tasks()
            supervisor = self.project.client.supervisor_pid()
            self.fuse.write_text(str(step))
            with contextlib.suppress(DisconnectedError):
                action()
            if self.fuse.exists():
                self.fuse.unlink()
                assert step > 1
                return
            eventually(lambda pid=supervisor: not is_running(pid))
            yield


@pytest.fixture
def killer(lone):
    yield Killer(lone)
    lone.git("fsck", "--no-dangling")
    assert not list((lone.repo / ".git").rglob("*.lock"))


def test_killed_while_creating_and_checkpointing(lone, killer):
    lone.write({".agent-view.toml": 'setup = "echo x > made.txt"'})
    lone.client.trust()
    for _ in killer.at_each_step(lambda: lone.done(finish())):
        task = lone.client.tasks()[-1]
        assert (task.state, task.diff.files) == ("done", 1)
        assert in_worktree(lone, task, "status", "--porcelain", "--branch") == f"## {task.branch}"
    assert len(branches(lone)) == len(lone.git("worktree", "list").splitlines()) == len(lone.client.tasks()) + 1


def test_killed_while_discarding(lone, killer):
    task = lone.done(finish())
    put(task, ".env", "secret\n")
    put(task, "mine.txt", "by hand\n")
    for step, _ in enumerate(killer.at_each_step(lambda: lone.client.discard(task.id))):
        assert lone.client.task(task.id).state == "discarded"
        assert_nothing_left(lone, task)
        lone.client.restore(task.id)
        assert (read(task, ".env"), read(task, "mine.txt")) == ("secret\n", "by hand\n" + "more\n" * step)
        put(task, "mine.txt", read(task, "mine.txt") + "more\n")


def test_killed_while_restoring(lone, killer):
    task = lone.done(finish())
    put(task, ".env", "secret\n")
    put(task, "mine.txt", "by hand\n")
    lone.client.discard(task.id)
    for _ in killer.at_each_step(lambda: lone.client.restore(task.id)):
        assert lone.client.task(task.id).state == "discarded"
        assert_nothing_left(lone, task)
    assert (read(task, ".env"), read(task, "mine.txt")) == ("secret\n", "by hand\n")
