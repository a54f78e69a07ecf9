"""A scrolling column of blocks with a cursor, drawn a line at a time, so that only what is on screen costs anything."""

from bisect import bisect_right
from collections.abc import Callable, Hashable, Sequence
from itertools import accumulate
from typing import ClassVar, NamedTuple

from textual import events
from textual.binding import Binding, BindingType
from textual.cache import LRUCache
from textual.content import Content
from textual.geometry import Size
from textual.strip import Strip
from textual.style import Style

from agent_view.tui.support.text import UNREAD_MARK
from agent_view.tui.widgets.canvas import Canvas, finished
from agent_view.views.phrases import BLANK, styled

_MARGINS = 3  # the cursor's bar, a space and the scroll bar
_LINES_PER_STEP = 3


class Block(NamedTuple):
    key: str  # the cursor stays with a key, wherever its block moves
    height: int
    draw: Callable[[], Sequence[Content]]
    selectable: bool = True
    unread: bool = False


def block(key: str, lines: Sequence[Content], *, selectable: bool = True) -> Block:
    return Block(key, len(lines), lambda: lines, selectable)


def caption(*lines: Content) -> Block:
    return block("", lines, selectable=False)


GAP = caption(BLANK)


class LineView(Canvas, can_focus=True):
    """Subclasses give `blocks`, and call `rebuild` when those change."""

    ALLOW_SELECT = False
    CURSOR_OUTLASTS_FOCUS: ClassVar[bool] = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j,down", "step(1)", "Down", show=False, id="down"),
        Binding("k,up", "step(-1)", "Up", show=False, id="up"),
        Binding("pagedown,ctrl+d", "page(1)", "A page down", show=False, id="page_down"),
        Binding("pageup,ctrl+u", "page(-1)", "A page up", show=False, id="page_up"),
        Binding("home", "first", "To the start", show=False, id="first"),
        Binding("end,G", "last", "To the end", show=False, id="last"),
    ]
    DEFAULT_CSS = "LineView { height: 1fr; background: $background; }"

    def __init__(self) -> None:
        super().__init__()
        self.cursor: str | None = None
        self.columns = 40  # that a line may fill
        self._blocks: list[Block] = []
        self._tops = [0]  # the first line of each block, and then the height of them all
        self._places: dict[str, int] = {}
        self._strips: LRUCache[Hashable, Strip] = LRUCache(400)

    def blocks(self) -> list[Block]:
        raise NotImplementedError

    def cursor_moved(self) -> None:
        """For subclasses."""

    def clicked(self, times: int) -> None:
        """For subclasses: the block under the cursor was clicked."""

    @property
    def choices(self) -> list[str]:
        """The keys that the cursor can be on, from the top."""
        return list(self._places)

    def rebuild(self) -> None:
        """Lay the blocks out again. What was at the top of the view stays there."""
        top = self.scroll_offset.y
        held = [(key, top - self._top_of(key)) for key in self._in_view()] if top or self.holds_top() else []
        self._blocks = self.blocks()
        self._tops = [0, *accumulate(block.height for block in self._blocks)]
        self._places = {block.key: place for place, block in enumerate(self._blocks) if block.selectable}
        self.extend_to(Size(self.columns, self._tops[-1]))
        self.jump(next((self._top_of(key) + offset for key, offset in held if key in self._places), top))
        self.repaint()

    def holds_top(self) -> bool:
        """Whether blocks that arrive above an unscrolled view stay out of sight."""
        return False

    def jump(self, line: float) -> None:
        self.scroll_target_y = self.scroll_y = line

    def move_cursor(self, key: str | None, *, reveal: bool = True) -> None:
        moved, self.cursor = key != self.cursor, key
        if moved:
            self.cursor_moved()
        if reveal:
            self.reveal_cursor()
        self.repaint()

    def reveal_cursor(self) -> None:
        self.reveal(self.cursor)

    def reveal(self, key: str | None) -> None:
        if key not in self._places or not self.size.height:
            return
        place = self._places[key]
        top, bottom = self._tops[place : place + 2]
        if place and not self._blocks[place - 1].selectable and bottom - self._tops[place - 1] <= self.size.height:
            top = self._tops[place - 1]  # with its heading
        low, high = sorted((top, bottom - self.size.height))
        self.jump(min(max(self.scroll_y, low), high))

    def reveal_line(self, key: str, depth: int) -> None:
        """Of a block that may be taller than the view."""
        line = self._top_of(key) + depth
        if not 0 < line - self.scroll_y < self.size.height - 2:
            self.jump(line - self.size.height // 2)

    def cursor_in_view(self) -> bool:
        return self.cursor in self._in_view()

    def action_step(self, direction: int) -> None:
        if self.cursor not in self._places:
            self._cursor_to_edge(direction)
            return
        place, keys = self._places[self.cursor], self.choices
        top, bottom = self._tops[place : place + 2]
        unread = bottom - self.scroll_y - self.size.height if direction > 0 else self.scroll_y - top
        following = keys.index(self.cursor) + direction
        if (unread > 0 and bottom - top > self.size.height > 0) or not 0 <= following < len(keys):
            self.jump(self.scroll_y + direction * _LINES_PER_STEP)
        else:
            self.move_cursor(keys[following])

    def action_page(self, direction: int) -> None:
        self.jump(self.scroll_y + direction * max(self.size.height - 2, 1))
        self._cursor_to_edge(direction)

    def action_first(self) -> None:
        self.jump(0)
        self._cursor_to_edge(-1)

    def action_last(self) -> None:
        self.jump(self.max_scroll_y)
        self._cursor_to_edge(1)

    def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self):
            place = self._place_at(offset.y + self.scroll_offset.y)
            if place < len(self._blocks) and self._blocks[place].selectable:
                self.move_cursor(self._blocks[place].key, reveal=False)
                self.clicked(event.chain)

    def on_resize(self) -> None:
        if self.size.width:
            self.columns = max(self.size.width - _MARGINS, 4)
            self.rebuild()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._strips.clear()

    def watch_has_focus(self, _has_focus: bool) -> None:
        super().watch_has_focus(_has_focus)
        self.repaint()

    def picture(self, size: Size) -> list[Strip]:
        if not size:
            return []
        top, focused, width = self.scroll_offset.y, self.has_focus, size.width - 1
        cursor = self.cursor if focused or self.CURSOR_OUTLASTS_FOCUS else None
        strips: list[Strip] = []
        for place in range(self._place_at(top), min(self._place_at(top + size.height - 1) + 1, len(self._blocks))):
            block, first = self._blocks[place], max(top - self._tops[place], 0)
            for y, line in enumerate(block.draw()[first : min(block.height, first + size.height - len(strips))], first):
                strips.append(self._strip(line, width, block.key == cursor, block.unread and not y))
        return strips + [self._strip(BLANK, width, False, False)] * (size.height - len(strips))

    def _strip(self, line: Content, width: int, chosen: bool, unread: bool) -> Strip:
        look = (line.plain, tuple(line.spans), width, chosen, unread, chosen and self.has_focus)
        if (strip := self._strips.get(look)) is None:
            strip = self._strips[look] = self._paint(line, width, chosen, unread)
        return strip

    def _paint(self, line: Content, width: int, chosen: bool, unread: bool) -> Strip:
        ground, bar = self.visual_style, Content(" ")
        if chosen:
            ground += Style.parse("on $primary 14%" if self.has_focus else "on $foreground 6%")
            bar = styled("▎", "$primary" if self.has_focus else "$text-muted")
        whole = ((UNREAD_MARK if unread else bar) + line).truncate(width, pad=True)
        return finished(self, whole.render_segments(ground), width)

    def _cursor_to_edge(self, direction: int) -> None:
        if keys := self._in_view():
            self.move_cursor(keys[-1 if direction > 0 else 0], reveal=False)

    def _in_view(self) -> list[str]:
        top = self.scroll_offset.y
        first, last = self._place_at(top), self._place_at(top + max(self.size.height - 1, 0))
        return [block.key for block in self._blocks[first : last + 1] if block.selectable]

    def _place_at(self, line: int) -> int:
        return bisect_right(self._tops, line) - 1

    def _top_of(self, key: str) -> int:
        return self._tops[self._places[key]]
