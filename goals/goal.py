"""The Goal and the changes that can be made to it. Every change returns a new Goal."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

Status = Literal["todo", "doing", "done", "skipped"]
Author = Literal["user", "agent"]

MAX_ITEMS = 500


class GoalError(ValueError):
    """A change that cannot be made. The message says why."""


@dataclass(frozen=True)
class Item:
    id: int
    text: str
    status: Status = "todo"
    by: Author = "user"
    reason: str | None = None  # why it was skipped
    check: str | None = None  # a command that must pass before the agent may tick it
    checked: bool = False  # that command passed when the item was ticked
    group: str = ""  # the headings that it stood under, from the outermost in
    moved_to: str | None = None  # the task that it was split off as; it counts as skipped here

    @property
    def full_text(self) -> str:
        """For a list that has no headings."""
        return f"{self.group}: {self.text}" if self.group else self.text

    @property
    def open(self) -> bool:
        return self.status in ("todo", "doing")


@dataclass(frozen=True)
class Goal:
    objective: str
    items: tuple[Item, ...] = ()
    notes: str = ""
    next_id: int = 1

    @property
    def open_items(self) -> tuple[Item, ...]:
        """A task may finish only when there are none."""
        return tuple(item for item in self.items if item.open)

    @property
    def progress(self) -> tuple[int, int]:
        """How many items are closed, and how many there are."""
        return len(self.items) - len(self.open_items), len(self.items)

    def item(self, item_id: int) -> Item:
        for item in self.items:
            if item.id == item_id:
                return item
        known = ", ".join(str(item.id) for item in self.items)
        hint = f"The items are {known}." if known else "The checklist is empty; add an item first."
        raise GoalError(f"There is no item {item_id}. {hint}")

    def add(self, text: str, *, by: Author = "user", check: str | None = None, group: str = "") -> "Goal":
        if len(self.items) >= MAX_ITEMS:
            raise GoalError(f"A checklist holds at most {MAX_ITEMS} items. Split the work into several tasks.")
        item = Item(self.next_id, _one_line(text), by=by, check=check or None, group=" ".join(group.split()))
        return replace(self, items=(*self.items, item), next_id=self.next_id + 1)

    def extend(self, items: Iterable[Item]) -> "Goal":
        """Add another Goal's items as they stand, under new ids."""
        goal = self
        for item in items:
            goal = goal.add(item.text)._with(replace(item, id=goal.next_id))
        return goal

    def mark(self, item_id: int, status: Status, *, reason: str | None = None, checked: bool = False) -> "Goal":
        reason = " ".join((reason or "").split()) if status == "skipped" else None
        if reason == "":
            raise GoalError("Skipping an item needs a reason.")
        return self._with(replace(self.item(item_id), status=status, reason=reason, checked=checked, moved_to=None))

    def hand_over(self, item_id: int, task_id: str) -> "Goal":
        skipped = self.mark(item_id, "skipped", reason=f"split off as task {task_id}")
        return self._with(replace(skipped.item(item_id), moved_to=task_id))

    def reword(self, item_id: int, text: str) -> "Goal":
        return self._with(replace(self.item(item_id), text=_one_line(text)))

    def set_check(self, item_id: int, check: str | None) -> "Goal":
        return self._with(replace(self.item(item_id), check=check or None, checked=False))

    def remove(self, item_id: int) -> "Goal":
        gone = self.item(item_id)
        return replace(self, items=tuple(item for item in self.items if item is not gone))

    def move(self, item_id: int, position: int) -> "Goal":
        """Put the item at `position`, counted from 0. It keeps its group, which is part of what it means."""
        items = list(self.remove(item_id).items)
        items.insert(max(position, 0), self.item(item_id))
        return replace(self, items=tuple(items))

    def note(self, text: str) -> "Goal":
        """Add to the notes, unless they already have these very lines."""
        if f"\n{text.strip()}\n" in f"\n{self.notes}\n":
            return self
        return replace(self, notes=f"{self.notes}\n{text.strip()}".strip())

    def _with(self, changed: Item) -> "Goal":
        return replace(self, items=tuple(changed if item.id == changed.id else item for item in self.items))


def _one_line(text: str) -> str:
    if not (line := " ".join(text.split())):
        raise GoalError("An item needs some text.")
    return line
