"""The dashboard in a real terminal: its first frame, what a key press costs under load, and what it costs at rest."""

import statistics
import sys
import time

from benchmarks.boards import board
from benchmarks.figures import Figure
from benchmarks.rig import cpu_percent, cpu_seconds
from benchmarks.terminal import Terminal
from tests.support.project import COMMAND

PRESSES, SECONDS_BETWEEN_PRESSES = 40, 0.25
STARTS = 25
BUSY_FROM = 0.04  # of a core
TITLE = "Work on"
BARE_APP = """
from textual.app import App
from textual.widgets import Static

class Bare(App):
    def compose(self):
        yield Static("Work on")

Bare().run()
"""
# The keys that lead to a place, the keys that are measured there, and the name of the figure.
PLACES = [("", "jk", "task list"), ("a", "k", "transcript"), ("d", "j", "diff")]
TWO_PAGES_DOWN = "\x04\x04"  # past the tasks that stream
STEPS = 40  # of each task that is walked through: several screens of Markdown, none like another


def _spent_on(terminal, keys):
    """Processor seconds while these keys are pressed at a steady pace. An empty one only lets its time pass."""
    before = cpu_seconds(terminal.process)
    for key in keys:
        terminal.type(key)
        time.sleep(SECONDS_BETWEEN_PRESSES)
    return cpu_seconds(terminal.process) - before


def _milliseconds_a_press(terminal, way_there, keys):
    """Less what the dashboard spends in the same time with no key pressed."""
    _spent_on(terminal, [way_there, *[""] * 8])
    for _ in range(30):  # a large diff goes on being coloured for a while
        if _spent_on(terminal, [""] * 4) < BUSY_FROM:
            break
    pressed = _spent_on(terminal, (keys * PRESSES)[:PRESSES])
    return 1000 * (pressed - _spent_on(terminal, [""] * PRESSES)) / PRESSES


def _presses(project):
    with Terminal(project, TITLE) as terminal:
        return [_milliseconds_a_press(terminal, way_there, keys) for way_there, keys, _ in PLACES]


def _walk(project, way_there):
    """Down the list, so that each key opens a task that has never been seen."""
    with Terminal(project, TITLE) as terminal:
        return _milliseconds_a_press(terminal, way_there, "j")


def _first_frame(project):
    seconds = {(COMMAND,): [], (sys.executable, "-c", BARE_APP): []}
    for _ in range(STARTS):
        for command, taken in seconds.items():
            with Terminal(project, TITLE, command) as terminal:
                taken.append(terminal.seconds_to_first)
    ours, bare = (1000 * statistics.median(taken) for taken in seconds.values())
    return Figure("Dashboard's first frame, with tasks in it / a bare Textual app", ours, bare, "ms", 1.2)


def _idle(project):
    with Terminal(project, TITLE) as terminal:
        time.sleep(3)
        (share,) = cpu_percent(30, [terminal.process])
    return Figure("Dashboard at rest / 1% of a core", share, 1, "%", 1)


def measure() -> list[Figure]:
    with board(tasks=5, streaming=0, events=50, diff_lines=100) as project:
        figures, few = [_first_frame(project), _idle(project)], _presses(project)
    with board(tasks=PRESSES + 1, streaming=0, events=50, diff_lines=100, steps=STEPS) as project:
        quiet_walk = _walk(project, "")
    with board(tasks=500, streaming=30, events=10_000, diff_lines=20_000, steps=STEPS) as project:
        loaded, loaded_walk = _presses(project), _walk(project, TWO_PAGES_DOWN)
    figures += [
        Figure(f"CPU for a key in the {name}: 500 tasks, 30 streaming / 5 small ones", value, floor, "ms", 2)
        for (_, _, name), value, floor in zip(PLACES, loaded, few, strict=True)
    ]
    for load, (in_list, _, in_diff), walk in (("few tasks", few, quiet_walk), ("under load", loaded, loaded_walk)):
        figures += [
            Figure(f"CPU for a key in the task list / in the diff, {load}", in_list, in_diff, "ms", 2),
            Figure(f"CPU for a key down to a task never seen / in the diff, {load}", walk, in_diff, "ms", 2),
        ]
    return figures
