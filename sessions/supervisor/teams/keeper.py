"""Keeps each lead true to its parts: their stages and cost, its items, and whether it should wake."""

import asyncio
import sqlite3
from typing import Literal

from msgspec.structs import replace

from goals import Goal
from sessions.events import GoalChanged, TaskChanged, Update
from sessions.lifecycle import transitions
from sessions.supervisor.core.faults import FULL_DISK_RETRY_SECONDS
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.teams.roster import Roster, Teammate
from sessions.task import Task, Team, Usage


class TeamKeeper:
    def __init__(self, tasks: TaskRegistry) -> None:
        self._tasks = tasks
        self._due: set[str] = set()

    def start(self) -> None:
        self._tasks.listen(self._notice)
        for task in self._tasks.open_tasks():
            if task.team:
                self._tend_when_due(task.id)

    def _notice(self, task: Task, update: Update) -> None:
        lead_id = task.id if task.team else task.parent
        if isinstance(update, TaskChanged) and lead_id and lead_id not in self._due:
            self._due.add(lead_id)
            asyncio.get_running_loop().call_soon(self._tend_when_due, lead_id)

    def _tend_when_due(self, lead_id: str) -> None:
        self._due.discard(lead_id)
        try:
            tend(self._tasks, lead_id)
        except sqlite3.OperationalError:
            self._due.add(lead_id)
            asyncio.get_running_loop().call_later(FULL_DISK_RETRY_SECONDS, self._tend_when_due, lead_id)


def tend(tasks: TaskRegistry, lead_id: str) -> Roster:
    """Bring the lead up to date. Returns the team as it then stands."""
    roster = Roster(tasks, lead_id)
    if not (lead := roster.lead).team:
        return roster
    goal, usage = lead.goal, sum((mate.task.usage for mate in roster.mates), Usage())
    for mate in roster.mates:
        if mate.task.landed and mate.part.stage != "landed":
            goal = _with_landed(goal, mate)
        elif mate.is_open and mate.task.target != lead.branch:  # the user renamed it
            tasks.record(mate.task.id, target=lead.branch)
    parts = tuple(replace(mate.part, stage=_stage(mate)) for mate in roster.mates)
    roster.lead = replace(lead, team=Team(parts=parts, usage=usage))
    team = Team(parts=parts, usage=usage, moving=roster.moving)
    told = [GoalChanged(goal=goal, by="agent")] if goal != lead.goal else []
    if lead.waits_for_parts and roster.calls_for_lead:  # at once, so that it is never seen as idle in between
        tasks.transition(lead_id, transitions.resumed, *told, team=team, goal=goal)
    elif told or team != lead.team:
        tasks.record(lead_id, *told, team=team, goal=goal)
    else:
        roster.lead = lead
        return roster
    return Roster(tasks, lead_id)


def _stage(mate: Teammate) -> Literal["open", "landed", "discarded"]:
    if mate.task.landed:
        return "landed"
    return "open" if mate.is_live or mate.part.set_aside == "with its lead" else "discarded"


def _with_landed(goal: Goal, mate: Teammate) -> Goal:
    """What a part left undone must not read as done. An item with a check of its own is the lead's to tick."""
    item = next((item for item in goal.items if item.id == mate.part.item), None)
    if item and mate.skipped:
        return goal.mark(item.id, "skipped", reason=f"{mate.part.name} landed, but skipped: {mate.skipped}")
    return goal.mark(item.id, "done") if item and not item.check else goal
