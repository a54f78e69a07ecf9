"""What a command costs on a worker of a real Ray cluster. It needs Linux, for a network namespace."""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import astuple
from itertools import pairwise
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.large_repository import commit_many_files
from tests.support.model_server import ModelServer
from tests.support.project import Project
from tests.support.ray_cluster import RayCluster
from tests.support.scripts import finish, shell, together, write

FILES = 10_000
COMMANDS = 12


def measure():
    """Ray runs where there is no network but loopback."""
    unshare = ["unshare", *["--map-root-user"] * bool(os.getuid()), "--net"]
    start = [*unshare, "sh", "-c", 'ip link set lo up && exec "$@"', "-", sys.executable, "-m", "benchmarks.cluster"]
    return [Figure(*fields) for fields in json.loads(subprocess.check_output(start))]


def _measure():
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        model = stack.enter_context(contextlib.closing(ModelServer()))
        cluster = stack.enter_context(contextlib.closing(RayCluster()))
        project = Project(Path(folder), Path(folder, "home"), model)
        stack.callback(lambda: project.client.stop_supervisor())
        project.home.mkdir()
        cluster.mend()
        cluster.serve(project)
        commit_many_files(project, FILES)
        figures = []
        for permissions in ("full", "sandbox"):
            runs = {"cluster": [], None: []}
            for on in [*runs] * 3:  # in turns, so that a busy moment falls on both alike
                runs[on].append(_steps_ms(project, on=on, permissions=permissions))
            steps = [statistics.median(step for run in each for step in run[1:]) for each in runs.values()]
            name = f"A command on a worker, {FILES:,} files, an edit each way, `{permissions}` / a local one"
            figures.append(Figure(name, *steps, "ms", 4))
        firsts = [statistics.median(run[0] for run in each) for each in runs.values()]
    return [
        *figures,
        Figure("A task's first command on a worker, which makes its mirror / locally", *firsts, "ms", None),
    ]


def _steps_ms(project, **options):
    """From one model request to the next. A reply edits one file at home, and has a command copy it to another."""
    turns = [
        together(write("one.txt", f"edit {number}\n"), shell("cp one.txt src/0/0/0.py")) for number in range(COMMANDS)
    ]
    script = project.model.script(*turns, finish())
    task = project.rest(project.start(script, **options))
    assert Path(task.worktree, "src/0/0/0.py").read_text() == f"edit {COMMANDS - 1}\n"
    return [1000 * (later.at - earlier.at) for earlier, later in pairwise(script.seen)]


if __name__ == "__main__":
    print(json.dumps(list(map(astuple, _measure()))))
