"""The one delete path, which saves first, and the way back."""

import asyncio
import contextlib
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from sessions.errors import AgentViewError
from sessions.events import Notice
from sessions.lifecycle import transitions
from sessions.store import facts
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.running.scheduler import Scheduler
from sessions.supervisor.worktrees.checkpoints import BY_HAND
from sessions.supervisor.worktrees.services import Worktrees
from sessions.task import Task
from sessions.workspace.worktree import removal

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Archive:
    tasks: TaskRegistry
    worktrees: Worktrees
    scheduler: Scheduler

    async def refuse_loss(self, task_id: str) -> None:
        """Raises if a discard could not save all of the task's work."""
        await self.worktrees.following.catch_up(task_id)
        worktree = self.worktrees.git_worker.worktree(self.tasks.get(task_id))
        if obstacle := await asyncio.to_thread(removal.obstacle, worktree):
            raise AgentViewError(obstacle)

    async def discard(self, task_id: str) -> Task:
        await self.scheduler.halt(task_id)
        with self._noted(task_id, discarding=True):
            await self._put_away(task_id)
            return self.tasks.transition(task_id, transitions.discarded)

    def note_discard(self, task_id: str) -> None:
        """For a `discard` that is about to begin, and that nobody would ask for again after a crash."""
        self.tasks.store.put(facts.ARCHIVING, task_id, True)

    async def restore(self, task: Task) -> Task:
        with self._noted(task.id):
            if task.tree is not None and not task.landed:
                await self.bring_back(task.id)
            return self.tasks.transition(task.id, transitions.restored)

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
                    await self.discard(task_id)
            except (AgentViewError, OSError):
                _log.exception("cannot put away %s", task_id)
            self.tasks.store.drop(facts.ARCHIVING, task_id)

    async def _put_away(self, task_id: str) -> None:
        await self.scheduler.halt(task_id)
        await self.worktrees.apps.stop(task_id)
        await self.worktrees.checkpoints.take(task_id, BY_HAND)
        await self._tear_down(self.tasks.get(task_id))
        async with self.worktrees.git_worker.lock(task_id):
            await self.worktrees.git_worker.run(task_id, removal.remove)
            task = self.tasks.record(task_id, missing=False)
            self.worktrees.shells.mirror_removal.start(self.worktrees.git_worker.worktree(task))
            if not Path(task.worktree).is_relative_to(self.worktrees.allocator.root):  # the user may reuse that place
                self.tasks.record(task_id, worktree=self.worktrees.allocator.folder_for(Path(task.repo), task_id))

    async def _tear_down(self, task: Task) -> None:
        """At most once. Whether it works or not, the worktree goes."""
        worktree = self.worktrees.git_worker.worktree(task)
        if not worktree.intact or worktree.stage == "leaving":
            return
        worktree.reach("leaving")
        try:
            await self.worktrees.setups.tear_down(task)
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
