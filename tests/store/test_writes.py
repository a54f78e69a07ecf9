"""No write can leave a store that will not open, and what rows repeat is stored once."""

import contextlib
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from goals import Goal, Item
from sessions.events import Delta, GoalChanged, Notice, ToolResult
from sessions.store import InvalidWriteError, Store, facts
from sessions.task import Task
from tests.support.installs import Install
from tests.support.scripts import ask, finish, use, write

TASK = Task(id="k222", title="Work", goal=Goal("Work"), repo="", git_dir="", worktree="", branch="", target="", base="")
CARELESS = """
from sessions.events import Notice
from sessions.plugins import Outcome, Plugin, Tool

class Run(Tool):
    name = "run"
    effect = "read"
    code: str

    async def run(self, job, call_id):
        return eval(self.code)

class Added(Plugin):
    tools = (Run,)
"""


@pytest.fixture
def store(tmp_path):
    with contextlib.closing(Store(tmp_path / "tasks.db")) as store:
        yield store


@pytest.mark.parametrize(
    "wrong",
    [
        lambda store: store.save(replace(TASK, summary=3), []),
        lambda store: store.save(replace(TASK, state="resting"), []),
        lambda store: store.save(replace(TASK, seconds=float("nan")), []),
        lambda store: store.save(replace(TASK, title="\ud800"), []),
        lambda store: store.save(TASK, [Notice(seq=1, text="Fine"), ToolResult(seq=2, call_id="1", text="", ok=2)]),
        lambda store: store.save(TASK, [Delta(kind="text")]),
        lambda store: store.put(facts.ARCHIVING, TASK.id, "yes"),
        lambda store: store.remember("archiving", TASK.id, True),
    ],
)
def test_a_wrong_value_is_refused_and_nothing_is_stored(store, wrong):
    with pytest.raises(InvalidWriteError):
        wrong(store)
    assert (store.open_tasks(), store.events(TASK.id), store.all(facts.ARCHIVING)) == ([], [], {})


def test_a_careless_plugin_fails_its_own_calls_and_nothing_else(lone):
    install = Install.of_this_code(lone.folder / "install")
    install.add_plugin(CARELESS)
    install.cli(lone, "list")
    mistakes = (
        *("Outcome('x', ok=2)", "Outcome(3)", "Outcome('x', diff=[])", "None", "job.record(summary=3)"),
        *("job.record(state='done')", "job.record(id='other')", "job.record(Notice(text=None))", "job.record('text')"),
        *("job.record(goal=None)", "job.store.remember('target move', job.task.id, 1)"),
        "job.store.forget('environment', job.task.id)",
    )
    task = lone.done(*(use("run", code=code) for code in mistakes), write("new.txt"), finish())
    lone.client.stop_supervisor()
    results = lone.events(task, ToolResult)
    assert [result.text.startswith("The tool failed") for result in results] == [True] * len(mistakes) + [False] * 2


awkward = st.lists(st.sampled_from(["\x1f", '"items":', '"id":10,', "é", "\\", "x" * 3000])).map("".join)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(awkward, st.lists(awkward, max_size=25), awkward, awkward)
def test_long_texts_read_back_as_they_were(store, objective, texts, notes, plan):
    goal = Goal(objective, tuple(Item(number, text) for number, text in enumerate(texts, 1)), notes)
    task = replace(TASK, goal=goal, plan=plan, instruction=plan)
    event = GoalChanged(seq=store.last_seq(task.id) + 1, goal=goal, by="user")
    store.save(task, [event])
    assert (store.task(task.id), store.events(task.id, last=1)) == (task, [event])


def test_a_long_prompt_and_checklist_are_not_stored_again_with_each_step(lone):
    def size():
        with contextlib.closing(sqlite3.connect(lone.client.home.database)) as database:
            return database.execute(
                "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            ).fetchone()[0]

    def stored_after(steps):
        ticks = [turn for n in range(1, steps + 1) for turn in (write(f"{n}.txt"), use("goal_update", done=[n]))]
        script = lone.model.script(*ticks, ask())
        script.prompt += f" {script.tag}" * 10_000
        items = tuple(f"Move module {number} of {script.tag} to the new API" for number in range(500))
        before = size()
        task = lone.rest(lone.start(script, items=items), "needs_input")
        assert lone.client.checkpoints(task.id)[-1].goal.objective == script.prompt
        return size() - before

    lone.configure("context_window = 1000000")
    lone.done(finish())
    assert stored_after(11) - stored_after(1) < 10 * 10_000


def test_notes_that_are_added_at_once_are_all_kept(project):
    task, notes = project.done(finish()), [f"Note {number}" for number in range(6)]
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda note: project.cli("goal", task.id, "note", note), notes))
    assert sorted(project.client.task(task.id).goal.notes.splitlines()) == notes
