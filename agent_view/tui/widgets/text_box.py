"""`TextLine` for several lines. It stands apart, since `TextArea` is slow to import and the first frame has none."""

from textual.geometry import Region
from textual.strip import Strip
from textual.widgets import TextArea

from agent_view.tui.widgets.fields import blank


class TextBox(TextArea):
    def render_lines(self, crop: Region) -> list[Strip]:
        return super().render_lines(crop) if self.is_attached else blank(crop)
