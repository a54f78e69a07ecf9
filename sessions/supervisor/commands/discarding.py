"""Discarding a task, and restoring one."""

import asyncio
import contextlib
from dataclasses import dataclass

from msgspec.structs import replace

from sessions import lifecycle
from sessions.errors import OutdatedError
from sessions.reports import DiscardPreview
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.supervisor.commands.teams import TeamCommands
from sessions.supervisor.core import dependencies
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
    teams: TeamCommands

    @calls.PreviewDiscard.handler
    async def preview_discard(self, call: calls.PreviewDiscard, caller: Caller) -> DiscardPreview:
        task = self.tasks.find(call.task)
        if found := lifecycle.obstacle(task, "discard"):
            return DiscardPreview(obstacle=found.about(f"Task {task.id}"))
        preview = await self._files(task)
        tree = None if task.active else preview.tree  # to discard a task at work is to discard whatever it has by then
        return replace(preview, dependants=dependencies.dependants(self.tasks, task), tree=tree)

    async def _files(self, task: Task) -> DiscardPreview:
        if (turn := self.worktrees.git_worker.lock(task.id)).locked() and task.merging:  # a check may hold it for long
            return await asyncio.to_thread(_saved_files, self.worktrees.git_worker.worktree(task))
        await self.worktrees.checkpoints.refresh(task)
        async with turn:
            return await self.worktrees.git_worker.run(task.id, _preview)

    @calls.Discard.handler
    async def discard(self, call: calls.Discard, caller: Caller) -> Task:
        async with self.tasks.holding(call.task, "discard") as task:
            await self._require_files(task.id, call.tree)
            await self.merges.think_again(task, "discarded")
            if task.merging:  # which kept edits by hand from being noticed
                await self._require_files(task.id, call.tree)
            for each in (task, *self.teams.open_parts(task.id)):
                self.worktrees.git_worker.environments.replenish(each, caller.env)  # for its teardown
                await self.archive.refuse_loss(each.id)
            return await (self.teams.discard(task.id) if task.lead else self.archive.discard(task.id))

    async def _require_files(self, task_id: str, tree: str | None) -> None:
        if tree is not None and (await self.worktrees.checkpoints.refresh(self.tasks.get(task_id))).tree != tree:
            raise OutdatedError(
                f"The files of task {task_id} have changed since you looked. Look again, then discard it."
            )

    @calls.Restore.handler
    async def restore(self, call: calls.Restore, caller: Caller) -> Task:
        lead_id = self.tasks.find(call.task).parent  # which must not be merged or discarded meanwhile
        leads_lock = self.tasks.lock(lead_id) if lead_id else contextlib.nullcontext()
        async with leads_lock, self.tasks.holding(call.task, "restore") as task:
            self.teams.require_place_for(task)
            await self.archive.restore(task)
            await self.teams.follow(task.id)
            return self.tasks.get(task.id)


def _saved_files(worktree: Worktree) -> DiscardPreview:
    task = worktree.task
    return DiscardPreview(files=diffs.changes(worktree.repository, task.base, task.tree or task.base), tree=task.tree)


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
        tree=task.tree,
    )
