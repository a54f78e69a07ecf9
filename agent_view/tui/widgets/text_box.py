"""`TextLine` for several lines. It stands apart, since `TextArea` is slow to import and the first frame has none."""

from textual.geometry import Offset, Region
from textual.strip import Strip
from textual.widgets import TextArea

from agent_view.tui.widgets.fields import blank


class TextBox(TextArea):
    def render_lines(self, crop: Region) -> list[Strip]:
        return super().render_lines(crop) if self.is_attached else blank(crop)

    def scroll_cursor_visible(self, center: bool = False, animate: bool = False) -> Offset:
        """Textual asks this in the middle of an undo, while the cursor is still on a line that has gone."""
        gone = self.cursor_location[0] >= self.document.line_count
        return Offset() if gone else super().scroll_cursor_visible(center, animate)
