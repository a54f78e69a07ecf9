"""The Activity tab: the transcript, and a search through the whole log."""

import re
from collections.abc import Mapping
from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical

from agent_view.tui.panes.activity.entries import Entry, entries
from agent_view.tui.panes.activity.view import TranscriptView
from agent_view.tui.support.calls import call
from agent_view.tui.support.toasts import reported
from agent_view.tui.widgets.search import SearchBar
from sessions.client import Client
from sessions.events import Event
from sessions.task import Task

_EVENTS_PER_REQUEST = 1000  # the supervisor's other work waits while it answers


class ActivityPane(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("slash", "search", "Search", tooltip="Search the whole transcript", id="search", priority=True),
    ]

    def __init__(self, client: Client, remapped: Mapping[str, str]) -> None:
        super().__init__()
        self._client = client
        self.view = TranscriptView(client, remapped)
        self._bar: SearchBar | None = None
        self._matches: list[Entry] = []
        self._current = 0

    def compose(self) -> ComposeResult:
        yield self.view

    def show(self, task: Task | None, tasks: Mapping[str, Task]) -> None:
        if self._bar and (task and task.id) != (self.view.shown and self.view.shown.id):
            self._close_search()
        self.view.show(task, tasks)

    async def action_search(self) -> None:
        if self._bar is None:
            self._bar = SearchBar("Search: enter or ↑ for earlier, ↓ for later")
            await self.mount(self._bar)
        if self._bar:  # an earlier key may have closed it meanwhile
            self._bar.take_focus()

    @on(SearchBar.Changed)
    def _forget_matches(self, event: SearchBar.Changed) -> None:
        event.stop()
        self._matches = []
        self.view.highlight = f"(?i){re.escape(event.text)}" if event.text else ""
        self.view.rebuild()

    @on(SearchBar.Stepped)
    def _step(self, event: SearchBar.Stepped) -> None:
        event.stop()
        if self._matches:
            self._go_to(self._current + (event.direction or -1))
        elif self.view.shown and self.view.highlight:
            self._search(self.view.shown, re.compile(self.view.highlight))

    @on(SearchBar.Closed)
    def _leave_search(self, event: SearchBar.Closed) -> None:
        event.stop()
        self.screen.set_focus(self.view)
        self._close_search()

    def _close_search(self) -> None:
        if self._bar:
            self._bar.remove()
        self._bar, self._matches, self.view.highlight = None, [], ""
        self.view.rebuild()

    @work(exclusive=True)
    async def _search(self, task: Task, pattern: re.Pattern[str]) -> None:
        matches = []
        with reported(self.app):
            matches = await call(_find, self._client, task, pattern)
        if self._bar and pattern.pattern == self.view.highlight:
            self._matches = matches
            self._bar.report("no match")
            if matches:
                self._go_to(-1)

    def _go_to(self, number: int) -> None:
        assert self._bar
        self._current = number % len(self._matches)
        self._bar.report(f"{self._current + 1} of {len(self._matches)}")
        self.view.go_to(self._matches[self._current])


def _find(client: Client, task: Task, pattern: re.Pattern[str]) -> list[Entry]:
    log: list[Event] = []
    while page := client.events(task.id, after=len(log), before=len(log) + _EVENTS_PER_REQUEST + 1):
        log += page
    return [entry for entry in entries(log) if pattern.search(entry.content)]
