"""Brings all that is known against a task's landing up to date, at the moments when someone is about to read it."""

import asyncio
import contextlib
from dataclasses import dataclass

from sessions.errors import AgentViewError
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.merging.forecast import ForecastWatcher
from sessions.supervisor.worktrees.services import Worktrees
from sessions.task import Task
from sessions.text import listing, well_formed
from sessions.workspace.merging.markers import marked_files
from sessions.workspace.merging.whole import require_whole_branch
from sessions.workspace.worktree import removal
from sessions.workspace.worktree.worktree import Worktree


@dataclass(frozen=True)
class Standing:
    tasks: TaskRegistry
    worktrees: Worktrees
    forecast: ForecastWatcher

    async def refresh(self, task: Task) -> Task:
        """Notice what was done by hand. It never fails, and never waits behind a merge or a check."""
        if self.tasks.lock(task.id).locked():
            return task
        task = await self.worktrees.checkpoints.refresh(task)
        if task.state == "done" and not task.merging:
            await self.settle(task.id)
        return self.tasks.get(task.id)

    async def settle(self, task_id: str) -> None:
        with contextlib.suppress(AgentViewError, OSError):
            await self.forecast.look_now(task_id)
            task = self.tasks.get(task_id)
            self.tasks.record(
                task_id, obstacle=await asyncio.to_thread(_obstacle, self.worktrees.git_worker.worktree(task))
            )
            if task.left_out:
                await self.worktrees.proof.look(task_id)


def _obstacle(worktree: Worktree) -> str | None:
    task = worktree.task
    if not worktree.intact or not task.tree:
        return None
    try:
        require_whole_branch(worktree)
    except AgentViewError as error:
        return str(error)
    if task.diff.files and (marked := marked_files(worktree.git, task.base, task.tree)):
        return well_formed(f"Conflict markers remain in {listing(marked)}. Have its agent resolve them.")
    return removal.obstacle(worktree, merging=True)
