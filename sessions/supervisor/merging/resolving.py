"""Hands a refused merge back to the task's agent."""

import asyncio
from dataclasses import dataclass

from sessions.events import Notice, UserMessage
from sessions.store import facts
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.merging import wording
from sessions.supervisor.running.scheduler import Scheduler
from sessions.supervisor.worktrees.services import Worktrees
from sessions.workspace.merging.plan import plan_merge


@dataclass(frozen=True)
class Resolver:
    """Whoever calls it holds the task's lock."""

    tasks: TaskRegistry
    worktrees: Worktrees
    scheduler: Scheduler

    async def hand_back(self, task_id: str, into: str, refusal: wording.ResolvableRefusal) -> None:
        """Merge the target into the task's worktree, conflicts and all, and set its agent to work there."""
        await self.scheduler.halt(task_id)
        await self.worktrees.checkpoints.commit_round(task_id)
        task = self.tasks.get(task_id)
        plan = await asyncio.to_thread(plan_merge, self.worktrees.git_worker.worktree(task), refusal.tip)
        self.tasks.store.put(facts.RESOLVING, task_id, True)
        async with self.worktrees.trials.holding(task_id, plan.merged.tree, new_base=plan.tip):
            told = Notice(text=f"Handed back to the agent, with {into} merged in. It lands when the agent finishes.")
            self.scheduler.start_round(task_id, told, UserMessage(text=refusal.brief, source="reminder"), base=plan.tip)
        self.worktrees.checkpoints.request(task_id, f"Merged {into} in")
