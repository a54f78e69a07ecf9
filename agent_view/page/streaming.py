"""The screen that a browser looks at, as a line of JSON whenever it changes."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import Annotated

from msgspec import Meta, Struct

from agent_view.blocking import call
from agent_view.page.frames import Frames
from agent_view.page.live import LiveLog, LiveTasks
from agent_view.page.nodes import Node, h
from agent_view.page.screens import listing, task_screen
from agent_view.views.log.transcript import PAGE
from sessions.client import AgentViewError, Client

_SECONDS_BETWEEN_FRAMES = 0.1
_SECONDS_OF_SILENCE = 5  # by a longer one, the browser knows that the connection is dead
_SCREENFUL = 25  # entries of a transcript


class Sight(Struct, frozen=True):
    task: str = ""
    events: Annotated[int, Meta(ge=1, le=10**9)] = PAGE
    filter: str = ""
    has: str = ""  # the frame that is on show


class ScreenStreams:
    def __init__(self, client: Client, live: LiveTasks, banner: str | None) -> None:
        self._client, self._live, self._banner = client, live, banner
        self._frames = Frames()
        self._list = listing.TaskListing()

    async def lines(self, sight: Sight) -> AsyncIterator[bytes]:
        await self._live.keep_up()
        waker = asyncio.Event()
        with contextlib.ExitStack() as undo:
            self._live.wakers.add(waker)
            undo.callback(self._live.wakers.discard, waker)
            opened = await self._open(sight, waker)
            if isinstance(opened, LiveLog):
                undo.callback(asyncio.create_task(opened.follow()).cancel)
            had = self._frames.get(sight.has)
            arriving = had and had.attributes["data-task"] != sight.task
            shown = self._screen(sight, opened, _SCREENFUL if arriving else 0)
            yield self._frames.line(shown, had)
            waker.set()  # for what lies above that screenful
            if isinstance(opened, LiveLog) and (arriving or not had or not sight.filter):  # not at each key of a filter
                undo.callback(asyncio.create_task(opened.notice_edits()).cancel)
            while True:
                await asyncio.sleep(_SECONDS_BETWEEN_FRAMES)
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(waker.wait(), _SECONDS_OF_SILENCE)
                waker.clear()
                await self._live.keep_up()
                before, shown = shown, self._screen(sight, opened)
                yield b"\n" if shown == before else self._frames.line(shown, before)

    async def _open(self, sight: Sight, waker: asyncio.Event) -> LiveLog | Node:
        if not sight.task:
            return task_screen.greeting()
        try:
            task = self._live.tasks.get(sight.task) or await call(self._client.task, sight.task)
            await (log := LiveLog(self._client, task, sight.events, waker)).load()
        except AgentViewError as error:
            return task_screen.missing(str(error))
        return log

    def _screen(self, sight: Sight, opened: LiveLog | Node, last: int = 0) -> Node:
        tasks, repository = self._live.tasks, self._live.repository
        rows, waiting = self._list.of(tasks, repository, sight.filter), self._list.waiting
        if isinstance(opened, LiveLog):
            opened = task_screen.screen(opened.task, opened.transcript, tasks, waiting, last)
        notices, title = listing.notices(self._banner, self._live.problem), listing.title(waiting, repository)
        return h("div.screen", notices, rows, opened, key="screen", data_task=sight.task, data_title=title)
