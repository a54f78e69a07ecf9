"""Takes a merge back. Commits that anyone else may have are never rewritten."""

import asyncio
from dataclasses import dataclass

from sessions.errors import AgentViewError
from sessions.events import Notice
from sessions.lifecycle import transitions
from sessions.store.facts import TargetUpdate
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.merging import messages
from sessions.supervisor.merging.committer import Committer
from sessions.supervisor.merging.target_updates import TargetUpdates
from sessions.supervisor.running.archive import Archive
from sessions.supervisor.worktrees.services import Worktrees
from sessions.task import Landed, Task
from sessions.text import listing
from sessions.workspace.git.repository import is_ancestor
from sessions.workspace.merging.plan import CommitDraft, checkout_git, plan_merge
from sessions.workspace.merging.target import Target, TargetMovedError
from sessions.workspace.merging.threeway import apply_change, tree_of
from sessions.workspace.worktree.worktree import Worktree


@dataclass(frozen=True)
class Unmerger:
    """Whoever calls it holds the task's lock."""

    tasks: TaskRegistry
    worktrees: Worktrees
    archive: Archive
    committer: Committer
    updates: TargetUpdates

    async def unmerge(self, task: Task, landed: Landed) -> None:
        try:
            tip, after, revert = await asyncio.to_thread(_plan, self.worktrees.git_worker.worktree(task), landed)
            if revert:
                async with self.committer.committing(task, landed.into) as commit:
                    after = await commit(task, tip, [revert])
            move = TargetUpdate(into=landed.into, before=tip, after=after, strategy=landed.strategy, unmerge=True)
            await self.updates.make({task.id: move})
        except TargetMovedError:
            raise AgentViewError(f"{landed.into} moved meanwhile. Nothing was changed; try again.") from None
        finally:
            self.tasks.record(task.id, activity=None)
        await self.reopen(task.id, move)

    async def reopen(self, task_id: str, move: TargetUpdate) -> None:
        """Give the task its state and its worktree back. Can be done again after a crash."""
        if self.tasks.get(task_id).landed:
            told = Notice(text=f"Taken back from {move.into}, which is now at {move.after[:10]}.")
            self.tasks.transition(task_id, transitions.unmerged, told)
        try:
            await self.archive.bring_back(task_id)
            await self._step_past_revert(self.tasks.get(task_id), move)
        except AgentViewError:
            self.updates.close(task_id)
            raise
        self.updates.close(task_id)

    async def _step_past_revert(self, task: Task, move: TargetUpdate) -> None:
        """Git never merges a commit twice. If the target keeps the task's commits, make its work anew on top."""
        worktree = self.worktrees.git_worker.worktree(task)
        kept = await asyncio.to_thread(is_ancestor, worktree.repository, f"refs/heads/{task.branch}", move.after)
        if kept and move.before != move.after and task.base != move.after:
            plan = await asyncio.to_thread(plan_merge, worktree, move.before)
            async with self.worktrees.trials.holding(task.id, plan.merged.tree, new_base=move.after):
                self.tasks.record(task.id, base=move.after)
            await self.worktrees.checkpoints.commit_round(task.id)


def _plan(worktree: Worktree, landed: Landed) -> tuple[str, str, CommitDraft | None]:
    """The target's tip, the commit to take it to, and the commit to make on top of that, if one is needed."""
    git, target = checkout_git(worktree), Target.of(worktree, landed.into)
    target.require_idle()
    tip = target.tip()
    if landed.before != landed.after and target.is_private(landed.before, landed.after):
        return tip, landed.before, None
    reverted = apply_change(git, landed.after, landed.before, tip)
    if reverted.conflicts:
        raise AgentViewError(
            f"Later commits on {landed.into} changed the same lines of {listing(reverted.conflicts)}. Take those "
            f"back first, or revert {landed.after[:10]} by hand."
        )
    if reverted.tree == tree_of(git, tip):
        return tip, tip, None
    target.require_room(tip, reverted.tree)
    return tip, tip, CommitDraft(reverted.tree, messages.revert_message(worktree.task, landed.after))
