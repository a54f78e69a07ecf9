"""Goals and plans as Markdown: written for people to edit, and read as people really write them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, takewhile

from goals.goal import Goal, GoalError, Item, Status
from goals.sections import CHECKLIST
from goals.sorting import SortedEntry, sort_lines

MARKS: dict[Status, str] = {"todo": " ", "doing": "~", "done": "x", "skipped": "-"}
_NOTES, _STEPS = "## Notes", "## Steps"


def write_goal(goal: Goal) -> str:
    objective = "\n".join(f"> {line}".rstrip() for line in goal.objective.splitlines())
    parts = [objective, CHECKLIST]
    for place, (group, items) in enumerate(_by_group(goal.items)):
        parts += [f"### {group}"] if group else [CHECKLIST] if place else []
        parts.append("\n".join(f"- {write_item(item)}" for item in items))
    return "\n\n".join([*parts, _NOTES, goal.notes]).rstrip() + "\n"


def _by_group(items: Iterable[Item]) -> Iterator[tuple[str, Iterator[Item]]]:
    """Each run of items that share a group. A group comes again if its items are apart."""
    return groupby(items, lambda item: item.group)


def write_item(item: Item) -> str:
    check = f" (check: `{item.check}`)" if item.check else ""
    reason = f" (skipped: {item.reason})" if item.reason else ""
    return f"[{MARKS[item.status]}] {item.text}{check}{reason}"


def write_numbered(items: Sequence[Item]) -> str:
    """For the agent, which names items by their ids."""
    lines: list[str] = []
    for group, run in _by_group(items):
        lines += [f"## {group}"] if group else [""] if lines else []
        lines += (f"{'  ' if group else ''}{item.id}. {write_item(item)}" for item in run)
    return "\n".join(lines)


def write_plan(plan: str, steps: Sequence[str]) -> str:
    return f"{plan.strip()}\n\n{_STEPS}\n\n" + "".join(f"- [ ] {step}\n" for step in steps)


def read_plan(text: str) -> tuple[str, list[str]]:
    """The plan and its steps. If the steps' heading is gone, any list in the text serves."""
    plan, heading, steps = "\n".join(lines_of(text)).rpartition(f"\n{_STEPS}\n")
    read = read_goal(steps)
    if not heading:
        return steps.strip(), [item.text for item in read.items]
    plan = "\n\n".join(filter(None, (plan.strip(), read.objective, read.notes)))
    return plan, [item.full_text for item in read.items]


def read_goal(text: str, *, as_written: bool = False) -> Goal:
    """A quotation at the top is the objective, what is to be done becomes items, and all the rest is notes.

    With `as_written`, the text began as `write_goal`'s, so all that follows the notes' heading is notes.
    """
    lines = lines_of(text)
    quoted = list(takewhile(lambda line: line.startswith(">"), lines))
    goal = Goal("\n".join(line[1:].removeprefix(" ") for line in quoted).strip())
    end = lines.index(_NOTES) if as_written and _NOTES in lines else len(lines)
    entries, prose = sort_lines(lines[len(quoted) : end], as_written=as_written)
    for entry in entries:
        goal = _add(goal, entry)
    notes = prose, "\n".join(lines[end + 1 :]).strip()
    return replace(goal, notes="\n\n".join(filter(None, notes)))


def lines_of(text: str) -> list[str]:
    return [line.rstrip() for line in text.removeprefix("\ufeff").strip("\r\n").splitlines()]


def _add(goal: Goal, entry: SortedEntry) -> Goal:
    text, reason = "\n".join(entry.words), None
    if entry.status == "skipped":
        text, reason = _split_suffix(text, "(skipped: ", ")")
    text, check = split_check(text)
    try:
        added = goal.add(text, check=check, group=entry.group)
        return added.mark(goal.next_id, entry.status, reason=reason or "by the user")
    except GoalError as error:
        raise GoalError(f"At '{entry.words[0][:60]}': {error}") from None


def split_check(text: str) -> tuple[str, str | None]:
    return _split_suffix(text, "(check: `", "`)")


def _split_suffix(text: str, opening: str, closing: str) -> tuple[str, str | None]:
    """Take out a suffix that ends a line. The item's details may follow on further lines."""
    head, _, tail = text.rpartition(opening)
    inside, closed, details = f"{tail}\n".partition(f"{closing}\n")
    if not (closed and head[-1:].isspace()):
        return text, None
    return f"{head.rstrip()}\n{details}", inside.replace("\n", " ")
