"""A table of tasks, as the list that it stands for."""

import re
from collections.abc import Iterator, Sequence

from goals.blocks import roles
from goals.goal import Status
from goals.outline import has_boxes
from goals.remarks import closed_as

_DIVIDER = re.compile(r"[\s|:]*+-[\s|:-]*+")
_BAR = re.compile(r"(?<!\\)\|")
# The first of these that a table has holds each item's words. Any other table of features describes, and asks nothing.
_SUBJECTS = ("task", "todo", "to do", "title", "action", "item", "story", "bug", "feature", "issue", "description")
_STATES = ("status", "state", "done", "progress")
_TRACKED = (*_STATES, "priority", "owner", "assignee", "effort", "estimate")
_WORDS: dict[str, Status] = {
    **dict.fromkeys(("x", "y", "yes", "closed", "merged", "100%"), "done"),
    "skipped": "skipped",
}
_CLOSED_FORMS: dict[Status | None, str] = {"done": "- ✅ {}", "skipped": "- ~~{}~~"}


def tables_as_lists(lines: Sequence[str]) -> Iterator[str]:
    """Each row becomes an item, with its other cells as prose under it. Other lines and tables stay as they are."""
    form = "- [ ] {}" if has_boxes(lines) else "- {}"  # as the file's other items have
    names: list[str] = []
    for number, (line, role) in enumerate(zip(lines, roles(lines), strict=True)):
        if role or "|" not in line or line.startswith(("  ", "\t")):
            names = []
        elif names:
            yield from () if _DIVIDER.fullmatch(line) else _as_item(dict(zip(names, _cells(line), strict=False)), form)
            continue
        elif any(map(_DIVIDER.fullmatch, lines[number + 1 : number + 2])) and (names := _header(line)):
            continue
        yield line


def _header(line: str) -> list[str]:
    names = [cell.strip("*_`? ").casefold() for cell in _cells(line)]
    return names if {*names} & {*_SUBJECTS} and {*names} & {*_TRACKED, "task", "todo"} else []


def _as_item(row: dict[str, str], form: str) -> Iterator[str]:
    if subject := next((name for name in _SUBJECTS if row.get(name)), None):
        statuses = (_status(row[name]) for name in _STATES if name in row)
        status = next(filter(None, statuses), None) or closed_as(row[subject])
        yield from (_CLOSED_FORMS.get(status, form).format(row[subject]), "")
        yield from (f"  {name.capitalize()}: {cell}" for name, cell in row.items() if cell and name != subject)


def _status(state: str) -> Status | None:
    return _WORDS.get(state.casefold()) or closed_as(state) or closed_as(f"({state.strip('*_❌ ')})")


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in _BAR.split(line.strip().removeprefix("|").removesuffix("|"))]
