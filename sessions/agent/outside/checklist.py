"""Keeps the Goal in step with an outside agent's plan, and with what its messages claim."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from acp import schema

from goals import Goal, Item, Status
from goals.goal import MAX_ITEMS
from sessions.events import GoalChanged
from sessions.text import well_formed
from sessions.tools.round_context import RoundContext

HOW_TO_TICK = (
    "Close a checklist item with the tool goal_update. If you lack it, write a line like `Item 2: done` or "
    "`Item 2: skipped, because ...` in your last message."
)

_CLAIM = re.compile(r"^[ \t>*`-]*item (\d{1,9})[*`]*:[ *`]*(done|skipped)\b[ *`,.:–—-]*(.*?)`?$", re.I | re.M)
_STATUS: dict[str, Status] = {"pending": "todo", "in_progress": "doing", "completed": "done"}


class _PlanEntry(NamedTuple):
    text: str
    repeat: int  # how many before it in the plan say the same


class Checklist:
    def __init__(self, job: RoundContext) -> None:
        self._job = job
        self._plan = _plan((item.text, item.status) for item in job.task.goal.items if item.by == "agent")
        self._to_prove: set[int] = set()  # ticked by the agent, but their checks have the last word

    def follow(self, entries: Sequence[schema.PlanEntry]) -> None:
        """Each update is the whole plan. Only what changed in it is applied, so the user's own edits stand."""
        if self._job.task.planning:  # the steps of an approved plan become the checklist
            return
        plan = _plan((well_formed(entry.content), _STATUS[entry.status]) for entry in entries if _key(entry.content))
        goal = self._job.task.goal
        dropped = {_key(entry.text) for entry in self._plan} - {_key(entry.text) for entry in plan}
        for item in goal.open_items:
            if item.by == "agent" and not (item.check or self._follows_a_part(item)) and _key(item.text) in dropped:
                goal = goal.remove(item.id)
        for entry, status in plan.items():
            if self._plan.get(entry) != status:
                goal = self._follow_entry(goal, entry, status)
        self._plan = plan
        self._save(goal)

    async def settle(self, messages: Sequence[str]) -> list[str]:
        """At the end of a turn, apply its claims and run the items' checks. Returns the failures, for the agent."""
        for number, verdict, reason in _CLAIM.findall("" if self._job.task.planning else "\n".join(messages)):
            if not (item := self._open_item(int(number))):
                continue
            if verdict.lower() == "done":
                self._save(self._mark(self._job.task.goal, item, "done"))
            elif reason.strip():
                self._save(self._job.task.goal.mark(item.id, "skipped", reason=reason))
        return [failure for item_id in sorted(self._to_prove) if (failure := await self._prove(item_id))]

    def _follow_entry(self, goal: Goal, entry: _PlanEntry, status: Status) -> Goal:
        key = _key(entry.text)
        alike = [item for item in goal.items if key in (_key(item.text), _key(item.full_text))]
        if not alike and len(goal.items) < MAX_ITEMS:
            goal = goal.add(entry.text, by="agent")
            alike = [goal.items[-1]]
        for item in _meant(entry, alike):
            reopens = item.by == "agent" and item.status == "done" and not item.checked
            if (item.open or reopens) and not self._follows_a_part(item):
                goal = self._mark(goal, item, status)
        return goal

    def _follows_a_part(self, item: Item) -> bool:
        """To a model, work that it has handed out is completed. After the landing, an item's check is left to it."""
        team = self._job.task.team
        stages = {part.stage for part in team.parts if part.item == item.id} if team else set()
        return "open" in stages or (bool(stages) and not item.check)

    def _mark(self, goal: Goal, item: Item, status: Status) -> Goal:
        if status == "done" and item.check:
            self._to_prove.add(item.id)
            return goal.mark(item.id, "doing")
        self._to_prove.discard(item.id)
        return goal.mark(item.id, status)

    async def _prove(self, item_id: int) -> str | None:
        if not (item := self._open_item(item_id)) or not item.check:
            return None
        ran = await self._job.check_item(item.check)
        if not ran.passed:
            return f"Item {item_id} stays open, because its check failed.\n$ {ran.command}\n{ran.text}"
        if (now := self._open_item(item_id)) and now.check == item.check:
            self._to_prove.discard(item_id)
            self._save(self._job.task.goal.mark(item_id, "done", checked=True))
        return None

    def _open_item(self, item_id: int) -> Item | None:
        return next((item for item in self._job.task.goal.open_items if item.id == item_id), None)

    def _save(self, goal: Goal) -> None:
        if goal != self._job.task.goal:
            self._job.record(GoalChanged(goal=goal, by="agent"), goal=goal)


def _plan(entries: Iterable[tuple[str, Status]]) -> dict[_PlanEntry, Status]:
    plan, seen = {}, Counter[str]()
    for text, status in entries:
        plan[_PlanEntry(text, seen[_key(text)])] = status
        seen[_key(text)] += 1
    return plan


def _meant(entry: _PlanEntry, alike: list[Item]) -> list[Item]:
    """The same step under two headings is two pieces of work. An entry means one: by its number, or else its turn."""
    if len({(item.group, item.text) for item in alike}) < 2:
        return alike
    numbered = [item for item in alike if re.match(rf"(item |#)?{item.id}[.):] ", entry.text, re.I)]
    return numbered or alike[entry.repeat :][:1]


def _key(text: str) -> str:
    """An item's text, less what a model changes when it copies it: its number, case, spacing and full stop."""
    line = " ".join(text.casefold().split())
    return re.sub(r"^((item |#)?\d+[.):] (\[.\] )?)+| \(check: .*\)$", "", line).rstrip(".")
