"""The dashboard in a real terminal: its first frame, what a key press costs under load, and what it costs at rest."""

import contextlib
import statistics
import sys
import tempfile
import time
from pathlib import Path

from msgspec.structs import replace

from benchmarks.figures import Figure
from benchmarks.rig import cpu_percent, cpu_seconds
from benchmarks.terminal import Terminal
from sessions.events import Reply, ToolCall, ToolResult
from sessions.store import Store
from tests.support.model_server import ModelServer
from tests.support.project import COMMAND, Project, eventually
from tests.support.scripts import Turn, ask, finish, write

PRESSES, SECONDS_BETWEEN_PRESSES = 40, 0.25
STARTS = 25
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


def _spent_on(terminal, keys):
    """Processor seconds while these keys are pressed at a steady pace. An empty one only lets its time pass."""
    before = cpu_seconds(terminal.process)
    for key in keys:
        terminal.type(key)
        time.sleep(SECONDS_BETWEEN_PRESSES)
    return cpu_seconds(terminal.process) - before


def _milliseconds_a_press(terminal, way_there, keys):
    """Less what the dashboard spends in the same time with no key pressed."""
    _spent_on(terminal, [way_there, *[""] * 12])
    pressed = _spent_on(terminal, (keys * PRESSES)[:PRESSES])
    return 1000 * (pressed - _spent_on(terminal, [""] * PRESSES)) / PRESSES


@contextlib.contextmanager
def board(*, tasks, streaming, events, diff_lines):
    """A repository whose first task has a transcript and a diff of these sizes."""
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(ModelServer()) as model:
        (home := Path(folder, "home")).mkdir()
        project = Project(Path(folder), home, model)
        project.env["AGENT_VIEW_MAX_RUNNING"] = "64"
        try:
            code = "".join(f"total_{n} = price({n}) * quantity  # line {n}\n" for n in range(diff_lines))
            (project.folder / "code.py").write_text(code)
            script = model.script(Turn(calls=(("shell", {"command": f"cp {project.folder}/code.py ."}),)), ask())
            first = project.rest(project.start(script), "needs_input")
            small = project.done(write("small.txt"), finish())
            project.client.stop_supervisor()
            _seed(project, first, events, small, tasks - streaming - 2)
            endless = [model.script(Turn("word " * 20_000, pause=0.05)) for _ in range(streaming)]
            for script in endless:
                project.start(script)
            project.client.tasks()
            eventually(lambda: all(script.seen for script in endless), 120)
            yield project
        finally:
            project.client.stop_supervisor()


def _seed(project, first, events, small, copies):
    """Straight into the store: making these through a model would take longer than the measurements."""
    with contextlib.closing(Store(project.client.home.database)) as store:
        log = []
        for n in range(events // 2):
            call = ToolCall(f"call-{n}", "shell", {"command": f"pytest tests/test_{n}.py"})
            text = f"Step {n} looks at **one more** module.\n\n- `price` is right\n- `total_{n}` is not"
            log += [Reply(text=text, calls=(call,)), ToolResult(call_id=call.id, text="1 passed\n" * 20)]
        store.save(first, [replace(event, seq=seq) for seq, event in enumerate(log, store.last_seq(first.id) + 1)])
        for n in range(copies):
            copy = replace(small, id=f"c{n:03}", branch=f"copy-{n}", state="stopped", tree=None)
            store.save(copy, store.events(small.id))


def _presses(project):
    with Terminal(project, TITLE) as terminal:
        return [_milliseconds_a_press(terminal, way_there, keys) for way_there, keys, _ in PLACES]


def _first_frame(project):
    seconds = {(COMMAND,): [], (sys.executable, "-c", BARE_APP): []}
    for _ in range(STARTS):
        for command, taken in seconds.items():
            with Terminal(project, TITLE, command) as terminal:
                taken.append(terminal.seconds_to_first)
    ours, bare = (1000 * statistics.median(taken) for taken in seconds.values())
    return Figure("Dashboard's first frame, with tasks in it / a bare Textual app", ours, bare, "ms", 1.5)


def _idle(project):
    with Terminal(project, TITLE) as terminal:
        time.sleep(3)
        (share,) = cpu_percent(30, [terminal.process])
    return Figure("Dashboard at rest / 1% of a core", share, 1, "%", 1)


def measure() -> list[Figure]:
    with board(tasks=5, streaming=0, events=50, diff_lines=100) as project:
        figures, floors = [_first_frame(project), _idle(project)], _presses(project)
    with board(tasks=500, streaming=30, events=10_000, diff_lines=20_000) as project:
        loaded = _presses(project)
    return figures + [
        Figure(f"CPU for a key in the {name}: 500 tasks, 30 streaming / 5 small ones", value, floor, "ms", 2)
        for (_, _, name), value, floor in zip(PLACES, loaded, floors, strict=True)
    ]
