import contextlib

import pytest

from goals import Goal
from sessions.errors import AgentViewError
from sessions.store import Store
from sessions.supervisor.core.registry import TaskRegistry
from sessions.task import Task


def test_past_tasks_do_not_hide_that_a_prefix_is_ambiguous(tmp_path):
    place = dict.fromkeys(("repo", "git_dir", "worktree", "branch", "target", "base"), "")
    with contextlib.closing(Store(tmp_path / "tasks.db")) as store:
        tasks = TaskRegistry(store)
        for number in range(100):
            state = "done" if number in (0, 99) else "merged"
            tasks.add(Task(id=f"k{number:03}", title="Work", goal=Goal("Work"), state=state, **place))
        with pytest.raises(AgentViewError, match="matches k000, k099"):
            tasks.find("k")
