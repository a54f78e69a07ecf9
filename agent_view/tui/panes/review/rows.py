"""The rows of a diff on screen. Each knows its height at a width, cheaply, and draws itself only when asked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, zip_longest
from typing import NamedTuple

from rich.cells import chop_cells
from textual.content import Content

from agent_view.tui.panes.review.notes import Comment
from agent_view.tui.panes.review.patch import FileDiff, Line
from agent_view.tui.panes.review.syntax import changed_words
from agent_view.tui.support.wording import file_row, muted
from sessions.task import ReviewFinding
from sessions.text import printable

_TINTS = {"+": "$success", "-": "$error"}


class Page(NamedTuple):
    """What rows are drawn to."""

    width: int
    digits: int  # of the largest line number
    colour: bool = True


@dataclass(slots=True, eq=False)
class Row:
    """An empty line, between files."""

    file: FileDiff

    @property
    def line(self) -> Line | None:
        """What a comment made here would be about."""
        return None

    def height(self, page: Page) -> int:
        return 1

    def draw(self, page: Page) -> list[Content]:
        return [Content()]


_Anchored = dict[Line | None, list[Row]]  # what goes under each line, and under the file's name


class FileRow(Row):
    def draw(self, page: Page) -> list[Content]:
        return [file_row(self.file.change, page.width - 2).pad(1, 1).stylize_before("bold on $panel")]


@dataclass(slots=True, eq=False)
class RemarkRow(Row):
    text: str

    def draw(self, page: Page) -> list[Content]:
        return [muted(f"{'⋯':>{page.digits + 1}}   {self.text}").stylize("italic").truncate(page.width, ellipsis=True)]


@dataclass(slots=True, eq=False)
class UnifiedRow(Row):
    code: Line

    @property
    def line(self) -> Line:
        return self.code

    def height(self, page: Page) -> int:
        return len(_folds(self.code, page)) + 1

    def draw(self, page: Page) -> list[Content]:
        return _draw_line(self.code, self.code.number, page)


@dataclass(slots=True, eq=False)
class SplitRow(Row):
    old: Line | None
    new: Line | None

    @property
    def line(self) -> Line | None:
        return self.new or self.old

    def height(self, page: Page) -> int:
        return max(len(_folds(line, _half(page))) for line in (self.old, self.new) if line) + 1

    def draw(self, page: Page) -> list[Content]:
        half = _half(page)
        left = _draw_line(self.old, self.old.old, half) if self.old else []
        right = _draw_line(self.new, self.new.new, half) if self.new else []
        rule = Content.styled("│", "$border-blurred")
        return [old + rule + new for old, new in zip_longest(left, right, fillvalue=Content.blank(half.width))]


@dataclass(slots=True, eq=False)
class CommentRow(Row):
    comment: Comment
    adrift: bool = False  # its line is no longer in the diff

    def height(self, page: Page) -> int:
        return len(self.draw(page))

    def draw(self, page: Page) -> list[Content]:
        text = Content(printable(self.comment.text).expandtabs(4))
        if self.adrift:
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


def lay_out(
    files: Sequence[FileDiff], comments: Sequence[Comment], findings: Sequence[ReviewFinding], *, split: bool
) -> list[Row]:
    """Findings on files that are not in the diff go to its top."""
    rows: list[Row] = []
    paths = {file.change.path for file in files}
    for file in files:
        if rows:
            rows.append(Row(file))
        rows += _file_rows(file, _notes_on(file, comments, findings), split)
    if files:
        rows[1:1] = [FindingRow(files[0], finding, adrift=True) for finding in findings if finding.path not in paths]
    return rows


def _notes_on(file: FileDiff, comments: Sequence[Comment], findings: Sequence[ReviewFinding]) -> _Anchored:
    anchored: _Anchored = {}
    for finding in (finding for finding in findings if finding.path == file.change.path):
        line = next((line for hunk in file.hunks for line in hunk.lines if line.new == finding.line), None)
        anchored.setdefault(line, []).append(FindingRow(file, finding, line, adrift=bool(finding.line and not line)))
    for comment in (comment for comment in comments if comment.path == file.change.path):
        line = _anchor(comment, file)
        anchored.setdefault(line, []).append(CommentRow(file, comment, adrift=bool(comment.number and not line)))
    return anchored


def _file_rows(file: FileDiff, anchored: _Anchored, split: bool) -> Iterator[Row]:
    yield FileRow(file)
    yield from anchored.pop(None, ())
    if file.note:
        yield RemarkRow(file, file.note)
    split = split and file.change.status not in ("added", "deleted")  # which have only one side
    for hunk in file.hunks:
        if hunk.lines and hunk.lines[0].number > 1:
            yield RemarkRow(file, hunk.heading)
        for old, new in hunk.pairs if split else ((None, line) for line in hunk.lines):
            yield SplitRow(file, old, new) if split or not new else UnifiedRow(file, new)
            for line in (old, new) if anchored else ():
                yield from anchored.pop(line, ())


def _anchor(comment: Comment, file: FileDiff) -> Line | None:
    """The nearest line that still reads as the commented one did."""
    lines = (line for hunk in file.hunks for line in hunk.lines if comment.number)
    alike = (line for line in lines if line.text == comment.code and (line.sign == "-") == comment.removed)
    return min(alike, key=lambda line: abs(line.number - comment.number), default=None)


def _half(page: Page) -> Page:
    return Page((page.width - 1) // 2, page.digits, page.colour)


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
    for start, end in changed_words(line.text, [rival.text for rival in line.rivals]):
        code = code.stylize(f"on {tint} 24%" if page.colour else "bold underline", start, end)
    first = Content.assemble((f" {number:>{page.digits}} ", tint or "$text-muted"), (f"{line.sign} ", tint or ""))
    later = muted(f"{'↪':>{page.digits + 1}}   ")
    pieces = code.divide(folds) if (folds := _folds(line, page)) else [code]
    drawn = [(later if index else first) + piece.truncate(_room(page), pad=True) for index, piece in enumerate(pieces)]
    return [row.stylize_before(f"on {tint} 10%") for row in drawn] if tint else drawn
