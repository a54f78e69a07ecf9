"""Text fields that are safe to remove from a screen that stays.

Until its next layout Textual may still paint a removed field, which then raises on the styles that have gone.
"""

from textual.geometry import Region
from textual.strip import Strip
from textual.widgets import Input


class TextLine(Input):
    def render_lines(self, crop: Region) -> list[Strip]:
        return super().render_lines(crop) if self.is_attached else blank(crop)


def blank(crop: Region) -> list[Strip]:
    return [Strip.blank(crop.width)] * crop.height
