"""Moves a target branch so that a crash at any instant leaves it, and its checkout, wholly moved or not at all."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TypeVar

from sessions.errors import AgentViewError
from sessions.store import facts
from sessions.store.facts import BatchMove, TargetUpdate
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.worktrees.git_worker import GitWorker
from sessions.task import Task
from sessions.text import listing
from sessions.workspace.merging.target import Target, TargetMovedError
from sessions.workspace.worktree.worktree import Worktree

_T = TypeVar("_T")


class TargetUpdates:
    def __init__(self, tasks: TaskRegistry, git_worker: GitWorker) -> None:
        self._store, self._git_worker = tasks.store, git_worker

    async def make(self, moves: Mapping[str, TargetUpdate]) -> None:
        """By task. Several are the parts of one batch, and are made at once."""
        for task_id, move in moves.items():
            self._store.put(facts.TARGET_UPDATE, task_id, move)
        await asyncio.to_thread(self._store.sync)
        task_id, move = next(iter(moves.items()))  # any part tells of the whole
        whole = _whole(task_id, move)
        if whole.before == whole.after:
            return
        reason = f"agent-view {'unmerge' if move.unmerge else 'merge'} {listing(list(moves), 5)}"
        try:
            await self._on_target(whole.mover, move, lambda target: target.move(whole.before, whole.after, reason))
        except (AgentViewError, TargetMovedError):
            for task_id in moves:
                self.close(task_id)
            raise

    async def settle(self, task: Task) -> TargetUpdate | None:
        """The task's move, if one was made and not closed. One that was cut short is undone."""
        move = self._store.get(facts.TARGET_UPDATE, task.id)
        if move is None or bool(task.landed) != move.unmerge:
            return move  # the task's state already shows it
        whole, since = _whole(task.id, move), move.begun_at
        if whole.before == whole.after:
            return move
        try:
            made = await self._on_target(whole.mover, move, lambda it: it.settle(whole.before, whole.after, since))
        except AgentViewError:
            self.close(task.id)
            raise
        if not made:
            self.close(task.id)
        return move if made else None

    def close(self, task_id: str) -> None:
        self._store.drop(facts.TARGET_UPDATE, task_id)

    @property
    def unclosed(self) -> list[str]:
        return list(self._store.all(facts.TARGET_UPDATE))

    async def _on_target(self, task_id: str, move: TargetUpdate, work: Callable[[Target], _T]) -> _T:
        """It starts once any git that a killed supervisor began has ended, and is never called off halfway."""

        def to_the_end(worktree: Worktree) -> _T:
            return work(Target.of(replace(worktree, gateway=replace(worktree.gateway, cancel=None)), move.into))

        return await self._git_worker.run(task_id, to_the_end)


def _whole(task_id: str, move: TargetUpdate) -> BatchMove:
    return move.batch or BatchMove(task_id, move.before, move.after, 1)
