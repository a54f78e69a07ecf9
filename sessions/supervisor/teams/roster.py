"""How a team stands at one moment. All of it follows from the stored tasks, so a restart loses none of it."""

from typing import NamedTuple

from sessions.agent import inbox, limits
from sessions.lifecycle.transitions import HELD_BY_STOP
from sessions.supervisor.core import dependencies
from sessions.supervisor.core.registry import TaskRegistry
from sessions.task import Part, Task


class Teammate(NamedTuple):
    part: Part
    task: Task

    @property
    def setback(self) -> str | None:
        """What has gone wrong, if it is for the lead to deal with."""
        task = self.task
        if self.part.set_aside:
            return None
        if task.state == "discarded":
            return "The user discarded it."
        if task.state == "failed":
            return f"It failed. {task.error}"
        if task.pending and task.pending.kind == "stalled" and not task.pending.variables:
            return f"It stalled. {task.pending.text}"
        if task.state == "done" and task.held not in (None, HELD_BY_STOP) and not task.merging:
            return f"It finished, but did not land. {task.refusal or task.held}"
        return None

    @property
    def skipped(self) -> str:
        return "; ".join(f"{item.text} ({item.reason})" for item in self.task.goal.items if item.status == "skipped")

    @property
    def news(self) -> str | None:
        """Names its landing or its setback, to compare with `Part.told`."""
        return f"{self.task.state} {self.task.changed_at}" if self.task.landed or self.setback else None

    @property
    def is_untold(self) -> bool:
        return self.news not in (None, self.part.told)

    @property
    def is_live(self) -> bool:
        """Its name means this part."""
        return self.part.set_aside != "given up" and self.task.state != "discarded"

    @property
    def is_open(self) -> bool:
        return self.is_live and not self.task.landed

    @property
    def waits_for_user(self) -> bool:
        task = self.task
        return self.is_open and not (self.setback or task.under_way or (task.merging and not task.pending))


class Roster:
    def __init__(self, tasks: TaskRegistry, lead_id: str) -> None:
        self._tasks, self.lead = tasks, tasks.get(lead_id)
        self.mates = [Teammate(part, tasks.get(part.id)) for part in (self.lead.team.parts if self.lead.team else ())]
        self.named = {mate.part.name: mate for mate in self.mates if mate.is_live}
        self.open = [mate for mate in self.mates if mate.is_open]

    @property
    def moving(self) -> bool:
        return any(self.moves(mate.task) for mate in self.open)

    def moves(self, part: Task) -> bool:
        if part.state != "queued":
            return part.under_way or (part.merging is not None and not part.pending)
        # One that waits for a discarded part is about to fail.
        due = not dependencies.awaited(self._tasks, part) or dependencies.discarded(self._tasks, part)
        return bool(due) and not limits.cost_reached(self.lead)

    @property
    def calls_for_lead(self) -> bool:
        """Whether a lead that waits should wake."""
        if inbox.has_mail(self.lead) or limits.cost_reached(self.lead):
            return True
        if any(mate.setback and mate.is_untold for mate in self.mates):
            return True
        return not (self.moving or any(mate.waits_for_user for mate in self.open))
