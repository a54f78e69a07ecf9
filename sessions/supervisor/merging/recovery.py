"""Settles what a killed supervisor, or a fault such as a full disk, left of a merge or an unmerge."""

from dataclasses import dataclass

from sessions.errors import AgentViewError
from sessions.events import Notice
from sessions.supervisor.core.faults import describe
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.merging.merger import Merger
from sessions.supervisor.merging.unmerger import Unmerger
from sessions.supervisor.worktrees.trial_checkouts import TrialCheckouts


@dataclass(frozen=True)
class Recovery:
    tasks: TaskRegistry
    merger: Merger
    unmerger: Unmerger
    trials: TrialCheckouts

    async def settle_all(self) -> None:
        for task_id in {*self.trials.unended, *self.merger.updates.unclosed, *self.merger.committer.uncleared}:
            try:
                await self.settle(task_id)
            except (AgentViewError, OSError) as fault:
                self.tasks.record(task_id, Notice(text=describe(fault), level="error"))

    async def settle(self, task_id: str) -> None:
        """A target that moved takes the task's state with it. Everything else is undone."""
        task = self.tasks.get(task_id)
        await self.merger.committer.clear_away(task)
        await self.trials.end(task_id)
        move = await self.merger.updates.settle(task)
        if move and move.unmerge:
            await self.unmerger.reopen(task_id, move)
        elif move:
            if not task.landed:
                await self.merger.mark_merged(task_id, move)
            await self.merger.tidy_up(task_id)
        if task.state == "merged":
            self.tasks.record(task_id, activity=None)
