import contextlib

import pytest

from goals import Goal
from sessions.errors import AgentViewError
from sessions.store import Store
from sessions.supervisor.board import Board
from sessions.task import Task


def test_past_tasks_do_not_hide_that_a_prefix_is_ambiguous(tmp_path):
    place = dict.fromkeys(("repo", "git_dir", "worktree", "branch", "target", "base"), "")
    with contextlib.closing(Store(tmp_path / "tasks.db")) as store:
        board = Board(store)
        for number in range(100):
            state = "done" if number in (0, 99) else "merged"
            board.add(Task(id=f"k{number:03}", title="Work", goal=Goal("Work"), state=state, **place))
        with pytest.raises(AgentViewError, match="matches k000, k099"):
            board.find("k")
