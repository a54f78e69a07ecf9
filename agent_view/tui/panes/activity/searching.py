"""Finding text in a task's whole log, and showing where it is in an entry that has been wrapped and formatted."""

import contextlib
import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace
from textual.content import Content

from agent_view.tui.support.matching import marked
from agent_view.views.log.entries import Entry, entries, hunks
from sessions.client import Client
from sessions.errors import AgentViewError
from sessions.events import Event
from sessions.text import as_displayed

_EVENTS_PER_REQUEST = 1000  # the supervisor's other work waits while it answers
_AROUND = 20_000  # characters, each way, that are shown of a text too long to show whole
_PIN = "\u200b"  # takes no room, so it rides through wrapping to wherever the match ends up


class LogMatch(NamedTuple):
    entry: Entry
    field: str  # "text" or "body"
    start: int
    end: int


class WholeLog:
    """Fetched once, and then only what has been added. It blocks."""

    def __init__(self, client: Client, task_id: str) -> None:
        self._client, self.task_id = client, task_id
        self._events: list[Event] = []
        self._outputs: dict[str, str] = {}
        self._entries: list[Entry] = []

    def matches(self, pattern: re.Pattern[str]) -> list[LogMatch]:
        log = self._events
        while page := self._client.events(self.task_id, after=len(log), before=len(log) + _EVENTS_PER_REQUEST + 1):
            log = log + page
        if log is not self._events:
            self._entries, self._events = [self._in_full(entry) for entry in entries(log)], log
        return [
            LogMatch(entry, field, *match.span())
            for entry in self._entries
            for field in (("body",) if entry.text == entry.body else ("text", "body"))
            for match in pattern.finditer(getattr(entry, field))
        ]

    def _in_full(self, entry: Entry) -> Entry:
        if entry.output and entry.output not in self._outputs:
            with contextlib.suppress(AgentViewError):  # what the log has of it is still searched
                self._outputs[entry.output] = self._client.output(self.task_id, entry.output)
        body = self._outputs.get(entry.output or "", entry.body)
        if entry.syntax != "markdown":
            body = hunks(body) if entry.syntax == "diff" else as_displayed(body)
        return replace(entry, body=body)


def pinned(entry: Entry, match: LogMatch) -> Entry:
    """The entry with the match in sight, and with a pin after its first character."""
    text, at = getattr(match.entry, match.field), match.start + 1
    before, after = (part.replace(_PIN, "") for part in (text[:at], text[at:]))
    shown = f"{'…' * (len(before) > _AROUND)}{before[-_AROUND:]}{_PIN}{after[:_AROUND]}{'…' * (len(after) > _AROUND)}"
    fields = ("text", "body") if match.entry.text == match.entry.body else (match.field,)
    return replace(entry, **{"body": match.entry.body, **dict.fromkeys(fields, shown)})


def highlighted(
    lines: Sequence[Content], pattern: re.Pattern[str] | None, match: LogMatch | None
) -> tuple[list[Content], int]:
    """The lines without the pin and with each match marked, and which of them had the pin."""
    done, depth = list(lines), 0
    current = None
    for number, line in enumerate(lines if match else ()):
        if (at := line.plain.find(_PIN)) >= 0:
            done[number], depth, current = line[:at] + line[at + 1 :], number, max(at - 1, 0)
    for number, line in enumerate(done if pattern else ()):
        assert pattern
        found = [each.span() for each in pattern.finditer(line.plain)]
        if match and current is not None and number == depth:  # it may go on in the next line
            found.append((current, min(current + match.end - match.start, len(line))))
        done[number] = marked(line, found, current if number == depth else None)
    return done, depth
