"""What a merge would come to. It changes nothing."""

import asyncio
from dataclasses import dataclass

from sessions import lifecycle
from sessions.errors import AgentViewError
from sessions.reports import FileChange, MergePreview
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.supervisor.core.faults import describe
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.merging import messages, refusals
from sessions.supervisor.worktrees.services import Worktrees
from sessions.text import well_formed
from sessions.workspace.git.diffs import changes
from sessions.workspace.merging.plan import Plan, plan_merge
from sessions.workspace.merging.target import Target
from sessions.workspace.worktree.worktree import Worktree


@dataclass(frozen=True)
class MergePreviews:
    tasks: TaskRegistry
    worktrees: Worktrees

    @calls.PreviewMerge.handler
    async def preview_merge(self, call: calls.PreviewMerge, caller: Caller) -> MergePreview:
        task = self.tasks.find(call.task)
        message, branch, plan, obstacle = messages.commit_message(task), call.into or task.target, None, None
        try:
            lifecycle.require(task, "land", "It")
            task = await self.worktrees.checkpoints.refresh(task)
            worktree, into = self.worktrees.git_worker.worktree(task), refusals.target_of(task, call.into)
            plan = await asyncio.to_thread(lambda: plan_merge(worktree, Target.of(worktree, into).tip()))
            refusals.require_no_task_on(into, self.tasks.open_tasks(task.git_dir))
            await asyncio.to_thread(_require_clear_way, worktree, into, plan)
        except AgentViewError as refusal:
            obstacle = describe(refusal)
        if plan is None:
            return MergePreview(into=branch, message=message, obstacle=obstacle, tree=task.tree)
        return MergePreview(
            into=branch,
            message=message,
            files=await asyncio.to_thread(_gains, worktree, plan),
            conflicts=tuple(map(well_formed, plan.merged.conflicts)),
            will_check=bool(task.check) and not plan.empty and not (task.verified and task.tree == plan.merged.tree),
            obstacle=obstacle,
            tree=task.tree,
        )


def _require_clear_way(worktree: Worktree, into: str, plan: Plan) -> None:
    refusals.require_whole(worktree)
    refusals.require_changes(worktree.task, plan)
    target = Target.of(worktree, into)
    target.require_idle()
    if not plan.merged.conflicts:
        target.require_room(plan.tip, plan.merged.tree)


def _gains(worktree: Worktree, plan: Plan) -> tuple[FileChange, ...]:
    """What a conflict comes to is not known until it is resolved, so the task's own changes stand for it."""
    if plan.merged.conflicts:
        return changes(worktree.repository, plan.base, worktree.task.tree or plan.base)
    return changes(worktree.repository, plan.tip_tree, plan.merged.tree)
