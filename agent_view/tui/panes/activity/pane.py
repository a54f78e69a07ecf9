"""The Activity tab: the transcript, and a search through the whole log."""

import asyncio
from bisect import bisect_right
from collections.abc import Mapping
from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from agent_view.blocking import call
from agent_view.tui.panes.activity.searching import LogMatch, WholeLog
from agent_view.tui.panes.activity.view import TranscriptView
from agent_view.tui.support.matching import nearest
from agent_view.tui.support.toasts import reported
from agent_view.tui.widgets.frames import Clear
from agent_view.tui.widgets.pane_search import SEARCH_KEYS, PaneSearch
from agent_view.views.log.entries import Entry
from sessions.client import Client
from sessions.task import Task


class ActivityPane(Clear):
    BINDINGS: ClassVar[list[BindingType]] = [*SEARCH_KEYS, Binding("escape", "close_search", show=False)]

    def __init__(self, client: Client, remapped: Mapping[str, str]) -> None:
        super().__init__()
        self._client = client
        self.view = TranscriptView(client, remapped)
        self._search_bar = PaneSearch(self.view, remapped)
        self._whole: WholeLog | None = None
        self._matches: list[LogMatch] = []
        self._origin: Entry | None = None  # where a search starts from, and returns to if it finds nothing
        self._one_at_a_time = asyncio.Lock()

    def compose(self) -> ComposeResult:
        yield self.view

    def show(self, task: Task | None, tasks: Mapping[str, Task]) -> None:
        if (task and task.id) != (self._whole and self._whole.task_id):
            self._whole = WholeLog(self._client, task.id) if task else None
            self._search_bar.action_close()
        self.view.show(task, tasks)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "close_search":  # otherwise Escape leaves the pane
            return self._search_bar.display
        return not self._search_bar.has_focus_within

    async def action_find(self, direction: int) -> None:
        if not self._search_bar.is_attached:
            await self.mount(self._search_bar)
        self._origin = self.view.entry
        self._search_bar.find(direction)

    def action_close_search(self) -> None:
        self._search_bar.action_close()

    @on(PaneSearch.Sought)
    @work
    async def _search(self, event: PaneSearch.Sought) -> None:
        async with self._one_at_a_time:
            pattern, log, found = event.pattern, self._whole, []
            if pattern and log and pattern is self._search_bar.pattern:
                with reported(self.app):
                    found = await call(log.matches, pattern)
            if pattern is self._search_bar.pattern:
                self._matches = found
                self._search_bar.found(len(found), self._place(event.direction))
                self._show_match()
                if self._search_bar.display and not found:
                    self._go_back()

    def _go_back(self) -> None:
        if self._origin:
            self.view.go_to(self._origin)
        else:
            self.view.action_last()

    def _place(self, direction: int) -> int:
        """A new search goes back from the cursor, since a transcript is read from its end."""
        found, at = self._matches, self.view.entry if direction else self._origin
        if at is None:
            return 0 if direction > 0 else -1
        here = [place for place, match in enumerate(found) if match.entry.key == at.key]
        after = bisect_right(found, at.seq, key=lambda match: match.entry.seq)
        at_cursor = range(here[0], here[-1] + 1) if here else range(after, after)
        return nearest(found, at_cursor, self.view.match, direction) if direction else at_cursor.stop - 1

    @on(PaneSearch.Moved)
    def _moved(self) -> None:
        self._show_match()
        self._origin = self.view.match.entry if self.view.match else None

    def _show_match(self) -> None:
        self.view.show_match(self._search_bar.pattern, next(iter(self._matches[self._search_bar.current :]), None))
