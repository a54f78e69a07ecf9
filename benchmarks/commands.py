"""How fast the command line answers."""

import subprocess
import sys

from benchmarks.figures import Figure
from benchmarks.history import add_history, cold_start, finding, listing
from benchmarks.rig import median_ms, rig

BARE = [sys.executable, "-c", "import json, sqlite3, socket, subprocess"]


def bare():
    subprocess.run(BARE, check=True)


def measure():
    with rig() as project:
        add_history(project, 100)
        start, floor_of_start = median_ms(cold_start(project), bare, runs=5)
        listed, found, floor = median_ms(listing(project), finding(project, "past99"), bare)
    return [
        Figure("`list --json` / a Python that imports four modules", listed, floor, "ms", 1.5),
        Figure("`find`, as any other command / the same Python", found, floor, "ms", None),
        Figure("Stop the supervisor, and start it with `list --json` / the same", start, floor_of_start, "ms", None),
    ]
