"""Widgets that hand finished lines straight to the screen.

Textual's own way works out borders, padding and tints for every line, and lays the whole screen out whenever a
scrolling widget's content changes its height. That was most of the cost of a key.
"""

from collections.abc import Iterable, Sequence
from typing import Self

from rich.segment import Segment
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.scrollbar import ScrollBar
from textual.strip import Strip
from textual.widget import Widget


def finished(widget: Widget, segments: Iterable[Segment], width: int) -> Strip:
    """With the app's filters, such as that of NO_COLOR."""
    shown, ground = list(segments), widget.visual_style.background
    assert ground is not None
    for line_filter in widget.get_line_filters():
        shown = line_filter.apply(shown, ground)
    return Strip(shown, width)


def _cropped(strips: Sequence[Strip], crop: Region, width: int) -> list[Strip]:
    lines = strips[crop.y : crop.bottom]
    return list(lines) if crop.width >= width else [line.crop(crop.x, crop.right) for line in lines]


class Canvas(ScrollView):
    """It has no border or padding. Subclasses give `picture`, and call `repaint` when that may have changed."""

    DEFAULT_CSS = "Canvas { overflow: hidden scroll; }"

    def __init__(self) -> None:
        super().__init__()
        self._painted: list[Strip] = []
        self._painted_for: Size | None = None

    def picture(self, size: Size) -> list[Strip]:
        """The lines in view, less the scroll bar. One that is the same object as before is not sent again."""
        raise NotImplementedError

    def repaint(self) -> None:
        self._painted_for = None
        self.check_idle()

    def extend_to(self, size: Size) -> None:
        """The size of all that there is to scroll through."""
        if self.styles.is_auto_height or not self.is_mounted:
            self.virtual_size = size
        else:
            self.set_reactive(Widget.virtual_size, size)
            self.vertical_scrollbar.window_virtual_size = max(size.height, self.container_size.height)

    @property
    def vertical_scrollbar(self) -> ScrollBar:
        if self._vertical_scrollbar is None:  # Textual has no public way to choose the class
            self._vertical_scrollbar = _ScrollBar(name="vertical")
            self.app._start_widget(self, self._vertical_scrollbar)
        return self._vertical_scrollbar

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        self.vertical_scrollbar.position = new_value
        self.repaint()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self.repaint()

    def on_idle(self) -> None:
        if self._painted_for is None:
            self._catch_up(self.size)

    def render_lines(self, crop: Region) -> list[Strip]:
        if self._painted_for != (size := self.size):
            self._catch_up(size)
        return _cropped(self._painted, crop, size.width)

    def _catch_up(self, size: Size) -> None:
        before, self._painted, self._painted_for = self._painted, self.picture(size), size
        changed = [y for y, line in enumerate(self._painted) if y >= len(before) or line is not before[y]]
        if changed:
            self.refresh(*(Region(0, y, size.width - 1, 1) for y in changed))


class Kept(Widget):
    """Its lines are used again until it is refreshed. Every frame asks for them, whichever widget has changed.

    List it last among a class's bases, since Textual takes styles from the first alone.
    """

    _kept: tuple[Region, list[Strip]] | None = None

    def lines(self, crop: Region) -> list[Strip]:
        return super().render_lines(crop)

    def render_lines(self, crop: Region) -> list[Strip]:
        if self._kept is None or self._kept[0] != crop:
            self._kept = crop, self.lines(crop)
        return self._kept[1]

    def refresh(self, *regions: Region, repaint: bool = True, layout: bool = False, recompose: bool = False) -> Self:
        self._kept = None
        return super().refresh(*regions, repaint=repaint, layout=layout, recompose=recompose)

    def notify_style_update(self) -> None:
        self._kept = None
        super().notify_style_update()


class _ScrollBar(ScrollBar, Kept):
    def lines(self, crop: Region) -> list[Strip]:
        console, ground = self.app.console, self.visual_style.rich_style
        drawn = console.render(self.render(), console.options.update_dimensions(1, self.size.height))
        cells = [cell for cell in drawn if cell.text != "\n"]
        strips = {cell: finished(self, Segment.apply_style([cell], ground), 1) for cell in set(cells)}
        return _cropped([strips[cell] for cell in cells], crop, 1)
