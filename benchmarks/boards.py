"""A repository with as many tasks, as long transcripts and as large diffs as a benchmark asks for."""

import contextlib
import random
import sys
import tempfile
from pathlib import Path

from msgspec.structs import replace

from sessions.events import Reply, ToolCall, ToolResult
from sessions.store import Store
from tests.support.model_server import ModelServer
from tests.support.project import Project, eventually
from tests.support.scripts import Turn, ask, finish, write

_WORDS = sorted(sys.stdlib_module_names)


@contextlib.contextmanager
def board(*, tasks, streaming, events, diff_lines, files=(1,), steps=0):
    """For each number in `files`, one task asks a question after `events`, with a diff spread over that many files.

    The tasks that fill the board have stopped, each after `steps` of its own.
    """
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(ModelServer()) as model:
        (home := Path(folder, "home")).mkdir()
        project = Project(Path(folder), home, model)
        project.env["AGENT_VIEW_MAX_RUNNING"] = "64"
        try:
            asking = [_asking(project, diff_lines, number) for number in files]
            small = project.done(write("small.txt"), finish())
            project.client.stop_supervisor()
            _seed(project, asking, events, small, tasks - streaming - len(asking) - 1, steps)
            endless = [model.script(Turn("word " * 20_000, pause=0.05)) for _ in range(streaming)]
            for script in endless:
                project.start(script)
            project.client.tasks()
            eventually(lambda: all(script.seen for script in endless), 120)
            yield project
        finally:
            project.client.stop_supervisor()


def _asking(project, lines, files):
    source = Path(tempfile.mkdtemp(dir=project.folder))
    for file in range(files):
        code = (f"total_{n} = price({n}) * quantity  # line {n}\n" for n in range(file, lines, files))
        (source / f"code_{file}.py").write_text("".join(code))
    script = project.model.script(Turn(calls=(("shell", {"command": f"cp {source}/* ."}),)), ask())
    return project.rest(project.start(script), "needs_input")


def _seed(project, asking, events, small, copies, steps):
    """Straight into the store: making these through a model would take longer than the measurements."""
    with contextlib.closing(Store(project.client.home.database)) as store:
        for task in asking:
            _append(store, task, _steps(task, events // 2))
        for n in range(copies):
            title = f"Work on {' '.join(random.Random(n).sample(_WORDS, 4))}"  # or they compress too well
            copy = replace(small, id=f"c{n:03}", title=title, branch=f"copy-{n}", state="stopped", tree=None)
            store.save(copy, store.events(small.id))
            _append(store, copy, _steps(copy, steps))


def _append(store, task, events):
    store.save(task, [replace(event, seq=seq) for seq, event in enumerate(events, store.last_seq(task.id) + 1)])


def _steps(task, number):
    """No two replies are alike, so nothing that is kept of one task speeds up another."""
    for n in range(number):
        call = ToolCall(f"call-{n}", "shell", {"command": f"pytest tests/test_{n}.py"})
        text = f"Step {n} of {task.id} looks at **one more** module.\n\n- `price` is right\n- `total_{n}` is not"
        yield from (Reply(text=text, calls=(call,)), ToolResult(call_id=call.id, text="1 passed\n" * 20))
