"""Discarding a task, and restoring one."""

import asyncio
from dataclasses import dataclass

from sessions import lifecycle
from sessions.errors import AgentViewError
from sessions.reports import DiscardPreview
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.merging.queue import MergeQueue
from sessions.supervisor.running.archive import Archive
from sessions.supervisor.worktrees.services import Worktrees
from sessions.task import Task
from sessions.text import well_formed
from sessions.workspace.git import diffs
from sessions.workspace.worktree import removal
from sessions.workspace.worktree.worktree import Worktree


@dataclass(frozen=True)
class Discarding:
    tasks: TaskRegistry
    worktrees: Worktrees
    archive: Archive
    merges: MergeQueue

    @calls.PreviewDiscard.handler
    async def preview_discard(self, call: calls.PreviewDiscard, caller: Caller) -> DiscardPreview:
        task = self.tasks.find(call.task)
        if found := lifecycle.obstacle(task, "discard"):
            return DiscardPreview(obstacle=found.about(f"Task {task.id}"))
        if (turn := self.worktrees.git_worker.lock(task.id)).locked() and task.merging:  # a check may hold it for long
            return await asyncio.to_thread(_saved_files, self.worktrees.git_worker.worktree(task))
        await self.worktrees.checkpoints.refresh(task)
        async with turn:
            return await self.worktrees.git_worker.run(task.id, _preview)

    @calls.Discard.handler
    async def discard(self, call: calls.Discard, caller: Caller) -> Task:
        async with self.tasks.holding(call.task, "discard") as task:
            self.worktrees.git_worker.environments.replenish(task, caller.env)  # for its teardown
            await self.merges.think_again(task, "discarded")
            await self._refuse_loss(task.id)
            return await self.archive.discard(task.id)

    @calls.Restore.handler
    async def restore(self, call: calls.Restore, caller: Caller) -> Task:
        async with self.tasks.holding(call.task, "restore") as task:
            return await self.archive.restore(task)

    async def _refuse_loss(self, task_id: str) -> None:
        await self.worktrees.following.catch_up(task_id)
        if obstacle := await asyncio.to_thread(
            removal.obstacle, self.worktrees.git_worker.worktree(self.tasks.get(task_id))
        ):
            raise AgentViewError(obstacle)


def _saved_files(worktree: Worktree) -> DiscardPreview:
    task = worktree.task
    return DiscardPreview(files=diffs.changes(worktree.repository, task.base, task.tree or task.base))


def _preview(worktree: Worktree) -> DiscardPreview:
    task = worktree.task
    if task.tree is None or not worktree.repository_has(task.base, task.tree):
        return DiscardPreview()
    kept, caches = removal.leftovers(worktree, task.tree)
    return DiscardPreview(
        files=diffs.changes(worktree.repository, task.base, task.tree),
        ignored=tuple(map(well_formed, kept)),
        caches=tuple(map(well_formed, caches)),
        obstacle=removal.obstacle(worktree),
    )
