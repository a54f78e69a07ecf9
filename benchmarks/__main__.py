"""Runs the benchmarks and prints a Markdown table: python -m benchmarks [NAME...]"""

import importlib
import sys

NAMES = (
    *("steps", "commands", "load", "prompt", "thousand", "dashboard"),
    *("enter", "history", "page", "large_repository", "borrowing"),
    *("landing", "forecast", "team", "long_task", "compaction", "host", "cluster", "capacity", "readers"),
)

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"No benchmark is named {', '.join(sorted(unknown))}. There are: {', '.join(NAMES)}.")
print("| Work | Measured | Floor | Ratio | Goal | |\n| --- | --: | --: | --: | --: | --- |")
for name in sys.argv[1:] or NAMES:
    for figure in importlib.import_module(f"benchmarks.{name}").measure():
        print(figure.row, flush=True)
