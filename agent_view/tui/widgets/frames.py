"""Containers that cost little to draw."""

from textual.containers import Vertical
from textual.geometry import Region
from textual.strip import Strip

from agent_view.tui.widgets.canvas import Kept
from agent_view.views.phrases import styled


class Clear(Vertical):
    """It only places its children. What lies behind shows between them."""

    def render_lines(self, crop: Region) -> list[Strip]:
        return []


class Frame(Vertical, Kept):
    """For a border with titles."""

    _titles = ("", "")

    def lines(self, crop: Region) -> list[Strip]:
        """All but the first and the last are alike."""
        if crop.height < 3:
            return super().lines(crop)
        first, second = super().lines(crop._replace(height=2))
        return [first, *[second] * (crop.height - 2), *super().lines(crop._replace(y=crop.bottom - 1, height=1))]

    def set_titles(self, title: str, subtitle: str = "") -> None:
        """Each is one line. Textual's own setters would redraw all that is inside the border too."""
        if (title, subtitle) != self._titles:
            self._titles = title, subtitle
            self._border_title, self._border_subtitle = (styled(text) if text else None for text in self._titles)
            (width, height), inside = self.outer_size, self.content_offset
            self.refresh(*(Region(0, y, width, 1).translate(-inside) for y in (0, height - 1)))
