"""The one delete path, which saves first, and the way back."""

import asyncio
import contextlib
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from sessions import lifecycle
from sessions.errors import AgentViewError
from sessions.events import Notice
from sessions.lifecycle import transitions
from sessions.reports import DiscardPreview
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.store import facts
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.running.scheduler import Scheduler
from sessions.supervisor.worktrees.checkpoints import BY_HAND
from sessions.supervisor.worktrees.services import Worktrees
from sessions.task import Task
from sessions.text import well_formed
from sessions.workspace.git import diffs
from sessions.workspace.worktree import removal
from sessions.workspace.worktree.worktree import Worktree

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Archive:
    tasks: TaskRegistry
    worktrees: Worktrees
    scheduler: Scheduler

    @calls.PreviewDiscard.handler
    async def preview_discard(self, call: calls.PreviewDiscard, caller: Caller) -> DiscardPreview:
        task = self.tasks.find(call.task)
        if found := lifecycle.obstacle(task, "discard"):
            return DiscardPreview(obstacle=found.about(f"Task {task.id}"))
        if task.merging and self.tasks.lock(task.id).locked():
            return DiscardPreview(obstacle=f"Task {task.id} is being merged. Wait for the outcome.")
        await self.worktrees.checkpoints.refresh(task)
        async with self.worktrees.git_worker.lock(task.id):
            return await self.worktrees.git_worker.run(task.id, _preview)

    @calls.Discard.handler
    async def discard(self, call: calls.Discard, caller: Caller) -> Task:
        async with self.tasks.holding(call.task, "discard") as task:
            self.worktrees.git_worker.environments.replenish(task, caller.env)  # for its teardown
            await self._refuse_loss(task.id)
            await self.scheduler.halt(task.id)
            return await self._discard(task.id)

    @calls.Restore.handler
    async def restore(self, call: calls.Restore, caller: Caller) -> Task:
        async with self.tasks.holding(call.task, "restore") as task:
            with self._noted(task.id):
                if task.tree is not None and not task.landed:
                    await self.bring_back(task.id)
                return self.tasks.transition(task.id, transitions.restored)

    async def obstacle(self, task_id: str) -> str | None:
        """What a merge would leave behind, and why the worktree should therefore stay."""
        return await asyncio.to_thread(
            removal.obstacle, self.worktrees.git_worker.worktree(self.tasks.get(task_id)), merging=True
        )

    async def put_away(self, task_id: str) -> None:
        """Save the task's files, then remove its worktree and branch. Its state stays as it is."""
        with self._noted(task_id):
            await self._put_away(task_id)

    async def bring_back(self, task_id: str) -> None:
        """The worktree, branch and ignored files, as they were saved. The state stays as it is."""
        await self.worktrees.preparation.build(task_id)
        await self.worktrees.checkpoints.take(task_id, "Restored")

    async def recover(self) -> None:
        """Finish the removals that were cut short, and take back the restores that were."""
        for task_id, discarding in self.tasks.store.all(facts.ARCHIVING).items():
            try:
                if self.tasks.get(task_id).closed:
                    await self.put_away(task_id)
                elif discarding:
                    await self._discard(task_id)
            except (AgentViewError, OSError):
                _log.exception("cannot put away %s", task_id)
            self.tasks.store.drop(facts.ARCHIVING, task_id)

    async def _refuse_loss(self, task_id: str) -> None:
        await self.worktrees.following.catch_up(task_id)
        if obstacle := await asyncio.to_thread(
            removal.obstacle, self.worktrees.git_worker.worktree(self.tasks.get(task_id))
        ):
            raise AgentViewError(obstacle)

    async def _discard(self, task_id: str) -> Task:
        with self._noted(task_id, discarding=True):
            await self._put_away(task_id)
            return self.tasks.transition(task_id, transitions.discarded)

    async def _put_away(self, task_id: str) -> None:
        await self.scheduler.halt(task_id)
        await self.worktrees.checkpoints.take(task_id, BY_HAND)
        await self._tear_down(self.tasks.get(task_id))
        async with self.worktrees.git_worker.lock(task_id):
            await self.worktrees.git_worker.run(task_id, removal.remove)
            task = self.tasks.record(task_id, missing=False)
            if not Path(task.worktree).is_relative_to(self.worktrees.allocator.root):  # the user may reuse that place
                self.tasks.record(task_id, worktree=self.worktrees.allocator.folder_for(Path(task.repo), task_id))

    async def _tear_down(self, task: Task) -> None:
        """At most once. Whether it works or not, the worktree goes."""
        worktree = self.worktrees.git_worker.worktree(task)
        if not worktree.intact or worktree.stage == "leaving":
            return
        worktree.reach("leaving")
        try:
            if teardown := (await self.worktrees.repositories.commands(task)).teardown:
                await self.worktrees.checks.run(task.id, teardown, "teardown", confined=False)
        except AgentViewError as error:
            self.tasks.record(task.id, Notice(text=f"No teardown was run. {error}", level="warning"))
        finally:
            await self.worktrees.shells.close(task.id)

    @contextlib.contextmanager
    def _noted(self, task_id: str, *, discarding: bool = False) -> Iterator[None]:
        """If the supervisor ends in here, the note stays for `recover`."""
        self.tasks.store.put(facts.ARCHIVING, task_id, discarding)
        try:
            yield
        except Exception:
            self.tasks.store.drop(facts.ARCHIVING, task_id)
            raise
        self.tasks.store.drop(facts.ARCHIVING, task_id)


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
