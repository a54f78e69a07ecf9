import asyncio
import contextlib

import pytest

from goals import Goal
from sessions.errors import AgentViewError
from sessions.store import Store
from sessions.supervisor.core.naming import new_task_ids
from sessions.supervisor.core.registry import TaskRegistry
from sessions.task import Task


@pytest.fixture
def tasks(tmp_path):
    with contextlib.closing(Store(tmp_path / "tasks.db")) as store:
        yield TaskRegistry(store)


def task(task_id, title="Work", state="queued"):
    place = dict.fromkeys(("repo", "git_dir", "worktree", "branch", "target", "base"), "")
    return Task(id=task_id, title=title, goal=Goal(title), state=state, **place)


def test_past_tasks_do_not_hide_that_a_prefix_is_ambiguous(tasks):
    for number in range(100):
        tasks.add(task(f"k{number:03}", state="done" if number in (0, 99) else "merged"))
    with pytest.raises(AgentViewError, match="matches k000, k099"):
        tasks.find("k")


def test_commands_that_overlap_never_get_the_same_id(tasks):
    async def command(all_have_chosen):
        ids = new_task_ids(tasks, 100)
        await all_have_chosen.wait()
        return ids

    async def overlapping():
        all_have_chosen = asyncio.Barrier(100)
        return await asyncio.gather(*(command(all_have_chosen) for _ in range(100)))

    # Left to chance, about seventy of these would be alike.
    assert len({each for ids in asyncio.run(overlapping()) for each in ids}) == 10_000


def test_an_id_is_free_again_only_if_its_command_stored_nothing(tasks):
    async def claim():
        return [tasks.claim(each) for each in ("k222", "k333", "k222")]

    assert asyncio.run(claim()) == [True, True, False]
    tasks.add(task("k333"))
    assert asyncio.run(claim()) == [True, False, False]


def test_a_new_task_never_replaces_another(tasks):
    tasks.add(task("k222", "First"))
    with pytest.raises(AssertionError, match="k222 is taken"):
        tasks.add(task("k222", "Second"))
    assert tasks.store.task("k222").title == "First"
