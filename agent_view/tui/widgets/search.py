"""The line that the list's filter and a pane's search are typed on."""

from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.message import Message
from textual.widgets import Input, Static

from agent_view.tui.widgets.fields import TextLine


class SearchBar(Horizontal):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "step(-1)", show=False),
        Binding("down", "step(1)", show=False),
        Binding("escape", "close", "Close"),
    ]
    DEFAULT_CSS = """
    SearchBar { height: 1; background: $surface; padding: 0 1; }
    SearchBar Static { width: auto; color: $text-muted; }
    SearchBar Input, SearchBar Input:focus { width: 1fr; background: $surface; background-tint: transparent; }
    """

    class Changed(Message):
        def __init__(self, text: str) -> None:
            super().__init__()
            self.text = text

    class Stepped(Message):
        def __init__(self, direction: int) -> None:
            super().__init__()
            self.direction = direction  # 0 for Enter

    class Closed(Message):
        pass

    def __init__(self, hint: str) -> None:
        super().__init__()
        self._input = TextLine(placeholder=hint, compact=True)
        self._input.cursor_blink = False
        self._report = Static(markup=False)

    def compose(self) -> ComposeResult:
        yield from (Static("/ "), self._input, self._report)

    def take_focus(self) -> None:
        self.screen.set_focus(self._input)

    def report(self, text: Content | str) -> None:
        self._report.update(text)

    @on(Input.Changed)
    def _typed(self, event: Input.Changed) -> None:
        self.report("")
        self.post_message(self.Changed(event.value))

    @on(Input.Submitted)
    def _entered(self) -> None:
        self.action_step(0)

    def action_step(self, direction: int) -> None:
        self.post_message(self.Stepped(direction))

    def action_close(self) -> None:
        self.post_message(self.Closed())
