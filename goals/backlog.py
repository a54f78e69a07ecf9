"""Reads a to-do list or a plan as separate pieces of work: each top-level item, with all that stands under it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from goals.front_matter import todos
from goals.goal import MAX_ITEMS, Goal, GoalError, Status
from goals.markdown import lines_of, read_goal, split_check
from goals.nesting import Branch, Twig, nest
from goals.outline import BULLET, outline
from goals.remarks import (
    bare,
    closed_as,
    essence,
    is_aside,
    is_field,
    is_filler,
    lists_no_work,
    says_how_to_prove,
    stated_status,
    unnumbered,
)
from goals.tables import tables_as_lists
from goals.work import holds_work, is_listed, is_task, may_be_meant

_MOST_CONTEXT = 4000  # characters; every task carries it
_NO_LIST = "a heading with no list"
_COMMENT = re.compile(r"<!--.*?(-->|$)", re.S)
_CLOSED: dict[Status | None, str] = {"done": "done", "skipped": "crossed out"}


@dataclass(frozen=True)
class BacklogEntry:
    lines: tuple[str, ...]  # its own words, as they were wrapped
    body: str = ""  # the Markdown under it
    group: str = ""
    context: str = ""  # what the file says around it
    no_work: str | None = None  # why no task is started for it
    is_heading: bool = False

    @property
    def text(self) -> str:
        return bare(" ".join(self.lines))

    def goal(self, source: str) -> Goal:
        """Its sub-items are the checklist, and the rest of its body is part of the objective."""
        read = _read_body(self.body)
        text, check = split_check(self.text)
        if check:  # the last item, as it proves the whole
            read = read.add(text, check=check)
        under = f", under “{self.group}”" if self.group else ""
        origin = f"This is one item of {source or 'a list'}{under}. Leave the other items, and the list, as they are."
        notes = f"{origin} The list also says:\n\n{self.context}" if self.context else origin
        return replace(read, objective="\n\n".join(filter(None, (text.strip(), read.objective))), notes=notes)


def _read_body(body: str) -> Goal:
    """All but its checklist is the objective."""
    read, boxed = read_goal(body), "[ ]" in body
    fields = [item for item in read.open_items if not boxed and is_field(item.text)]
    said = (read.objective, "\n".join(f"- {item.text}" for item in fields), read.notes)
    goal = Goal("\n\n".join(filter(None, said))).extend(item for item in read.items if item not in fields)
    for item in goal.open_items:
        if status := closed_as(item.text, boxed=boxed):
            goal = goal.mark(item.id, status, reason="by the user")
    return goal


def read_backlog(text: str) -> list[BacklogEntry]:
    """In the order of the file, with those that are no work."""
    lines = lines_of(text)
    root = nest(list(tables_as_lists(lines)))
    if given := todos(lines):  # the rest of such a plan explains them
        context = _cut(root.source)
        entries = [BacklogEntry((words,), "", "", context, _CLOSED.get(status)) for words, status in given]
    else:
        boxes = any(twig.boxed for twig in root.twigs)
        entries = _without_overview(list(_entries(root, "", boxes=boxes)))
    if (number := sum(not entry.no_work for entry in entries)) > MAX_ITEMS:
        raise GoalError(f"A backlog holds at most {MAX_ITEMS} open items, and this one has {number:,}. Split it.")
    return entries if any(entry.no_work != _NO_LIST for entry in entries) else []


def _entries(branch: Branch, context: str, *, boxes: bool, no_work: str | None = None) -> Iterator[BacklogEntry]:
    section = branch.section
    context = _cut(f"{context}\n\n{_said_in(branch, boxes=boxes)}")
    for child in branch.children:
        if isinstance(child, Twig):
            if not is_filler(child.words[0]):
                why = no_work or _why_not(child, branch, boxes=boxes)
                yield BacklogEntry(tuple(child.words), child.source, section.group, context, why)
        elif is_task(child, branch, boxes=boxes):
            name = child.section.name
            status = closed_as(name) or stated_status(child.source) or child.section.status
            why = no_work or _CLOSED.get(status) or _all_ticked(child)
            yield BacklogEntry((name,), child.source, section.group, context, why, is_heading=True)
        elif may_be_meant(child):
            why = no_work or _closed_by(child) or _NO_LIST
            yield BacklogEntry((child.section.name,), child.source, section.group, context, why, is_heading=True)
        else:
            yield from _entries(child, context, boxes=boxes, no_work=no_work or _closed_by(child))


def _without_overview(entries: list[BacklogEntry]) -> list[BacklogEntry]:
    """An item that is listed, and also has a heading of its own, is one item. Either place can close it."""
    places: dict[str, list[int]] = {}
    for place, entry in enumerate(entries):
        places.setdefault(essence(unnumbered(entry.text)), []).append(place)
    kept = dict(enumerate(entries))
    for first, second in (same for same in places.values() if len(same) == 2):
        listed, heading = entries[first], entries[second]
        if heading.is_heading and not listed.is_heading and listed.no_work in (None, *_CLOSED.values()):
            why = listed.no_work if heading.no_work in (None, _NO_LIST) else heading.no_work
            kept[second] = replace(heading, body=f"{heading.body}\n\n{listed.body}".strip("\n"), no_work=why)
            del kept[first]
    return list(kept.values())


def _why_not(twig: Twig, branch: Branch, *, boxes: bool) -> str | None:
    box = twig.line.status
    if closed := _CLOSED.get(box) or _CLOSED.get(closed_as(" ".join(twig.words), boxed=bool(box))):
        return closed
    if not twig.boxed and is_aside(twig.words[0]):
        return "a remark"
    if is_listed(twig, branch, boxes=boxes):
        return None if box else _CLOSED.get(stated_status(twig.source)) or _all_ticked(twig)
    return f"under “{branch.section.name}”" if branch.section.quiet else "no box, in a file that has boxes"


def _closed_by(branch: Branch) -> str | None:
    section = branch.section
    said = closed_as(section.name) or stated_status("\n".join(branch.prose))
    closed = section.meaning == "forbids" or section.status in _CLOSED or said
    name = section.name.partition(":")[0] if section.heading.level == BULLET else section.name
    return f"under “{name}”" if section.group and (closed or lists_no_work(name)) else None


def _all_ticked(item: Branch | Twig) -> str | None:
    """A plain sub-item beside the ticked ones is still open."""
    if not item.marks or any(mark not in _CLOSED for mark in item.marks):
        return None
    some_plain = any(line.kind == "entry" and not line.status for line in outline(lines_of(item.source)))
    return None if some_plain and _read_body(item.source).open_items else "done"


def _said_in(branch: Branch, *, boxes: bool) -> str:
    """Its prose, and its parts that inform, forbid or say when work is done."""
    asides = [
        f"{child.section.heading.source}\n{child.source}"
        for child in branch.children
        if isinstance(child, Branch)
        and (says_how_to_prove(child.section.name) or (child.section.quiet and not holds_work(child, boxes=boxes)))
    ]
    return "\n\n".join(["\n".join(branch.prose), *asides])


def _cut(context: str) -> str:
    context = re.sub(r"\n{3,}", "\n\n", _COMMENT.sub("", context[: 4 * _MOST_CONTEXT])).strip()
    return context if len(context) <= _MOST_CONTEXT else f"{context[: _MOST_CONTEXT - 1]}…"
