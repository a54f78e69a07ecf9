"""What 300 MB of installed dependencies add to the start of a confined task, and to the disk."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.figures import Figure
from sessions.workspace.execution.sandbox import sandbox_name
from tests.support.model_server import ModelServer
from tests.support.modes import refuse_bubblewrap
from tests.support.project import Project
from tests.support.scripts import finish, shell

PACKAGES, FILES_EACH, FILE_BYTES = 600, 50, 10_000
TASKS = 10


def measure() -> list[Figure]:
    return [figure for second in (False, True) for kind in ("node_modules", ".venv") for figure in _both(kind, second)]


def _both(kind, second_sandbox):
    model = ModelServer()
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder, "home")
        bare, laden = (_project(Path(folder, name), home, model, second_sandbox) for name in ("bare", "laden"))
        try:
            probe = _install(laden, kind)
            _first_command(bare, "true")  # warms the supervisor
            times = [(_first_command(laden, probe), _first_command(bare, "true")) for _ in range(TASKS)]
            used = _megabytes(laden)
        finally:
            bare.client.stop_supervisor()
            model.close()
        name = f"300 MB `{kind}`, {sandbox_name(laden.env).split()[0].strip('.,')}"
    return [
        Figure(
            f"Dispatch to first command, {name} / without", *map(statistics.median, zip(*times, strict=True)), "ms", 2
        ),
        Figure(f"Disk for ten tasks, {name} / 50 MB", used, 50, "MB", 1),
    ]


def _project(folder, home, model, second_sandbox):
    folder.mkdir()
    project = Project(folder, home, model)
    project.commit({".gitignore": "node_modules/\n.venv/\n"})
    if second_sandbox:
        refuse_bubblewrap(project)
    return project


def _install(project, kind):
    """Returns a command that passes only where the packages can be read."""
    packages = project.repo / kind
    if kind == ".venv":
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", packages], check=True)
        (packages,) = packages.glob("lib/*/site-packages")
    for number in range(PACKAGES):
        (package := packages / f"package{number}").mkdir(parents=True)
        for file in range(FILES_EACH):
            (package / f"{file}.txt").write_bytes(os.urandom(FILE_BYTES))
    os.sync()
    return "python -c 'import package7'" if kind == ".venv" else "test -s node_modules/package7/0.txt"


def _first_command(project, probe):
    """Milliseconds from the dispatch until the model has the result of a confined command."""
    ended = []
    script = project.model.script(
        shell("true"), lambda _: ended.append(time.perf_counter()) or shell(f"{probe} && echo lent"), finish()
    )
    started = time.perf_counter()
    project.rest(project.start(script, permissions="sandbox"))
    assert script.seen[-1].results == ["[No output.]", "lent"], script.seen[-1].results
    return 1000 * (ended[0] - started)


def _megabytes(project):
    """All that its tasks have on disk, in whole blocks."""
    tasks = project.client.tasks()
    folders = [path for task in tasks for path in (task.worktree, project.home / "tasks" / task.id)]
    listing = subprocess.run(["du", "-sck", project.repo / ".git", *folders], capture_output=True, text=True)
    return int(listing.stdout.split()[-2]) * 1024 / 1e6
