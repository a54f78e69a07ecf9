"""Dispatch and checkpoints on a repository of 50,000 files, beside what git alone takes."""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.figures import Figure
from tests.support.model_server import ModelServer
from tests.support.project import Project
from tests.support.scripts import finish

FILES = 50_000


def measure() -> list[Figure]:
    model = ModelServer()
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder), Path(folder, "home"), model)
        try:
            project.done(finish())  # warms the supervisor
            commit_many_files(project, FILES)
            return [_dispatch(project), _checkpoint(project)]
        finally:
            project.client.stop_supervisor()
            model.close()


def commit_many_files(project, files):
    stream = ["commit refs/heads/main\ncommitter T <t@example.invalid> 0 +0000\ndata 0\nfrom refs/heads/main^0\n"]
    for number in range(files):
        text = f"value = {number}\n" * 40
        stream.append(f"M 100644 inline src/{number // 1000}/{number // 50}/{number}.py\ndata {len(text)}\n{text}\n")
    command = ["git", "fast-import", "--quiet"]
    subprocess.run(command, input="".join(stream), text=True, cwd=project.repo, env=project.env, check=True)


def _dispatch(project):
    ours, floors = [], []
    for number in range(3):
        floors.append(_seconds(project.git, "worktree", "add", "--quiet", str(project.folder / f"bare-{number}")))
        ours.append(_until_first_request(project))
    name = f"Dispatch to first request, {FILES:,} files / `git worktree add`"
    return Figure(name, statistics.median(ours), statistics.median(floors), "s", 1.3)


def _until_first_request(project):
    asked = []
    script = project.model.script(lambda _: asked.append(time.perf_counter()) or finish())
    started = time.perf_counter()
    project.rest(project.start(script))
    return asked[0] - started


def _checkpoint(project):
    """Showing a task at rest takes a checkpoint, so the figure includes a round trip to the supervisor."""
    task, client = project.client.tasks()[-1], project.client
    project.git("status", cwd=task.worktree)  # so that the floor has a refreshed index
    ours, floors = [], []
    for number in range(9):
        # Saved in one move: a checkpoint taken in the background could find the file still empty.
        (project.folder / "draft").write_text(f"edit {number}\n")
        (project.folder / "draft").replace(Path(task.worktree, "one.txt"))
        ours.append(_seconds(client.task, task.id))
        floors.append(_seconds(project.git, "-C", task.worktree, "status"))
    assert len(client.checkpoints(task.id)) == 10
    name = f"Checkpoint of one changed file, {FILES:,} files / `git status`"
    return Figure(name, statistics.median(ours) * 1000, statistics.median(floors) * 1000, "ms", 3)


def _seconds(function, *args):
    started = time.perf_counter()
    function(*args)
    return time.perf_counter() - started
