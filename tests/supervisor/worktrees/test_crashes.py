"""The supervisor is killed as each of its git commands starts. That command goes on, as an orphan.

Each step has a repository of its own, which is held at that step, so that one kill serves them all.
"""

import itertools
import os
import shutil
import signal

import pytest

from tests.supervisor.merging.helpers import in_background, program
from tests.supervisor.worktrees.helpers import assert_nothing_left, branches, in_worktree, put, read, trust
from tests.support.project import Project, eventually, is_running
from tests.support.scripts import finish

GIT = """case "$*" in *" update-ref "*|*" add "*|*" read-tree "*|*" --others "*)
  if left=$(cat {fuse} 2>/dev/null); then
    if [ "$left" = 0 ]; then
      rm {fuse}; until [ -e {killed} ]; do sleep 0.2; done; sleep 0.4
    else
      echo $((left - 1)) > {fuse}
    fi
  fi
esac
exec {git} "$@"
"""


@pytest.fixture
def killed_at_each_step(lone):
    """`prepare` takes a repository and returns the action. Gives each repository in which that was cut short."""
    killed, held = lone.folder / "killed", []

    def hold_at(step, prepare):
        (folder := lone.folder / str(step)).mkdir()
        project, fuse = Project(folder, lone.home, lone.model), folder / "fuse"
        program(folder / "programs/git", GIT.format(fuse=fuse, killed=killed, git=shutil.which("git")))
        project.env["PATH"] = f"{folder / 'programs'}{os.pathsep}{project.env['PATH']}"
        action = prepare(project)
        fuse.write_text(str(step))
        acting = in_background(action)
        eventually(lambda: acting.done() or not fuse.exists())
        if not fuse.exists():
            return project, acting
        fuse.unlink()
        acting.result()
        return None

    def kill(prepare):
        held.extend(itertools.takewhile(bool, (hold_at(step, prepare) for step in itertools.count())))
        assert len(held) > 1
        os.kill(supervisor := lone.client.supervisor_pid(), signal.SIGKILL)
        killed.touch()
        eventually(lambda: not is_running(supervisor) and all(acting.done() for _, acting in held), 120)
        return [project for project, _ in held]

    lone.configure("max_running = 64")
    yield kill
    killed.touch()
    for project, _ in held:
        project.git("fsck", "--no-dangling")
        assert not list((project.repo / ".git").rglob("*.lock"))


def edited_by_hand(project):
    task = project.done(finish())
    put(task, ".env", "secret\n")
    put(task, "mine.txt", "by hand\n")
    return task


def restored_files(project):
    """Of its one task, which must be discarded without a trace."""
    (task,) = project.client.tasks(closed=True)
    assert task.state == "discarded"
    assert_nothing_left(project, task)
    project.client.restore(task.id)
    return read(task, ".env"), read(task, "mine.txt")


def test_killed_while_creating_and_checkpointing(killed_at_each_step):
    def prepare(project):
        trust(project, 'setup = "echo x > made.txt"')
        return lambda: project.done(finish())

    for project in killed_at_each_step(prepare):
        (task,) = project.client.tasks()
        assert (task.state, task.diff.files) == ("done", 1)
        assert in_worktree(project, task, "status", "--porcelain", "--branch") == f"## {task.branch}"
        assert len(branches(project)) == len(project.git("worktree", "list").splitlines()) == 2


def test_killed_while_discarding(killed_at_each_step):
    def prepare(project):
        task = edited_by_hand(project)
        project.client.discard(task.id)  # what this saves is out of date by the next time
        put(project.client.restore(task.id), "mine.txt", "by hand\nmore\n")
        return lambda: project.client.discard(task.id)

    for project in killed_at_each_step(prepare):
        assert restored_files(project) == ("secret\n", "by hand\nmore\n")


def test_killed_while_restoring(killed_at_each_step):
    def prepare(project):
        task = project.client.discard(edited_by_hand(project).id)
        return lambda: project.client.restore(task.id)

    for project in killed_at_each_step(prepare):
        assert restored_files(project) == ("secret\n", "by hand\n")
