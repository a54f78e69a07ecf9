"""Moves a target branch so that a crash at any instant leaves it, and its checkout, wholly moved or not at all."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from msgspec import Struct, field

from sessions.errors import AgentViewError
from sessions.supervisor.board import Board
from sessions.supervisor.workbench import Workbench
from sessions.task import Strategy, Task
from sessions.workspace.landing.target import Target, TargetMovedError
from sessions.workspace.worktree import Worktree

_T = TypeVar("_T")
_KIND = "target move"


class Move(Struct, frozen=True, kw_only=True):
    """Stored before the branch moves, and kept until the task has been dealt with too."""

    into: str
    before: str
    after: str
    strategy: Strategy = "squash"
    unmerge: bool = False
    begun_at: float = field(default_factory=time.time)


class Moves:
    def __init__(self, board: Board, bench: Workbench) -> None:
        self._store, self._bench = board.store, bench

    async def make(self, task: Task, move: Move) -> None:
        self._store.remember(_KIND, task.id, move)
        await asyncio.to_thread(self._store.sync)
        if move.before == move.after:
            return
        reason = f"agent-view {'unmerge' if move.unmerge else 'merge'} {task.id}"
        try:
            await self._on_target(task, move, lambda target: target.move(move.before, move.after, reason))
        except (AgentViewError, TargetMovedError):
            self.close(task.id)
            raise

    async def settle(self, task: Task) -> Move | None:
        """The task's move, if one was made and not closed. One that was cut short is undone."""
        move = self._store.recall(_KIND, task.id, Move)
        if move is None or move.before == move.after or (task.state == "merged") != move.unmerge:
            return move  # the task's state already shows it
        try:
            made = await self._on_target(task, move, lambda it: it.settle(move.before, move.after, move.begun_at))
        except AgentViewError:
            self.close(task.id)
            raise
        if not made:
            self.close(task.id)
        return move if made else None

    def close(self, task_id: str) -> None:
        self._store.forget(_KIND, task_id)

    @property
    def unclosed(self) -> list[str]:
        return list(self._store.recall_all(_KIND, Move))

    async def _on_target(self, task: Task, move: Move, work: Callable[[Target], _T]) -> _T:
        """It starts once any git that a killed supervisor began has ended, and is never called off halfway."""

        def to_the_end(worktree: Worktree) -> _T:
            return work(Target(replace(worktree, gateway=replace(worktree.gateway, cancel=None)), move.into))

        return await self._bench.run(task.id, to_the_end)
