"""Shares a lead's limit on cost among its parts.

An outside agent tells its cost late, and is held only by the budget that it starts with. If each had all that is left,
ten of them could spend it ten times. So each takes a share, and comes back for another.
"""

from msgspec.structs import replace

from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.teams.roster import Roster
from sessions.task import Task

_LEAST_SHARE = 0.01  # of the limit; less would start an agent again at every step


class Budgets:
    def __init__(self, tasks: TaskRegistry) -> None:
        self._tasks = tasks
        self._shares: dict[str, float] = {}  # by part: the cost at which its share is used up

    def provide(self, roster: Roster, part: Task, at_once: int) -> None:
        """Give the part a share, unless it has some of one left."""
        lead, spent = roster.lead, part.usage.cost or 0
        if self._unspent(part):
            return
        promised = [left for mate in roster.open if mate.task.state == "running" and (left := self._unspent(mate.task))]
        left = lead.ceiling.cost - (lead.spent.cost or 0)
        takers = max(min(len(roster.open), at_once) - len(promised), 1)
        share = max((left - sum(promised)) / takers, min(lead.limits.cost * _LEAST_SHARE, left))
        self._shares[part.id] = spent + share
        self._tasks.record(part.id, ceiling=replace(part.ceiling, cost=spent + share))

    def _unspent(self, part: Task) -> float:
        """A `continue` gives it a ceiling that is no share."""
        is_share = self._shares.get(part.id) == part.ceiling.cost
        return max(part.ceiling.cost - (part.usage.cost or 0), 0) if is_share else 0
