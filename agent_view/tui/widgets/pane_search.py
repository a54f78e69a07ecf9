"""The search of a pane: what is looked for, and which match the user is at."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from textual import on
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.widget import Widget

from agent_view.tui.support import keys
from agent_view.tui.support.matching import pattern_for
from agent_view.tui.support.text import key_hint
from agent_view.tui.widgets.search import SearchBar
from agent_view.views.phrases import joined, styled

# For the pane, which hands these actions to its `PaneSearch`.
SEARCH_KEYS = [
    Binding("slash", "find(0)", "Search", tooltip="Search, in what is folded too", id="search", priority=True),
    Binding("greater_than_sign", "find(1)", "Next match", show=False, id="next_match"),
    Binding("less_than_sign", "find(-1)", "Previous match", show=False, id="previous_match"),
]


class PaneSearch(SearchBar):
    """Hidden until it is asked for. The last text is kept, so that the search can go on after it has closed."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "step(0)", "Go there", priority=True),
        Binding("down", "step(1)", "Next", priority=True),
        Binding("up", "step(-1)", "Previous", priority=True),
        Binding("escape", "close", "Close"),
    ]

    @dataclass
    class Sought(Message):
        """The pane finds the matches of `pattern`, and answers with `found`."""

        pattern: re.Pattern[str] | None
        direction: int  # from the cursor; 0 if a match at the cursor will do

    class Moved(Message):
        """The pane shows the match that is now `current`."""

    def __init__(self, back_to: Widget, remapped: Mapping[str, str]) -> None:
        super().__init__("Text to find; a capital makes case count")
        self.display = False
        self._back_to, self._remapped = back_to, remapped
        self.pattern: re.Pattern[str] | None = None
        self.current = self._total = 0

    def find(self, direction: int) -> None:
        """0 asks for the text."""
        self.display = True
        if direction and self._input.value:
            self._seek(direction)
        else:
            self.take_focus()
            self._input.select_all()

    def found(self, total: int, current: int) -> None:
        self._total, self.current = total, current % (total or 1)
        if total:
            steps = " ".join(
                keys.pane_key(name, SEARCH_KEYS, self._remapped) for name in ("previous_match", "next_match")
            )
            self.report(
                joined((styled(f"{self.current + 1:,} of {total:,}", "$foreground"), key_hint(steps, "")), "  ")
            )
        else:
            self.report(styled("no match" if self.pattern else "", "$warning"))

    def action_step(self, direction: int) -> None:
        if not self._input.value:
            self.action_close()
            return
        if not direction:
            self.screen.set_focus(self._back_to)
        if not self._total:
            self._seek(direction)
        elif direction:
            self.found(self._total, self.current + direction)
            self.post_message(self.Moved())

    def action_close(self) -> None:
        if self.has_focus_within:
            self.screen.set_focus(self._back_to)
        if self.display:
            self.display, self.pattern = False, None
            self.found(0, 0)
            self.post_message(self.Sought(None, 0))

    @on(SearchBar.Changed)
    def _retyped(self, event: SearchBar.Changed) -> None:
        event.stop()
        if self.display:
            self._seek(0)

    def _seek(self, direction: int) -> None:
        self.pattern, self._total = pattern_for(self._input.value), 0
        self.post_message(self.Sought(self.pattern, direction))
