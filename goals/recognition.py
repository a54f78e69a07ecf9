"""Knows a backlog's items again after the file has been edited."""

import hashlib
import re
from collections.abc import Iterable, Mapping

from goals.backlog import BacklogEntry
from goals.remarks import essence, unnumbered

Marks = tuple[str, ...]  # they are stored with tasks, so each must go on being made in the same way

_LIST_MARKS = re.compile(r"^[ \t]*+([-*+]|\d+[.)])?[ \t]*+(\[.?\])?", re.M)


def marks_of(entry: BacklogEntry, source: str) -> Marks:
    """Ways to know it, the surest first."""
    words, first_line = essence(unnumbered(entry.text)), essence(unnumbered(entry.lines[0]))
    group, body = essence(entry.group), essence(_LIST_MARKS.sub("", entry.body))
    ways = (
        (essence(entry.text), source, group, body),
        (words, source, group),  # it was renumbered, or its sub-items changed
        (words, body),  # it is under another heading, or in another file
        (words, source),  # both
        (first_line, source, group),  # a line was added to its words
    )
    return tuple(hashlib.sha256(ascii(way).encode()).hexdigest()[:12] for way in ways)


def recognise(present: Mapping[int, Marks], earlier: Iterable[Marks]) -> dict[int, Marks]:
    """The earlier item that each present one is. No earlier one is claimed twice."""
    unclaimed, found = dict.fromkeys(earlier), dict[int, Marks]()
    for way in range(max(map(len, present.values()), default=0)):
        candidates: dict[str, list[Marks]] = {}
        for marks in unclaimed:
            candidates.setdefault(marks[way], []).append(marks)
        for index, marks in present.items():
            if index not in found and (alike := candidates.get(marks[way])):
                found[index] = alike.pop(0)
                del unclaimed[found[index]]
    return found
