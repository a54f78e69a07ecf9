"""Takes a merge back. Commits that anyone else may have are never rewritten."""

import asyncio
from dataclasses import dataclass

from sessions.errors import AgentViewError
from sessions.events import Notice, StateChanged
from sessions.supervisor.archive import Archive
from sessions.supervisor.board import Board
from sessions.supervisor.checkpoints import Checkpoints
from sessions.supervisor.merging import wording
from sessions.supervisor.merging.committer import Committer
from sessions.supervisor.merging.moves import Move, Moves
from sessions.supervisor.trials import Trials
from sessions.supervisor.workbench import Workbench
from sessions.task import Landed, Task
from sessions.text import listing
from sessions.workspace.landing.plan import Draft, checkout_git, plan_merge
from sessions.workspace.landing.target import Target, TargetMovedError
from sessions.workspace.landing.threeway import apply_change, tree_of
from sessions.workspace.repository import is_ancestor
from sessions.workspace.worktree import Worktree


@dataclass(frozen=True)
class Unmerger:
    """Whoever calls it holds the task's lock."""

    board: Board
    bench: Workbench
    checkpoints: Checkpoints
    archive: Archive
    committer: Committer
    moves: Moves
    trials: Trials

    async def unmerge(self, task: Task, landed: Landed) -> None:
        try:
            tip, after, revert = await asyncio.to_thread(_plan, self.bench.worktree(task), landed)
            if revert:
                after = await self.committer.commit(task, landed.into, tip, [revert])
            move = Move(into=landed.into, before=tip, after=after, strategy=landed.strategy, unmerge=True)
            await self.moves.make(task, move)
        except TargetMovedError:
            raise AgentViewError(f"{landed.into} moved meanwhile. Nothing was changed; try again.") from None
        finally:
            self.board.record(task.id, activity=None)
        await self.reopen(task.id, move)

    async def reopen(self, task_id: str, move: Move) -> None:
        """Give the task its state and its worktree back. Can be done again after a crash."""
        if self.board.get(task_id).state == "merged":
            earlier = self.board.store.events_of(task_id, StateChanged, last=2)[0].state
            told = Notice(text=f"Taken back from {move.into}, which is now at {move.after[:10]}.")
            self.board.record(task_id, told, state="done" if earlier == "done" else "stopped", landed=None)
        try:
            await self.archive.bring_back(task_id)
            await self._step_past_revert(self.board.get(task_id), move)
        except AgentViewError:
            self.moves.close(task_id)
            raise
        self.moves.close(task_id)

    async def _step_past_revert(self, task: Task, move: Move) -> None:
        """Git never merges a commit twice. If the target keeps the task's commits, make its work anew on top."""
        worktree = self.bench.worktree(task)
        kept = await asyncio.to_thread(is_ancestor, worktree.repository, f"refs/heads/{task.branch}", move.after)
        if kept and move.before != move.after and task.base != move.after:
            plan = await asyncio.to_thread(plan_merge, worktree, move.before)
            async with self.trials.holding(task.id, plan.merged.tree, new_base=move.after):
                self.board.record(task.id, base=move.after)
            await self.checkpoints.commit_round(task.id)


def _plan(worktree: Worktree, landed: Landed) -> tuple[str, str, Draft | None]:
    """The target's tip, the commit to take it to, and the commit to make on top of that, if one is needed."""
    git, target = checkout_git(worktree), Target(worktree, landed.into)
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
    return tip, tip, Draft(reverted.tree, wording.revert_message(worktree.task, landed.after))
