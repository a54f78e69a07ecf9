"""Shares a lead's limit on cost among its parts.

An outside agent tells its cost late, and is held only by the budget that it starts with. If each had all that is left,
ten of them could spend it ten times. So each takes a share, and comes back for another.
"""

from msgspec.structs import replace

from sessions.lifecycle.transitions import IN_A_ROUND
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.teams.roster import Roster
from sessions.task import Task

_LEAST_SHARE = 0.01  # of the limit; less would start an agent again at every step


class Budgets:
    def __init__(self, tasks: TaskRegistry) -> None:
        self._tasks = tasks
        self._shares: dict[str, float] = {}  # by task: the cost at which its share is used up

    def provide(self, roster: Roster, part: Task, at_once: int) -> None:
        """Give the part a share, unless it has some of one left."""
        lead, spent = roster.lead, part.usage.cost or 0
        if self._unspent(part):
            return
        promised = self._promised(roster)
        takers = max(min(len(roster.open), at_once) - len(promised), 1)
        may_spend = lead.state in IN_A_ROUND and not lead.waits_for_parts
        leads = max(self._shares.get(lead.id, 0) - (lead.usage.cost or 0), 0) if may_spend else 0
        share = _share(lead, sum(promised) + leads, takers)
        self._shares[part.id] = spent + share
        self._tasks.record(part.id, ceiling=replace(part.ceiling, cost=spent + share))

    def provide_for_lead(self, roster: Roster) -> float:
        """Half, since it may start parts before it has told what it spent. It gives the rest back when it waits."""
        lead = roster.lead
        share = _share(lead, sum(self._promised(roster)), takers=2)
        self._shares[lead.id] = (lead.usage.cost or 0) + share
        return share

    def _promised(self, roster: Roster) -> list[float]:
        return [left for _, part in roster.open if part.state in IN_A_ROUND and (left := self._unspent(part))]

    def _unspent(self, part: Task) -> float:
        """A `continue` gives it a ceiling that is no share."""
        is_share = self._shares.get(part.id) == part.ceiling.cost
        return max(part.ceiling.cost - (part.usage.cost or 0), 0) if is_share else 0


def _share(lead: Task, promised: float, takers: int) -> float:
    left = lead.ceiling.cost - (lead.spent.cost or 0)
    return max((left - promised) / takers, min(lead.limits.cost * _LEAST_SHARE, left))
