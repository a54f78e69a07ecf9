"""Settles what a killed supervisor, or a fault such as a full disk, left of a merge or an unmerge."""

from dataclasses import dataclass

from sessions.errors import AgentViewError
from sessions.events import Notice
from sessions.supervisor.board import Board
from sessions.supervisor.faults import describe
from sessions.supervisor.merging.committer import Committer
from sessions.supervisor.merging.lander import Lander
from sessions.supervisor.merging.moves import Moves
from sessions.supervisor.merging.unmerger import Unmerger
from sessions.supervisor.trials import Trials


@dataclass(frozen=True)
class Recovery:
    board: Board
    lander: Lander
    unmerger: Unmerger
    committer: Committer
    moves: Moves
    trials: Trials

    async def settle_all(self) -> None:
        for task_id in {*self.trials.unended, *self.moves.unclosed, *self.committer.uncleared}:
            try:
                await self.settle(task_id)
            except (AgentViewError, OSError) as fault:
                self.board.record(task_id, Notice(text=describe(fault), level="error"))

    async def settle(self, task_id: str) -> None:
        """A target that moved takes the task's state with it. Everything else is undone."""
        task = self.board.get(task_id)
        await self.committer.clear_away(task)
        await self.trials.end(task_id)
        move = await self.moves.settle(task)
        if move and move.unmerge:
            await self.unmerger.reopen(task_id, move)
        elif move:
            if task.state != "merged":
                await self.lander.mark_merged(task_id, move)
            await self.lander.tidy_up(task_id)
        if task.state == "merged":
            self.board.record(task_id, activity=None)
