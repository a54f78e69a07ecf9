"""Lands one task: merge, check, commit, and only then move the target."""

import asyncio
from dataclasses import dataclass
from functools import partial

from sessions import lifecycle
from sessions.errors import AgentViewError
from sessions.events import Notice
from sessions.lifecycle import transitions
from sessions.reports import MergePreview
from sessions.store import facts
from sessions.store.facts import TargetUpdate
from sessions.supervisor.core.faults import describe
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.merging import messages, wording
from sessions.supervisor.merging.committer import Committer
from sessions.supervisor.merging.refusals import require_clear_way, require_resolved, target_of
from sessions.supervisor.merging.target_updates import TargetUpdates
from sessions.supervisor.running.archive import Archive
from sessions.supervisor.worktrees.checkpoints import BY_HAND
from sessions.supervisor.worktrees.services import Worktrees
from sessions.supervisor.worktrees.setups import SetupError
from sessions.task import Landed, MergeOrder, Task
from sessions.text import well_formed
from sessions.workspace.git.diffs import changes
from sessions.workspace.merging.plan import CommitDraft, Plan, keeping_history, plan_merge
from sessions.workspace.merging.target import Target, TargetMovedError
from sessions.workspace.merging.threeway import tree_of

MAX_TRIES = 5  # while the target keeps moving


@dataclass(frozen=True)
class Merger:
    """Whoever calls it holds the task's lock, `preview` aside."""

    tasks: TaskRegistry
    worktrees: Worktrees
    archive: Archive
    committer: Committer
    updates: TargetUpdates

    async def preview(self, task: Task, into: str | None) -> MergePreview:
        message, branch, plan, obstacle = messages.commit_message(task), into or task.target, None, None
        try:
            lifecycle.require(task, "land", "It")
            task = await self.worktrees.checkpoints.refresh(task)
            plan = await self._plan(task, target_of(task, into))
            await self._require_clear_way(task, target_of(task, into), plan)
        except AgentViewError as refusal:
            obstacle = describe(refusal)
        if plan is None:
            return MergePreview(into=branch, message=message, obstacle=obstacle)
        git, tree = self.worktrees.git_worker.worktree(task).repository, plan.merged.tree
        return MergePreview(
            into=branch,
            message=message,
            files=await asyncio.to_thread(changes, git, plan.tip_tree, tree),
            conflicts=tuple(map(well_formed, plan.merged.conflicts)),
            will_check=not plan.empty and _unproven(task, tree),
            obstacle=obstacle,
        )

    async def land(self, task_id: str, order: MergeOrder) -> None:
        """Raises if the task is refused. The target and its checkout are then as they were."""
        lifecycle.require(self.tasks.get(task_id), "land", "It")
        task = await self.worktrees.checkpoints.take(task_id, BY_HAND)
        if task.missing or task.check:  # a worktree that was put away has lost what its set-up installed
            await self.worktrees.preparation.prepare(task_id, accepted=True)
            task = await self.worktrees.checkpoints.take(task_id, BY_HAND)
        taken_again = False
        for _ in range(MAX_TRIES):
            self.tasks.record(task_id, activity="Merging")
            move = await self._prepare(task, order)
            planned, task = task.tree, await self.worktrees.checkpoints.take(task_id, "Changed during the merge")
            if task.tree != planned and not taken_again:  # a check that writes files would do so every time
                taken_again = True
                continue
            try:
                await self.updates.make(task, move)
            except TargetMovedError:
                self.tasks.record(task_id, Notice(text=f"{order.into} moved meanwhile, so the merge starts again."))
                continue
            if task.tree != planned:
                kept = "Files changed during the merge. Those changes did not land; the last checkpoint has them."
                self.tasks.record(task_id, Notice(text=kept, level="warning"))
            await self.mark_merged(task_id, move)
            return await self.tidy_up(task_id, announce=move.before != move.after)
        raise AgentViewError(f"{order.into} moved each of the {MAX_TRIES} times. Merge again when it is quiet.")

    async def mark_merged(self, task_id: str, move: TargetUpdate) -> None:
        await self.archive.scheduler.halt(task_id)
        self.tasks.store.drop(facts.RESOLVING, task_id)
        told = f"Merged into {move.into} as {move.after[:10]}."
        notice = Notice(text=f"{move.into} already had all of its work." if move.before == move.after else told)
        landed = Landed(into=move.into, before=move.before, after=move.after, strategy=move.strategy)
        self.tasks.transition(task_id, partial(transitions.merged, landed=landed), notice)

    async def tidy_up(self, task_id: str, *, announce: bool = False) -> None:
        """The task has landed, whatever goes wrong here."""
        task = self.tasks.get(task_id)
        try:
            await self.archive.put_away(task_id)
            if announce and task.landed:
                await self.committer.announce(task, task.landed.into)
        except (AgentViewError, OSError) as fault:
            problem = f"It is merged, but was not tidied away; `agent-view clean` can do that later. {describe(fault)}"
            self.tasks.record(task_id, Notice(text=problem, level="warning"))
        self.updates.close(task_id)
        self.tasks.record(task_id, activity=None)

    async def _prepare(self, task: Task, order: MergeOrder) -> TargetUpdate:
        """Everything short of moving the target."""
        worktree, into = self.worktrees.git_worker.worktree(task), order.into
        plan = await self._plan(task, into)
        await self._require_clear_way(task, into, plan)
        if plan.empty:
            return TargetUpdate(into=into, before=plan.tip, after=plan.tip, strategy=order.strategy)
        if plan.base != task.base:  # a merge was made by hand in the worktree, or aborted there
            self.tasks.record(task.id, base=plan.base)
            await self.worktrees.checkpoints.take(task.id, BY_HAND)
        await asyncio.to_thread(require_resolved, worktree, into, plan)
        try:
            after = await self._proven_commit(task, order, plan)
        except AgentViewError:  # the refusal lapses when the target moves, which is no sign that it would now pass
            self.tasks.record(task.id, failed_at_merge=True)
            raise
        self.tasks.record(task.id, failed_at_merge=False)
        return TargetUpdate(into=into, before=plan.tip, after=after, strategy=order.strategy)

    async def _proven_commit(self, task: Task, order: MergeOrder, plan: Plan) -> str:
        await self._prove(task, order.into, plan, plan.merged.tree)
        after = await self.committer.commit(task, order.into, plan.tip, await self._drafts(task, order, plan))
        if (
            tree := await asyncio.to_thread(tree_of, self.worktrees.git_worker.worktree(task).repository, after)
        ) != plan.merged.tree:
            self.tasks.record(task.id, Notice(text="A hook changed the files that are to land."))
            await self._prove(task, order.into, plan, tree)
        return after

    async def _drafts(self, task: Task, order: MergeOrder, plan: Plan) -> list[CommitDraft]:
        squash = CommitDraft(plan.merged.tree, order.message or messages.commit_message(task))
        if order.strategy == "squash":
            return [squash]
        await self.worktrees.checkpoints.commit_round(task.id)
        drafts = await asyncio.to_thread(keeping_history, self.worktrees.git_worker.worktree(task), plan, order, squash)
        if not drafts:
            told = f"Its commits do not fit onto {order.into} as they are, so its work lands as one."
            self.tasks.record(task.id, Notice(text=told))
        return drafts or [squash]

    async def _plan(self, task: Task, into: str) -> Plan:
        worktree = self.worktrees.git_worker.worktree(task)
        return await asyncio.to_thread(lambda: plan_merge(worktree, Target(worktree, into).tip()))

    async def _require_clear_way(self, task: Task, into: str, plan: Plan) -> None:
        if obstacle := await self.archive.obstacle(task.id):
            raise AgentViewError(obstacle)
        if any(other.branch == into and other.active for other in self.tasks.open_tasks(task.git_dir)):
            raise AgentViewError(f"Another task is at work on {into}. Wait for it to finish, or stop it first.")
        await asyncio.to_thread(require_clear_way, self.worktrees.git_worker.worktree(task), into, plan)

    async def _prove(self, task: Task, into: str, plan: Plan, tree: str) -> None:
        """Have the check pass on exactly this tree."""
        if not task.check or not _unproven(self.tasks.get(task.id), tree):
            return
        self.tasks.record(task.id, activity="Checking the merged tree")
        async with self.worktrees.trials.holding(task.id, tree):
            try:
                await self.worktrees.setups.refresh(task.id, accepted=True)
            except SetupError as error:
                raise wording.failed_setup(into, error.ran) from None
            ran = await self.worktrees.proof.run(task.id, "merge", tree)
        await self.worktrees.checkpoints.take(task.id, "After the check")
        await self.worktrees.proof.conclude(task.id, ran)
        if not ran.passed:
            raise wording.failed_check(task, into, plan, ran)
        if astray := await self.worktrees.proof.doubts.names_checkout(task):
            raise AgentViewError(f"{astray} Change it with `agent-view check {task.id} COMMAND`, then merge again.")


def _unproven(task: Task, tree: str) -> bool:
    return bool(task.check) and not (task.verified and task.tree == tree)
