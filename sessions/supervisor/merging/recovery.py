"""Settles what a killed supervisor, or a fault such as a full disk, left of a merge or an unmerge."""

from dataclasses import dataclass

from sessions.errors import AgentViewError
from sessions.events import Notice
from sessions.store import facts
from sessions.supervisor.core.faults import describe
from sessions.supervisor.merging.merger import Merger
from sessions.supervisor.merging.unmerger import Unmerger


@dataclass(frozen=True)
class Recovery:
    merger: Merger
    unmerger: Unmerger

    def is_unsettled(self, task_id: str) -> bool:
        store = self.merger.tasks.store
        return bool(store.get(facts.TARGET_UPDATE, task_id) or store.get(facts.TRIAL_CHECKOUT, task_id))

    async def settle_all(self) -> None:
        merger = self.merger
        for task_id in {*merger.worktrees.trials.unended, *merger.updates.unclosed, *merger.committer.uncleared}:
            try:
                await self.settle(task_id)
            except (AgentViewError, OSError) as fault:
                merger.tasks.record(task_id, Notice(text=describe(fault), level="error"))
        merger.tidier.recover()

    async def settle(self, task_id: str) -> None:
        """A target that moved takes the task's state with it. Everything else is undone."""
        merger = self.merger
        task = merger.tasks.get(task_id)
        await merger.committer.clear_away(task)
        await merger.worktrees.trials.end(task_id)
        move = await merger.updates.settle(task)
        if move and move.unmerge:
            await self.unmerger.reopen(task_id, move)
        elif move:
            await merger.mark_merged(task_id, move)
        if task.state == "merged":
            merger.tasks.record(task_id, activity=None)
