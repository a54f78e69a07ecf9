"""The part of a task's log that is held in memory, and what is streaming in at its end."""

from collections.abc import Sequence

from msgspec.structs import replace

from agent_view.views.log.entries import Entry, entries, received, thought
from agent_view.views.log.repeats import gathered
from sessions import events as log
from sessions.task import Task

PAGE = 80  # events
MOST_HELD = 6 * PAGE
_MOST_REPEATS_HELD = 1000  # calls, besides
_EVENTS_PER_CALL = 3  # the reply, the start and the result
_LIVE_OUTPUT = 8_000  # characters


class Transcript:
    def __init__(self, wanted: int = 0) -> None:
        """It holds at least the `wanted` number of events."""
        self._most = max(wanted, MOST_HELD)
        self.events: list[log.Event] = []  # consecutive
        self.latest = 0  # the last `seq` in the whole log
        self.room = self._most  # for events. Repeats take hardly any of the screen, so they add to it.
        self._stored: list[Entry] | None = None
        self._text = self._reasoning = ""
        self._output: dict[str | None, str] = {}

    @property
    def has_earlier(self) -> bool:
        return bool(self.events) and self.events[0].seq > 1

    @property
    def has_later(self) -> bool:
        return bool(self.events) and self.events[-1].seq < self.latest

    def hold(self, events: Sequence[log.Event]) -> None:
        self.events, self._stored = list(events), None
        self.latest = max(self.latest, events[-1].seq if events else 0)

    def join(self, page: Sequence[log.Event]) -> None:
        """Add a page at the end that it adjoins, at the cost of the other end. A distant page replaces them all."""
        if self.events and page[0].seq == self.events[-1].seq + 1:
            self.hold([*self.events, *page][-self.room :])
        elif self.events and page[-1].seq == self.events[0].seq - 1:
            self.hold([*page, *self.events][: self.room])
        else:
            self.hold(page)

    def take(self, update: log.Update, *, watching_the_end: bool) -> None:
        if isinstance(update, log.Delta):
            self._stream(update)
        elif not isinstance(update, log.TaskChanged | log.TaskList) and update.seq > self.latest:
            self._settle(update)
            # What the user has scrolled back to stays put; events past the limit are paged in later.
            if not self.has_later and (watching_the_end or len(self.events) < self.room):
                self.hold([*self.events[1 - self.room :], update])
            self.latest = update.seq

    def forget_stream(self) -> None:
        self._text = self._reasoning = ""
        self._output.clear()

    def entries(self, task: Task) -> list[Entry]:
        if self._stored is None:
            self._stored = entries(self.events)
        stored = [self._unfinished(entry, task) if entry.outcome == "open" else entry for entry in self._stored]
        if stored and not self.has_later and _card_repeats(stored[-1], task):
            stored.pop()
        stored = gathered(stored)
        repeats = min(sum(len(entry.repeats) for entry in stored), _MOST_REPEATS_HELD)
        self.room = self._most + _EVENTS_PER_CALL * repeats
        return stored if self.has_later else stored + self._streaming(task)

    def _stream(self, delta: log.Delta) -> None:
        if delta.kind == "text":
            self._text += delta.text
        elif delta.kind == "reasoning":
            self._reasoning += delta.text
        elif delta.kind == "output":
            self._output[delta.call_id] = (self._output.get(delta.call_id, "") + delta.text)[-_LIVE_OUTPUT:]
        else:
            self._text = self._reasoning = ""

    def _settle(self, event: log.Event) -> None:
        """A stored event replaces the pieces that led up to it."""
        if isinstance(event, log.Reply) and event.explorer is None:
            self._text = self._reasoning = ""
        elif isinstance(event, log.ToolResult):
            self._output.pop(event.call_id, None)
        elif isinstance(event, log.CheckRan):
            self._output.pop(None, None)
        elif isinstance(event, log.StateChanged) and event.state != "running":
            self.forget_stream()

    def _unfinished(self, call: Entry, task: Task) -> Entry:
        if self.has_later:
            return replace(call, outcome="")  # its result may lie past what is held
        if task.pending:
            return replace(call, outcome="warning", remark="waiting")
        if not task.active:
            return replace(call, outcome="warning", remark="interrupted")
        return replace(call, body=self._output.get(call.call_id, ""))

    def _streaming(self, task: Task) -> list[Entry]:
        live = []
        if self._reasoning.strip():
            live.append(
                replace(thought("live thought", self._reasoning), text=self._reasoning[-2000:].split("\n\n")[-1])
            )
        if self._text.strip():
            live.append(Entry(key="live reply", kind="reply", text=self._text, outcome="open"))
        if None in self._output:
            live.append(
                Entry(key="live check", label="run", text=task.activity or "", body=self._output[None], outcome="open")
            )
        live += [replace(received(f"letter {n}", letter), outcome="open") for n, letter in enumerate(task.letters)]
        waiting = enumerate(task.waiting)
        return live + [Entry(key=f"waiting {n}", kind="user", text=text, outcome="open") for n, text in waiting]


def _card_repeats(entry: Entry, task: Task) -> bool:
    if task.pending:
        return entry.outcome == "warning" and entry.text == task.pending.text
    return entry.label == task.state and not task.closed
