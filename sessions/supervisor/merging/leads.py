"""Landing on a lead's branch, which is checked out in the lead's own worktree."""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass

from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.merging import refusals
from sessions.supervisor.worktrees.checkpoints import BY_HAND
from sessions.supervisor.worktrees.services import Worktrees

PARTS_LANDED = "Parts landed"  # the label of a checkpoint


@dataclass(frozen=True)
class LeadsBranch:
    tasks: TaskRegistry
    worktrees: Worktrees
    lead_id: str

    @classmethod
    def named(cls, tasks: TaskRegistry, worktrees: Worktrees, git_dir: str, branch: str) -> "LeadsBranch | None":
        leads = (task for task in tasks.open_tasks(git_dir) if task.team and task.branch == branch)
        return next((cls(tasks, worktrees, lead.id) for lead in leads), None)

    async def make_ready(self) -> None:
        """Commit what the lead has done, so that parts are merged and checked with it, and overwrite none of it."""
        async with self.held():
            if not self.worktrees.git_worker.worktree(self.tasks.get(self.lead_id)).intact:
                await self.worktrees.preparation.build(self.lead_id)
            await self.worktrees.checkpoints.commit_round(self.lead_id, BY_HAND)

    @contextlib.asynccontextmanager
    async def held(self) -> AsyncIterator[None]:
        """Take it before the parts' locks. Raises if the lead is at work, since its files must not change under it."""
        async with self.tasks.lock(self.lead_id):
            self._require_rest()
            yield

    @contextlib.asynccontextmanager
    async def moving(self) -> AsyncIterator[None]:
        """A lead that wakes meanwhile waits for this, and what was known of its old files no longer counts."""
        async with self.worktrees.git_worker.lock(self.lead_id):
            self._require_rest()
            self.tasks.record(self.lead_id, verified=False)
            yield
        self.worktrees.checkpoints.request(self.lead_id, PARTS_LANDED)

    def _require_rest(self) -> None:
        lead = self.tasks.get(self.lead_id)
        refusals.require_no_task_on(lead.branch, [lead])
