"""The transcript on screen: follows its end, and pages through the rest of the log as the user scrolls."""

import asyncio
import math
import re
import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import ClassVar

from msgspec.structs import replace
from textual import work
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message

from agent_view.blocking import call
from agent_view.feed import feed_from
from agent_view.tui.panes.activity import cards
from agent_view.tui.panes.activity.drawing import draw, likely_height
from agent_view.tui.panes.activity.searching import LogMatch, highlighted, pinned
from agent_view.tui.support.toasts import reported, tell
from agent_view.tui.widgets.lines import GAP, Block, LineView, block, caption
from agent_view.views import resting
from agent_view.views.log.entries import Entry
from agent_view.views.log.transcript import PAGE, Transcript
from agent_view.views.phrases import BLANK, MUTED, styled
from sessions.client import Client, Subscription
from sessions.events import TaskChanged, Update
from sessions.task import Task

_SECONDS_TO_SETTLE = 0.08  # so that a held-down key loads nothing on its way
_ROOMY_FROM = 20  # lines
_CARD = "card"
_PROSE = ("user", "reply", "letter")  # these have a gap above and below


class TranscriptView(LineView):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,space", "open", "Open", tooltip="Open or fold a line, or take a choice", id="unfold"),
        Binding("y", "copy", "Copy", tooltip="Copy the message, output or diff", id="copy"),
        Binding("h,left", "screen.back", "Back to the list", show=False),
    ]

    class Chosen(Message):
        def __init__(self, task: Task, choice: resting.Choice) -> None:
            super().__init__()
            self.task, self.choice = task, choice

    def __init__(self, client: Client, remapped: Mapping[str, str]) -> None:
        super().__init__()
        self._client, self._remapped = client, remapped
        self.shown: Task | None = None
        self._tasks: Mapping[str, Task] = {}
        self._arrived_at = -math.inf  # at the task that is shown
        self._begin()

    def _begin(self) -> None:
        self.transcript = Transcript()
        self._pattern: re.Pattern[str] | None = None
        self.match: LogMatch | None = None  # its entry is open for as long as it is the match
        self._depth = 0  # of the match, in the lines of its entry
        self._following = True
        self._paging = False
        self._sketched = False  # some entries, out of sight, only have a guess at their height
        self._entries: dict[str, Entry] = {}
        self._choices: dict[str, resting.Choice] = {}
        self._toggled: set[str] = set()
        self._unfolded: set[str] = set()  # repeats, not their headings, which change as the log is paged
        self._outputs: dict[str, str] = {}
        self._drawn: dict[str, tuple[object, list[Content]]] = {}

    @property
    def entry(self) -> Entry | None:
        return self._entries.get(self.cursor or "")

    def show(self, task: Task | None, tasks: Mapping[str, Task]) -> None:
        before, self.shown, self._tasks = self.shown, task, tasks
        if (before and before.id) != (task and task.id):
            self._begin()
            self.cursor = None
            left, self._arrived_at = self._arrived_at, time.monotonic()
            self._follow(task, in_passing=bool(before) and self._arrived_at - left < _SECONDS_TO_SETTLE)
        if task is not before or (task and task.active):  # what it waits for may have changed
            self.rebuild()

    @work(exclusive=True, group="follow")
    async def _follow(self, task: Task | None, *, in_passing: bool = False) -> None:
        if task is None:
            return
        if not self.region:
            await self.wait_for_refresh()  # the first frame does not wait for Markdown to load
        if in_passing:
            await asyncio.sleep(_SECONDS_TO_SETTLE)
        transcript = self.transcript

        async def subscribe() -> Subscription:
            if not transcript.latest:
                transcript.hold(await call(self._client.events, task.id, last=PAGE))
                self.rebuild()
            return await call(self._client.follow, task.id, after=transcript.latest)

        await feed_from(subscribe, partial(self._take, transcript), lambda _: transcript.forget_stream())

    def _take(self, transcript: Transcript, updates: Sequence[Update]) -> None:
        news = [update for update in updates if not isinstance(update, TaskChanged)]  # `show` brings those
        for update in news:
            transcript.take(update, watching_the_end=self._following)
        if news:
            self.rebuild()

    def rebuild(self) -> None:
        following = self._following
        super().rebuild()
        if following:
            self.jump(self.max_scroll_y)
        self._following = following
        self._page_if_near_an_edge()

    @property
    def choices_in_view(self) -> bool:
        return self._following or not self._choices.keys().isdisjoint(self._in_view())

    def holds_top(self) -> bool:
        return True

    def blocks(self) -> list[Block]:
        if self.shown is None:
            return []
        was_on = self.entry
        self._entries = {entry.key: entry for entry in self.transcript.entries(self.shown)}
        if was_on and was_on.repeats and was_on.key not in self._entries:
            self.cursor = next((self._entries[key].heading for key in was_on.repeats if key in self._entries), None)
        unfolded = {key for key, entry in self._entries.items() if not self._unfolded.isdisjoint(entry.repeats)}
        self._drawn = {key: drawn for key, drawn in self._drawn.items() if key in self._entries}
        explorers = {entry.parent for entry in self._entries.values()}
        listed = [
            (entry, entry.key in unfolded or (entry.key in self._toggled) != (entry.key in explorers))
            for entry in self._entries.values()
            if entry.parent not in self._toggled
            and (not entry.heading or entry.heading in unfolded or entry.key in self._toggled or entry is self.entry)
        ]
        blocks: list[Block] = [caption(styled("↑ earlier", MUTED))] if self.transcript.has_earlier else []
        prose_before = False
        for (entry, _), lines in zip(listed, self._lines_of_each(listed), strict=True):
            prose = entry.kind in _PROSE
            blocks += [GAP] if blocks and (prose or prose_before) else []
            blocks.append(block(entry.key, lines))
            prose_before = prose
        ending = [caption(styled("↓ later", MUTED))] if self.transcript.has_later else self._ending(self.shown)
        blocks += [GAP, *ending] if blocks and ending else ending
        return [*blocks, GAP] if self.size.height >= _ROOMY_FROM else blocks

    def _lines_of_each(self, listed: Sequence[tuple[Entry, bool]]) -> list[list[Content]]:
        """For as long as the user only glances at the end, what lies above the view is not drawn."""
        glancing = self._following and not self.has_focus
        room = (self.size.height or self.app.size.height) if glancing else math.inf
        each, self._sketched = [], False
        for entry, opened in reversed(listed):
            if room > 0 or entry.key in self._drawn:
                each.append(self._lines(entry, opened))
            else:
                each.append([BLANK] * likely_height(entry, self.columns))
                self._sketched = True
            room -= len(each[-1]) + (entry.kind in _PROSE)
        return each[::-1]

    def _lines(self, entry: Entry, opened: bool) -> list[Content]:
        if opened and entry.output in self._outputs:
            entry = replace(entry, body=self._outputs[entry.output])
        match = self.match if self.match and self.match.entry.key == entry.key else None
        look = (entry, opened, self.columns, self._pattern, match)
        if entry.key not in self._drawn or self._drawn[entry.key][0] != look:
            lines = draw(pinned(entry, match) if match else entry, self.columns, opened=opened or bool(match))
            lines, depth = highlighted(lines, self._pattern, match)
            self._depth = depth if match else self._depth
            self._drawn[entry.key] = (look, lines)
        return self._drawn[entry.key][1]

    def _ending(self, task: Task) -> list[Block]:
        # A choice's key names what it decides, so that the cursor never carries over to the next request.
        about = task.pending.id if task.pending else task.state
        self._choices = {f"{about} {n}": choice for n, choice in enumerate(cards.keyed_choices(task, self._remapped))}
        if task.active:
            return [caption(*cards.doing(task, self._tasks, self.columns))]
        card = cards.card(task, self._tasks, self.columns)
        choices = [block(key, cards.choice_lines(task, one, self.columns)) for key, one in self._choices.items()]
        return (
            [block(_CARD, card), *([caption(cards.spacer(task, self.columns)), *choices] if choices else [])]
            if card
            else []
        )

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._following = new_value >= self.max_scroll_y and not self.transcript.has_later
        self.call_next(self._scrolled)

    def _scrolled(self) -> None:
        if self._sketched and not self._following:
            self.rebuild()
        self._page_if_near_an_edge()

    def _page_if_near_an_edge(self) -> None:
        if self._paging or not self.size.height:
            return
        held = self.transcript.events
        if not self.max_scroll_y and len(held) >= self.transcript.room:
            return  # at both edges, so that each page would push out the last
        if self.transcript.has_later and self.scroll_y >= self.max_scroll_y:
            self.load(after=held[-1].seq, before=held[-1].seq + PAGE + 1)
        elif self.transcript.has_earlier and self.scroll_y < 1:
            self.load(after=max(held[0].seq - PAGE - 1, 0), before=held[0].seq)

    def load(self, *, after: int, before: int, then_to: str | None = None) -> None:
        """Bring in the events between two `seq` numbers, and then put the cursor on an entry."""
        if self.shown:
            self._paging = True
            self._load(self.shown, self.transcript, after, before, then_to)

    @work(exclusive=True, group="page")
    async def _load(self, task: Task, transcript: Transcript, after: int, before: int, then_to: str | None) -> None:
        page = []
        with reported(self.app):
            page = await call(self._client.events, task.id, after=after, before=before)
        if transcript is self.transcript:
            self._paging = False
            if page:
                transcript.join(page)
                self._following &= not transcript.has_later
                self._go_to(then_to)

    def _go_to(self, key: str | None) -> None:
        paging, self._paging = self._paging, True
        self.rebuild()
        if key and key in self.choices:
            self.move_cursor(key, reveal=False)
            self.reveal_line(key, self._depth if self.match and key == self.match.entry.key else 0)
        self._paging = paging
        self._page_if_near_an_edge()

    def show_match(self, pattern: re.Pattern[str] | None, match: LogMatch | None) -> None:
        """Go to it, wherever in the log it is. When a search ends, its last match stays open."""
        self._pattern, self.match = pattern, match if pattern else self.match
        if match:
            self._toggled.discard(match.entry.parent or "")
            self._unfolded.add(match.entry.key)
            self.go_to(match.entry)
        else:
            self.rebuild()

    def go_to(self, entry: Entry) -> None:
        self._following = False
        if entry.key in self._entries:
            self._go_to(entry.key)
        else:
            self.load(after=max(entry.seq - PAGE, 0), before=entry.seq + PAGE, then_to=entry.key)

    def action_first(self) -> None:
        if self.transcript.has_earlier:
            self._following = False
            self.jump(0)
            self.load(after=0, before=PAGE + 1, then_to="1")
        else:
            super().action_first()

    def action_last(self) -> None:
        if self.transcript.has_later:
            self.transcript.hold([])
            self.transcript.latest = 0
            self._follow(self.shown)
        super().action_last()
        self._following = True

    def watch_has_focus(self, _has_focus: bool) -> None:
        super().watch_has_focus(_has_focus)
        if self._sketched:
            self.rebuild()

    def on_focus(self) -> None:
        if not self.cursor_in_view():
            self.move_cursor(_CARD if _CARD in self.choices else next(reversed(self.choices), None), reveal=False)

    def clicked(self, times: int) -> None:
        self.action_open()

    def action_open(self) -> None:
        if self.shown and self.cursor in self._choices:
            self.post_message(self.Chosen(self.shown, self._choices[self.cursor]))
        elif self.shown and (entry := self.entry):
            self._toggle(entry)
            self._following = False
            self.rebuild()
            self.reveal_cursor()
            self._following = self.scroll_y >= self.max_scroll_y and not self.transcript.has_later
            if entry.output and entry.output not in self._outputs:
                self._fetch_output(self.shown, entry.output)

    def _toggle(self, entry: Entry) -> None:
        if self.match and self.match.entry.key == entry.key:
            self.match = None
            self._toggled.discard(entry.key)
        elif not entry.repeats:
            self._toggled ^= {entry.key}
        elif self._unfolded.isdisjoint(entry.repeats):
            self._unfolded.update(entry.repeats)
        else:
            self._unfolded.difference_update(entry.repeats)
            self._toggled -= {key for key, one in self._entries.items() if one.heading == entry.key}

    @work
    async def _fetch_output(self, task: Task, name: str) -> None:
        outputs = self._outputs
        with reported(self.app):
            outputs[name] = await call(self._client.output, task.id, name)
        self.rebuild()

    def action_copy(self) -> None:
        task, entry = self.shown, self.entry
        if entry:
            text = self._outputs.get(entry.output or "", entry.content)
        else:
            text = (task.pending.text if task.pending else task.error or task.summary or "") if task else ""
        if text:
            self.app.copy_to_clipboard(text)
        tell(self.app, "Copied." if text else "There is nothing here to copy.")
