"""A diff with a cursor. Only the rows in view are drawn, so its size makes no difference to a key press."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.cache import LRUCache
from textual.content import Content
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.style import Style

from agent_view.tui.panes.review.base import to_strip
from agent_view.tui.panes.review.layout import lay_out, likest, stops
from agent_view.tui.panes.review.matches import DiffMatch
from agent_view.tui.panes.review.rows import FileRow, Page, Row, depth_of_match
from agent_view.views.diffs.notes import Comment
from agent_view.views.diffs.patch import FileDiff, Line
from sessions.task import ReviewFinding

_MARGIN = 2  # rows kept in view around the cursor

MOVES = [
    Binding("j,down", "move(1)", "Next line", show=False, id="down"),
    Binding("k,up", "move(-1)", "Previous line", show=False, id="up"),
    Binding("pagedown,ctrl+d", "turn_page(1)", "Next page", show=False, id="page_down"),
    Binding("pageup,ctrl+u", "turn_page(-1)", "Previous page", show=False, id="page_up"),
    Binding("home", "move(-1000000000)", "First line", show=False, id="first"),
    Binding("end,G", "move(1000000000)", "Last line", show=False, id="last"),
    Binding("right_square_bracket", "step_file(1)", "Next file", show=False, id="next_file"),
    Binding("left_square_bracket", "step_file(-1)", "Previous file", show=False, id="previous_file"),
    Binding("right_curly_bracket", "step_hunk(1)", "Next hunk or finding", show=False, id="next_hunk"),
    Binding("left_curly_bracket", "step_hunk(-1)", "Previous hunk or finding", show=False, id="previous_hunk"),
]


class DiffView(ScrollView, can_focus=True, inherit_bindings=False):
    DEFAULT_CSS = "DiffView { overflow: hidden scroll; scrollbar-size: 1 1; }"
    BINDINGS: ClassVar[list[BindingType]] = [*MOVES]
    ALLOW_SELECT = False

    class EnteredFile(Message):
        """The cursor is in another file."""

    class RowClicked(Message):
        """The one under the cursor."""

    def __init__(self) -> None:
        super().__init__()
        self.files: Sequence[FileDiff] = ()
        self._empty = Content()
        self._rows: list[Row] = []
        self._tops = [0]  # the line at which each row starts, and then the height of them all
        self._file_starts: list[int] = []
        self._hunk_starts: list[int] = []
        self._cursor = self._anchor = 0  # the rows from one to the other are selected
        self._pressed: int | None = None  # the line of the view on which a button went down, if a row is there
        self._page = Page(0, 0)
        self._strips: LRUCache[tuple[int, bool], list[Strip]] = LRUCache(512)

    @property
    def row(self) -> Row | None:
        return self._rows[self._cursor] if self._rows else None

    @property
    def file_index(self) -> int:
        return max(bisect_right(self._file_starts, self._cursor) - 1, 0)

    @property
    def selected(self) -> list[Line]:
        """In the order of the patch."""
        chosen = {line for index in self._selection for line in self._rows[index].lines} if self._rows else set()
        return (
            [line for hunk in self.files[self.file_index].hunks for line in hunk.lines if line in chosen]
            if chosen
            else []
        )

    @property
    def selecting(self) -> bool:
        return self._anchor != self._cursor

    @property
    def _selection(self) -> range:
        return range(min(self._anchor, self._cursor), max(self._anchor, self._cursor) + 1)

    def clear(self, note: Content | None = None) -> None:
        self.load((), empty=note)

    def load(
        self,
        files: Sequence[FileDiff],
        comments: Sequence[Comment] = (),
        findings: Sequence[ReviewFinding] = (),
        *,
        split: bool = False,
        empty: Content | None = None,
    ) -> None:
        """Show the files. The cursor stays on its line of its file, and where it was on screen."""
        ends = [self._rows[self._anchor], self._rows[self._cursor]] if self._rows else []
        on_screen = self._tops[self._cursor] - self.scroll_offset.y
        self.files, self._empty = files, empty or Content()
        self._rows = lay_out(files, comments, findings, split=split)
        self._file_starts = [index for index, row in enumerate(self._rows) if type(row) is FileRow]
        self._hunk_starts = list(stops(self._rows))
        self._anchor, self._cursor = [self._find(row) for row in ends] or (0, 0)
        self._measure(on_screen)

    def go_to(self, row: Row) -> None:
        self._move_to(self._cursor if row is self.row else self._find(row))

    def go_to_file(self, index: int) -> None:
        self._jump(self._file_starts[index])

    def show_matches(self, pattern: re.Pattern[str] | None, current: DiffMatch | None, *, go: bool) -> None:
        self._page = self._page._replace(sought=pattern, match=(current.line, current.start) if current else (None, 0))
        self._strips.clear()
        self.refresh()
        if current and go:
            start, line = self._file_starts[current.file], current.line
            index = next(at for at in range(start, len(self._rows)) if not line or line in self._rows[at].lines)
            top = self._tops[index] + depth_of_match(self._rows[index], self._page)
            if not 0 < top - self.scroll_offset.y < self.size.height - 1:
                self._scroll_to_line(top - self.size.height // 3)
            self._move_to(index, follow=False)

    def action_extend(self, rows: int) -> None:
        """A selection stays within its hunk."""
        step, to = 1 if rows > 0 else -1, self._cursor
        for index in range(to, max(min(to + rows, len(self._rows) - 1), 0) + step, step) if self._rows else ():
            if not self._rows[index].line:
                break
            to = index
        self._move_to(to, extend=True)

    def action_move(self, rows: int) -> None:
        self._move_to(self._cursor + rows)

    def action_turn_page(self, pages: int) -> None:
        lines = pages * max(self.size.height - _MARGIN, 1)
        self._scroll_to_line(self.scroll_offset.y + lines)
        self._move_to(self._row_at(self._tops[self._cursor] + lines))

    def action_step_file(self, step: int) -> None:
        self._step_through(self._file_starts, step)

    def action_step_hunk(self, step: int) -> None:
        self._step_through(self._hunk_starts, step)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        line = event.y + self.scroll_offset.y
        self._pressed = event.y if line < self._tops[-1] else None
        if self._pressed is not None and (name := self._name_over(event.y)) is not None:
            self._jump(name)
        else:
            self._move_to(self._row_at(line), follow=False)

    def on_click(self, event: events.Click) -> None:
        if event.y == self._pressed:  # a drag ends in a click too
            self.post_message(self.RowClicked())

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if event.button == 1 and (offset := event.get_content_offset(self)):
            self.action_extend(self._row_at(offset.y + self.scroll_offset.y) - self._cursor)

    def on_resize(self) -> None:
        if self._width != self._page.width:
            self._measure(min(self._tops[self._cursor] - self.scroll_offset.y, self.size.height - 1))

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._strips.clear()

    def render_line(self, y: int) -> Strip:
        line = y + self.scroll_offset.y
        if line >= self._tops[-1]:
            note = [] if self._rows else [Content(), *self._empty.wrap(max(self._width - 1, 2))]
            return to_strip(" " + note[y] if y < len(note) else Content(), self.visual_style, self._width + 1)
        if (name := self._name_over(y)) is not None:
            return self._draw(name)[0]
        index = self._row_at(line)
        return self._draw(index)[line - self._tops[index]]

    def _name_over(self, y: int) -> int | None:
        """The row of a file's name, which stays in view over the first line."""
        index = self._row_at(self.scroll_offset.y)
        if y or self.size.height <= 2 * _MARGIN or type(self._rows[index]) is Row:
            return None
        return self._file_starts[bisect_right(self._file_starts, index) - 1]

    def _draw(self, index: int) -> list[Strip]:
        chosen, row = index in self._selection, self._rows[index]
        if (strips := self._strips.get((index, chosen))) is None:
            base = self.visual_style + (Style.parse("on $primary 14%") if chosen else None)
            mark = Content.styled("▎" if chosen else "│" if row.in_range else " ", "$primary" if chosen else "$warning")
            strips = [to_strip(mark + line, base, self._width + 1) for line in row.draw(self._page)]
            self._strips[index, chosen] = strips
        return strips

    @property
    def _width(self) -> int:
        return max(self.size.width - 2, 8)  # less the cursor's mark and the scroll bar

    def _measure(self, cursor_on_screen: int) -> None:
        last = max(
            (line.number for file in self.files for hunk in file.hunks[-1:] for line in hunk.lines[-1:]), default=0
        )
        self._page = self._page._replace(width=self._width, digits=max(len(str(last)), 3), colour=not self.app.no_color)
        self._tops = [0, *accumulate(row.height(self._page) for row in self._rows)]
        self._strips.clear()
        self.virtual_size = Size(0, self._tops[-1])
        self._scroll_to_line(self._tops[self._cursor] - cursor_on_screen)
        self.refresh()

    def _find(self, was: Row) -> int:
        """The row that is most like one from an earlier layout."""
        paths = [file.change.path for file in self.files]
        if was.file.change.path not in paths:
            return 0
        start, end = [*self._file_starts, len(self._rows)][paths.index(was.file.change.path) :][:2]
        return start + likest(was, self._rows[start:end])

    def _row_at(self, line: int) -> int:
        return max(min(bisect_right(self._tops, line), len(self._rows)) - 1, 0)

    def _step_through(self, starts: list[int], step: int) -> None:
        index = bisect_right(starts, self._cursor) if step > 0 else bisect_left(starts, self._cursor) - 1
        if 0 <= index < len(starts):
            self._jump(starts[index])

    def _jump(self, index: int) -> None:
        self._scroll_to_line(self._tops[index] - (type(self._rows[index]) is not FileRow))
        self._move_to(index, follow=False)

    def _move_to(self, index: int, *, follow: bool = True, extend: bool = False) -> None:
        if not self._rows:
            return
        file, self._cursor = self.file_index, max(min(index, len(self._rows) - 1), 0)
        self._anchor = self._anchor if extend else self._cursor
        if follow:
            margin = min(_MARGIN, (self.size.height - 1) // 2)
            highest = self._tops[self._cursor + 1] + margin - self.size.height
            self._scroll_to_line(min(max(self.scroll_offset.y, highest), self._tops[self._cursor] - margin))
        self.refresh()
        if file != self.file_index:
            self.post_message(self.EnteredFile())

    def _scroll_to_line(self, line: int) -> None:
        self.scroll_to(y=line, animate=False, immediate=True, force=True)
