"""Runs the benchmarks and prints a Markdown table: python -m benchmarks [--runs N] [NAME...]"""

import argparse
import importlib

from benchmarks.figures import row_of

NAMES = (
    *("steps", "commands", "load", "prompt", "thousand", "dashboard"),
    *("enter", "history", "page", "large_repository", "borrowing"),
    *("landing", "forecast", "team", "long_task", "compaction", "host", "cluster", "capacity", "readers"),
)

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("names", nargs="*", metavar="NAME", help=f"all, unless some are named: {', '.join(NAMES)}")
parser.add_argument("--runs", type=int, default=1, help="of each figure, report the run with the median ratio")
asked = parser.parse_args()
if unknown := set(asked.names) - set(NAMES):
    parser.error(f"no benchmark is named {', '.join(sorted(unknown))}. There are: {', '.join(NAMES)}.")
print("| Work | Measured | Floor | Ratio | Goal | |\n| --- | --: | --: | --: | --: | --- |")
for name in asked.names or NAMES:
    measure = importlib.import_module(f"benchmarks.{name}").measure
    for runs in zip(*(list(measure()) for _ in range(asked.runs)), strict=True):
        print(row_of(runs), flush=True)
