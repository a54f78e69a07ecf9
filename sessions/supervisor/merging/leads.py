"""Landing on a lead's branch, which is checked out in the lead's own worktree."""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass

from sessions.errors import AgentViewError
from sessions.events import GoalChanged, Notice
from sessions.lifecycle import transitions
from sessions.supervisor.core.faults import describe
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.merging import refusals
from sessions.supervisor.worktrees.checkpoints import BY_HAND
from sessions.supervisor.worktrees.services import Worktrees
from sessions.workspace.git.trees import differences
from sessions.workspace.worktree import building, moves, submodules
from sessions.workspace.worktree.worktree import Worktree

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
            if not self._worktree.intact:
                await self.worktrees.preparation.build(self.lead_id)
            elif not moves.is_in_place(self._worktree):
                await self.worktrees.git_worker.run(self.lead_id, building.rejoin_branch)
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
            if not moves.is_in_place(self._worktree):
                await self.worktrees.git_worker.run(self.lead_id, _require_on_branch)
            self._require_rest()
            self.tasks.record(self.lead_id, verified=False)
            yield
        self.worktrees.checkpoints.request(self.lead_id, PARTS_LANDED)

    async def follow_submodules(self, before: str, after: str) -> None:
        """A move leaves them as they were, and the lead's next snapshot would take that for its own change."""

        def follow(worktree: Worktree) -> None:
            if any(change.submodule for change in differences(worktree.repository, before, after)):
                submodules.follow(worktree)

        try:
            if (self._worktree.path / ".gitmodules").exists():
                await self.worktrees.git_worker.run(self.lead_id, follow)
        except AgentViewError as fault:
            goal = self.tasks.get(self.lead_id).goal.add(f"Check out the submodules as {after[:10]} has them")
            told = (Notice(text=describe(fault), level="error"), GoalChanged(goal=goal, by="agent"))
            self.tasks.transition(self.lead_id, transitions.goal_edited, *told, goal=goal)

    @property
    def _worktree(self) -> Worktree:
        return self.worktrees.git_worker.worktree(self.tasks.get(self.lead_id))

    def _require_rest(self) -> None:
        lead = self.tasks.get(self.lead_id)
        refusals.require_no_task_on(lead.branch, [lead])


def _require_on_branch(worktree: Worktree) -> None:
    """Or the branch would move without the lead's files, and its next commit would undo what had landed."""
    if worktree.git.attempt("symbolic-ref", "--quiet", "HEAD").out.strip() != worktree.branch_ref:
        raise AgentViewError(f"{worktree.path} has left its branch. Run `git switch {worktree.task.branch}` there.")
