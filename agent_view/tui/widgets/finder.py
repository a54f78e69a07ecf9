"""The search of a pane: what is looked for, and which match the user is at."""

import re
from dataclasses import dataclass
from typing import ClassVar

from textual import on
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.widget import Widget

from agent_view.tui.support.matching import pattern_for
from agent_view.tui.widgets.search import SearchBar

# For the pane, which hands these actions to its `Finder`.
FINDING = [
    Binding("slash", "find(0)", "Search", tooltip="Search, in what is folded too", id="search", priority=True),
    Binding("greater_than_sign", "find(1)", "Next match", show=False, id="next_match"),
    Binding("less_than_sign", "find(-1)", "Previous match", show=False, id="previous_match"),
]


class Finder(SearchBar):
    """Hidden until it is asked for. The last text is kept, so that the search can go on after it has closed."""

    DEFAULT_CSS = "Finder { display: none; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "step(1)", "Next"),
        Binding("up", "step(-1)", "Previous"),
        Binding("escape", "close", "Stay here"),
    ]

    @dataclass
    class Sought(Message):
        """The pane finds the matches of `pattern`, and answers with `found`."""

        direction: int  # from the cursor; 0 if a match at the cursor will do

    class Moved(Message):
        """The pane shows the match that is now `current`."""

    def __init__(self, back_to: Widget, *, enter_goes: int) -> None:
        super().__init__("Text to find; a capital makes case count")
        self._back_to, self._enter_goes = back_to, enter_goes
        self.pattern: re.Pattern[str] | None = None
        self.current = self._total = 0

    def find(self, direction: int) -> None:
        """0 asks for the text."""
        self.display = True
        if not direction or not self._input.value:
            self.take_focus()
            self._input.select_all()
        if not self.pattern:
            self._seek(direction)
        elif direction:
            self.post_message(self.Sought(direction))

    def found(self, total: int, current: int) -> None:
        self._total, self.current = total, current % (total or 1)
        self.report(f"{self.current + 1:,} of {total:,}" if total else "no match" if self.pattern else "")

    def action_step(self, direction: int) -> None:
        if self._total:
            self.found(self._total, self.current + (direction or self._enter_goes))
            self.post_message(self.Moved())

    def action_close(self) -> None:
        if self.has_focus_within:
            self.screen.set_focus(self._back_to)
        if self.display:
            self.display, self.pattern = False, None
            self.post_message(self.Sought(0))

    @on(SearchBar.Changed)
    def _retyped(self, event: SearchBar.Changed) -> None:
        event.stop()
        if self.display:
            self._seek(0)

    def _seek(self, direction: int) -> None:
        self.pattern, self._total = pattern_for(self._input.value), 0
        self.post_message(self.Sought(direction))
