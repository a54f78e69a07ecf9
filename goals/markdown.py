"""Goals and plans as Markdown: written for people to edit, and read as people really write them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from goals.blocks import roles
from goals.goal import MAX_ITEMS, Goal, GoalError, Item, Status

MARKS: dict[Status, str] = {"todo": " ", "doing": "~", "done": "x", "skipped": "-"}
_STATUSES: dict[str, Status] = {
    **dict.fromkeys(("", "☐"), "todo"),
    **dict.fromkeys("~/", "doing"),
    **dict.fromkeys("xX✓✔☑☒✅", "done"),
    "-": "skipped",
}
_BOX = r"\[\s{0,3}[-xX✓✔~/]?\s{0,3}\](?!\()|[☐☑☒✅]"
_ENTRY = re.compile(
    r"(?P<indent>\s*+)(?P<bullet>(?:[-*+•–]|\d{1,9}[.)])(?=[\s\[]))?\s*+" rf"(?P<box>{_BOX})?\s*+(?P<text>.*)"
)
_NOTES, _STEPS = "## Notes", "## Steps"


def write_goal(goal: Goal) -> str:
    objective = "\n".join(f"> {line}".rstrip() for line in goal.objective.splitlines())
    items = "".join(f"- {write_item(item)}\n" for item in goal.items)
    return f"{objective}\n\n## Checklist\n\n{items}\n{_NOTES}\n\n{goal.notes}".rstrip() + "\n"


def write_item(item: Item) -> str:
    check = f" (check: `{item.check}`)" if item.check else ""
    reason = f" (skipped: {item.reason})" if item.reason else ""
    return f"[{MARKS[item.status]}] {item.text}{check}{reason}"


def write_numbered(items: Sequence[Item]) -> str:
    """For the agent, which names items by their ids."""
    return "\n".join(f"{item.id}. {write_item(item)}" for item in items)


def write_plan(plan: str, steps: Sequence[str]) -> str:
    return f"{plan.strip()}\n\n{_STEPS}\n\n" + "".join(f"- [ ] {step}\n" for step in steps)


def read_plan(text: str) -> tuple[str, list[str]]:
    """The plan and its steps. If the steps' heading is gone, any list in the text serves."""
    plan, heading, steps = "\n".join(_lines(text)).rpartition(f"\n{_STEPS}\n")
    return (plan if heading else steps).strip(), [item.text for item in read_goal(steps).items]


def read_goal(text: str, *, as_written: bool = False) -> Goal:
    """A quotation at the top is the objective, list entries are items, and any other prose is kept as notes.

    With `as_written`, the text began as `write_goal`'s, so all that follows the notes' heading is notes.
    """
    lines = _lines(text)
    quoted = list(takewhile(lambda line: line.startswith(">"), lines))
    goal = Goal("\n".join(line[1:].removeprefix(" ") for line in quoted).strip())
    end = lines.index(_NOTES) if as_written and _NOTES in lines else len(lines)
    entries, prose = _sort_lines(lines[len(quoted) : end])
    for entry in entries:
        goal = _add(goal, entry)
    notes = re.sub(r"\n{3,}", "\n\n", "\n".join(prose)).strip(), "\n".join(lines[end + 1 :]).strip()
    return replace(goal, notes="\n\n".join(filter(None, notes)))


@dataclass
class _ListEntry:
    indent: int
    status: Status
    words: list[str]


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.removeprefix("\ufeff").strip("\r\n").splitlines()]


def _sort_lines(lines: list[str]) -> tuple[list[_ListEntry], list[str]]:
    """It stops at the first entry that is one too many."""
    has_boxes = _has_boxes(lines)
    entries: list[_ListEntry] = []
    prose: list[str] = []
    current: _ListEntry | None = None
    for line, role in zip(lines, roles(lines), strict=True):
        if role:
            current = None
            prose += [line] if role == "verbatim" else []
        elif not (line and (part := _ENTRY.fullmatch(line.expandtabs(4))) and part["text"]):
            prose += [] if current else [""]
        elif current and not part["box"] and len(part["indent"]) > current.indent:
            current.words.append(f"– {part['text']}" if part["bullet"] else part["text"])
        elif part["box"] or (part["bullet"] and (current or not has_boxes)):
            status = _STATUSES[(part["box"] or "").strip("[]").strip()]
            entries.append(current := _ListEntry(len(part["indent"]), status, [part["text"]]))
            if len(entries) > MAX_ITEMS:
                break
        else:
            current = None
            prose.append(line)
    return entries, prose


def _has_boxes(lines: list[str]) -> bool:
    if not re.search(_BOX, "\n".join(lines).expandtabs(4)):
        return False
    plain = (line for line, role in zip(lines, roles(lines), strict=True) if line and not role)
    return any((part := _ENTRY.fullmatch(line.expandtabs(4))) and part["box"] for line in plain)


def _add(goal: Goal, entry: _ListEntry) -> Goal:
    text, reason = "\n".join(entry.words), None
    if entry.status == "skipped":
        text, reason = _split_suffix(text, "(skipped: ", ")")
    text, check = _split_suffix(text, "(check: `", "`)")
    try:
        return goal.add(text, check=check).mark(goal.next_id, entry.status, reason=reason or "by the user")
    except GoalError as error:
        raise GoalError(f"At '{entry.words[0][:60]}': {error}") from None


def _split_suffix(text: str, opening: str, closing: str) -> tuple[str, str | None]:
    """Take out a suffix that ends a line. The item's details may follow on further lines."""
    head, _, tail = text.rpartition(opening)
    inside, closed, details = f"{tail}\n".partition(f"{closing}\n")
    if not (closed and head[-1:].isspace()):
        return text, None
    return f"{head.rstrip()}\n{details}", inside.replace("\n", " ")
