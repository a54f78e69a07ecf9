"""A task's Goal, with its check and its particulars. Each phrase is a text and its style."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agent_view import labels, teams
from agent_view.views import groups
from agent_view.views.phrases import MUTED
from goals import Item
from sessions.task import Part, Task
from sessions.text import one_line

ITEM_TONES = {
    "todo": (MUTED, ""),
    "doing": ("$primary", "bold"),
    "done": ("$success", MUTED),
    "skipped": ("$warning", f"strike {MUTED}"),
}


class PartLine(NamedTuple):
    item: int
    name: str
    standing: str
    style: str


def part_line(part: Part, tasks: teams.Tasks) -> PartLine:
    troubled = part.id in tasks and groups.group(tasks[part.id]) is groups.NEEDS_YOU
    return PartLine(part.item, part.name, teams.standing(part, tasks), "$warning" if troubled else MUTED)


def remarks(item: Item, parts: Sequence[PartLine]) -> Iterator[tuple[str, str, str]]:
    """What stands under an item, each after its mark."""
    for part in (part for part in parts if part.item == item.id):
        text = part.standing if item.text.startswith(f"{part.name}: ") else f"{part.name} · {part.standing}"
        yield "└", text, part.style
    if item.moved_to:
        yield "→", f"Split off as task {item.moved_to}", "$secondary"
    elif item.reason:
        yield "", f"Skipped: {item.reason}", "$warning"
    if item.check:
        yield "$", f"{item.check}{' · passed' * item.checked}", "$success" if item.checked else MUTED


def check_state(task: Task) -> tuple[str, str]:
    if not task.check:
        return "None, so done is only the agent's claim.", MUTED
    if task.doubt or task.check_failed:
        return ("○ misses its changes", "$warning") if task.doubt else ("✗ fails on these files", "$error")
    return ("✓ passed on these files", "$success") if task.verified else ("○ yet to pass on these files", MUTED)


def venue(task: Task) -> str:
    """Where its commands run, unless that is here."""
    return one_line(" · ".join(filter(None, (task.on, task.node))))


def particulars(task: Task) -> dict[str, str]:
    facts = {
        "Id": task.id,
        "Agent" if task.agent else "Model": labels.worker(task),
        "Access": task.permissions,
        "On": venue(task),
        "Steps": f"{task.steps:,} in {labels.age(task.seconds)}" if task.steps else "",
        "Parts": teams.landed(task),
        "Used": labels.usage(task.spent),
    }
    return {name: text for name, text in facts.items() if text}
