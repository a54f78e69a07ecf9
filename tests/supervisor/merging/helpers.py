import os
import threading
from concurrent.futures import Future
from pathlib import Path

from tests.support.project import eventually
from tests.support.scripts import finish, together, write


def wrote(project, files, **options):
    """A finished task that wrote these files."""
    return project.done(together(*(write(*file) for file in files.items())), finish(), **options)


def many(project, changes, **options):
    """A finished task for each set of files. A name alone stands for a new file."""
    files = [{change: "x\n"} if isinstance(change, str) else change for change in changes]
    scripts = [project.model.script(together(*(write(*file) for file in one.items())), finish()) for one in files]
    return [project.rest(task) for task in [project.start(script, **options) for script in scripts]]


def merge_all(project, tasks, **how):
    """Each task's refusal, or None."""
    return [result.refusal for result in project.client.merge(*(task.id for task in tasks), **how)]


def land(project, task, **how):
    (result,) = project.client.merge(task.id, **how)
    assert result.refusal is None, result.refusal
    assert result.task.state == "merged"
    return result.task


def refused(project, task, **how):
    """The result of a merge that must be refused and change nothing."""
    before = picture(project)
    (result,) = project.client.merge(task.id, **how)
    assert result.refusal
    assert result.task.merging is None
    assert picture(project) == before
    return result


def picture(project):
    """The checkout's commit, index and files, and the repository's branches and worktrees."""
    listings = (("rev-parse", "HEAD"), ("ls-files", "--stage"), ("branch",), ("worktree", "list"))
    return [project.git(*listing) for listing in listings], files_in(project.repo)


def files_in(folder):
    paths = []
    for parent, folders, names in os.walk(folder):
        folders[:] = set(folders) - {".git"}  # where the supervisor may still be clearing up
        paths += [Path(parent, name) for name in names if name != ".git"]
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths if path.is_file()}


def program(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def hook(project, name, body):
    return program(project.repo / ".git/hooks" / name, body)


def subjects(project, branch="main"):
    return project.git("log", "--first-parent", "--format=%s", branch).splitlines()


def is_tidy(project):
    """Whether no worktree or branch is left but the user's own."""
    return len(project.git("worktree", "list").splitlines()) == 1 and project.git("branch") == "* main"


def in_background(call, *args, **options):
    future = Future()

    def run():
        try:
            future.set_result(call(*args, **options))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


class Gate:
    """A shell line that holds a check, hook or filter up, from when the gate is shut until it is opened."""

    def __init__(self, project):
        self._shut, self._reached = project.folder / "gate-shut", project.folder / "gate-reached"
        self.line = f"while [ -e {self._shut} ]; do echo $PPID > {self._reached}; sleep 0.05; done"

    def shut(self):
        self._reached.unlink(missing_ok=True)
        self._shut.touch()

    @property
    def is_reached(self):
        return self._reached.exists()

    def reached(self):
        """Wait for a process to be held up, and return its parent's pid."""
        return int(eventually(lambda: self._reached.exists() and self._reached.read_text()))

    def open(self):
        self._shut.unlink()
