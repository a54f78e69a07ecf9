"""The supervisor's side of a round's `TeamContext`."""

import contextlib
from collections.abc import Awaitable, Callable, Iterator, Sequence

from goals import GoalError
from sessions.agent import limits
from sessions.errors import AgentViewError
from sessions.supervisor.core.services import Core
from sessions.supervisor.teams import post, report
from sessions.supervisor.teams.budget import Budgets
from sessions.supervisor.teams.delegation import Delegation
from sessions.supervisor.teams.keeper import tend
from sessions.supervisor.teams.roster import Roster
from sessions.supervisor.worktrees.services import Worktrees
from sessions.text import listing
from sessions.tools.assignments import MAX_PARTS, Assignment, SplitError
from sessions.tools.tool import ToolError

Pause = Callable[[], Awaitable[None]]


class Teamwork:
    def __init__(
        self, core: Core, worktrees: Worktrees, budgets: Budgets, task_id: str, sleep: Pause, within_limits: Pause
    ) -> None:
        self._tasks, self._worktrees, self._budgets, self._id = core.tasks, worktrees, budgets, task_id
        self._delegation = Delegation(core, worktrees, task_id)
        self._sleep, self._within_limits = sleep, within_limits
        self._told_to_wait = False

    def new_among(self, assignments: Sequence[Assignment]) -> list[Assignment]:
        with _refusing_whole():
            return self._delegation.new_among(assignments)

    async def delegate(self, assignments: Sequence[Assignment], call_id: str, plan: str | None) -> str:
        with _refusing_whole():
            names = await self._delegation.start(assignments, call_id, plan)
        started = f"Started {listing(names, MAX_PARTS)}." if names else "Those have already been started."
        return f"{started} Parts land only while you wait, so call wait_for_tasks as soon as you can."

    def send(self, to: str, text: str, call_id: str) -> str:
        return post.send(self._tasks, self._tasks.get(self._id), to, text, call_id)

    async def wait(self) -> str:
        checkpoints, slept = self._worktrees.checkpoints, False
        await self._commit()
        while (roster := self._tidied()).open and (not roster.calls_for_lead or limits.cost_reached(roster.lead)):
            await (self._within_limits() if limits.cost_reached(roster.lead) else self._sleep())
            slept = True
        if slept:
            await checkpoints.take(self._id, "After waiting")  # which also lets a landing that is under way end
            await self._worktrees.preparation.resume(self._id)
        return report.tell(self._tasks, tend(self._tasks, self._id))

    def is_worth_waiting(self) -> bool:
        roster = tend(self._tasks, self._id)
        return not roster.calls_for_lead or any(mate.is_untold for mate in roster.mates)

    def leads_share(self) -> float:
        return self._budgets.provide_for_lead(tend(self._tasks, self._id))

    async def objection(self) -> str | None:
        """Why a lead cannot finish yet. One that insists is made to wait, rather than to spend more on asking."""
        await self._commit()
        roster = self._tidied()
        if not (roster.open or any(mate.setback and mate.is_untold for mate in roster.mates)):
            return None
        if not (roster.calls_for_lead or self._told_to_wait):
            self._told_to_wait = True
            names = listing([mate.part.name for mate in roster.open])
            return f"These parts have not landed: {names}. Call wait_for_tasks."
        return await self.wait()

    async def _commit(self) -> None:
        """For the parts that have yet to start. To give one up lets those after it start, so this comes first."""
        if self._tasks.get(self._id).open_parts:
            await self._worktrees.checkpoints.commit_round(self._id, "Before waiting")

    def _tidied(self) -> Roster:
        self._delegation.give_up_closed()
        return tend(self._tasks, self._id)


@contextlib.contextmanager
def _refusing_whole() -> Iterator[None]:
    try:
        yield
    except (SplitError, GoalError, AgentViewError) as error:
        raise ToolError(f"No part was started. {error}") from None
