"""The rows of a diff on screen. Each knows its height at a width, cheaply, and draws itself only when asked."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, zip_longest
from typing import NamedTuple

from rich.cells import chop_cells
from textual.content import Content

from agent_view.tui.support.file_rows import file_row
from agent_view.tui.support.matching import marked
from agent_view.tui.support.text import spread
from agent_view.views.diffs.notes import Comment
from agent_view.views.diffs.patch import FileDiff, Line
from agent_view.views.phrases import joined
from agent_view.views.wording import muted
from sessions.task import ReviewFinding
from sessions.text import count, one_line, printable

_TINTS = {"+": "$success", "-": "$error"}


class Page(NamedTuple):
    """What rows are drawn to."""

    width: int
    digits: int  # of the largest line number
    colour: bool = True
    sought: re.Pattern[str] | None = None
    match: tuple[Line | None, int] = (None, 0)  # the one that the user is at: its line, and where it starts


@dataclass(slots=True, eq=False)
class Row:
    """An empty line, between files."""

    file: FileDiff
    in_range: bool = field(default=False, kw_only=True)  # of a comment on several lines

    @property
    def lines(self) -> Sequence[Line]:
        """The code in it."""
        return ()

    @property
    def line(self) -> Line | None:
        """What a comment made here would be about."""
        return self.lines[-1] if self.lines else None

    def height(self, page: Page) -> int:
        return 1

    def draw(self, page: Page) -> list[Content]:
        return [Content()]


@dataclass(slots=True, eq=False)
class FileRow(Row):
    hidden: int = 0  # the comments and findings that are folded away with it

    def draw(self, page: Page) -> list[Content]:
        file = self.file
        notes = Content.styled(count(self.hidden, "note") if self.hidden else "", "$warning")
        viewed = Content.styled("✓ viewed" * file.viewed, "$success")
        tags = joined((notes, muted(file.generated), viewed)).stylize("not bold")
        name = file_row(file.change, page.width - 4, tags)
        if page.sought:
            name = marked(name, [match.span() for match in page.sought.finditer(name.plain, 2)])
        head = Content.assemble(muted("▸ " if file.folded else "▾ "), name).pad(1, 1)
        return [head.stylize_before("on $foreground 3%" if file.folded else "bold on $foreground 9%")]


@dataclass(slots=True, eq=False)
class RemarkRow(Row):
    text: str

    def draw(self, page: Page) -> list[Content]:
        return [muted(f"{'⋯':>{page.digits + 1}}   {self.text}").stylize("italic").truncate(page.width, ellipsis=True)]


@dataclass(slots=True, eq=False)
class GapRow(RemarkRow):
    numbers: range  # of the unchanged lines that it stands for, in the old file

    def draw(self, page: Page) -> list[Content]:
        return [spread(RemarkRow.draw(self, page)[0], muted(count(len(self.numbers), "line")), page.width - 1)]


@dataclass(slots=True, eq=False)
class UnifiedRow(Row):
    code: Line

    @property
    def lines(self) -> Sequence[Line]:
        return (self.code,)

    def height(self, page: Page) -> int:
        return len(_folds(self.code, page)) + 1

    def draw(self, page: Page) -> list[Content]:
        return _draw_line(self.code, self.code.number, page)


@dataclass(slots=True, eq=False)
class SplitRow(Row):
    old: Line | None
    new: Line | None

    @property
    def lines(self) -> Sequence[Line]:
        return [line for line in (self.old, self.new) if line]

    def height(self, page: Page) -> int:
        return max(len(_folds(line, _half(page))) for line in self.lines) + 1

    def draw(self, page: Page) -> list[Content]:
        half = _half(page)
        left = _draw_line(self.old, self.old.old, half) if self.old else []
        right = _draw_line(self.new, self.new.new, half) if self.new else []
        rule = Content.styled("│", "$border-blurred")
        return [old + rule + new for old, new in zip_longest(left, right, fillvalue=Content.blank(half.width))]


@dataclass(slots=True, eq=False)
class CommentRow(Row):
    comment: Comment
    numbers: str  # that its lines have now
    code: Line | None = None  # none if its line is no longer in the diff

    @property
    def line(self) -> Line | None:
        return self.code

    def height(self, page: Page) -> int:
        return len(self.draw(page))

    def draw(self, page: Page) -> list[Content]:
        text = Content(printable(self.comment.text).expandtabs(4))
        if self.comment.above:
            text = Content.styled(f"Lines {self.numbers}: ", "bold $warning") + text
        if self.comment.path != self.file.change.path:
            text += muted(f" (on {one_line(self.comment.place)}, which is not in this diff)")
        elif self.comment.number and not self.code:
            text += muted(f" (on line {self.comment.number}, which is not in this diff)")
        return _boxed(text, "$warning", page)


@dataclass(slots=True, eq=False)
class FindingRow(Row):
    finding: ReviewFinding
    code: Line | None = None
    adrift: bool = False  # its file or its line is not in the diff

    @property
    def line(self) -> Line | None:
        return self.code

    def height(self, page: Page) -> int:
        return len(self.draw(page))

    def draw(self, page: Page) -> list[Content]:
        finding = self.finding
        label, tint = ("Reviewer, blocking: ", "$error") if finding.blocking else ("Reviewer: ", "$secondary")
        text = Content.assemble((label, f"bold {tint}"), printable(finding.text).expandtabs(4))
        if self.adrift:
            text += muted(
                f" (on {finding.place}, which is not in this diff)" if finding.path else " (on the whole change)"
            )
        return _boxed(text, tint, page)


def _boxed(text: Content, tint: str, page: Page) -> list[Content]:
    margin, bar, room = " " * (page.digits + 2), Content.styled("┃ ", tint), _room(page)
    return [margin + (bar + line.truncate(room, pad=True)).stylize_before(f"on {tint} 14%") for line in text.wrap(room)]


def depth_of_match(row: Row, page: Page) -> int:
    """How many lines down its row the current match is."""
    line, start = page.match
    return bisect_right(_folds(line, _half(page) if isinstance(row, SplitRow) else page), start) if line else 0


def _half(page: Page) -> Page:
    return page._replace(width=(page.width - 1) // 2)


def _room(page: Page) -> int:
    return max(page.width - page.digits - 4, 2)


def _text(line: Line) -> str:
    return f"{line.text} ⊘ no newline" if line.unterminated else line.text


def _folds(line: Line, page: Page) -> Sequence[int]:
    """Where a long line goes on to the next row. Nothing under review is ever out of sight to the side."""
    text, room = _text(line), _room(page)
    if text.isascii():
        return range(room, len(text), room)
    return list(accumulate(map(len, chop_cells(text, room))))[:-1]


def _draw_line(line: Line, number: int | None, page: Page) -> list[Content]:
    tint = _TINTS.get(line.sign)
    code = Content(_text(line), list(line.passage.spans[line.place]) if line.passage else [])
    code = code.stylize("$text-muted", len(line.text))
    for start, end in line.reworded():
        code = code.stylize(f"on {tint} 24%" if page.colour else "bold underline", start, end)
    if page.sought:
        code = marked(code, line.found(page.sought), page.match[1] if page.match[0] is line else None)
    first = Content.assemble((f" {number:>{page.digits}} ", tint or "$text-muted"), (f"{line.sign} ", tint or ""))
    later = muted(f"{'↪':>{page.digits + 1}}   ")
    pieces = code.divide(folds) if (folds := _folds(line, page)) else [code]
    drawn = [(later if index else first) + piece.truncate(_room(page), pad=True) for index, piece in enumerate(pieces)]
    return [row.stylize_before(f"on {tint} 10%") for row in drawn] if tint else drawn
