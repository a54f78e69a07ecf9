"""Where some text is in a diff, whether or not it is folded."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agent_view.tui.panes.review.rows import Row
from agent_view.views.diffs.patch import FileDiff, Line


class DiffMatch(NamedTuple):
    file: int
    line: Line | None  # None for the file's name
    start: int


def matches(
    files: Sequence[FileDiff], pattern: re.Pattern[str] | None, cursor: Row | None, *, split: bool
) -> tuple[list[DiffMatch], range]:
    """In their order on screen, and the places among them of those in the cursor's row."""
    found: list[DiffMatch] = []
    at_cursor = range(0)
    if not pattern or not cursor:
        return found, at_cursor
    cursors_line = cursor.line
    for index, file in enumerate(files):
        before = len(found)
        if pattern.search(file.change.path):
            found.append(DiffMatch(index, None, 0))
        if file is cursor.file:
            at_cursor = range(before, len(found))
        for row in _rows(file, split):
            before = len(found)
            for line in row:
                if line and (line.unshown or pattern.search(line.text)):
                    found += [DiffMatch(index, line, start) for start, _ in line.found(pattern)]
            if cursors_line and cursors_line in row:
                at_cursor = range(before, len(found))
    return found, at_cursor


def _rows(file: FileDiff, split: bool) -> Iterator[tuple[Line | None, ...]]:
    for hunk in file.hunks:
        yield from ((old,) if old is new else (old, new) for old, new in hunk.pairs) if split else zip(hunk.lines)
