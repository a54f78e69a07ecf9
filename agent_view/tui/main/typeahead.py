"""Keys that arrive together, handed on one at a time.

Textual sends each key to whatever has the focus when it arrives, though the keys before it have not yet acted.
"""

import asyncio
import contextlib
import math
import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NoReturn

from textual import events
from textual.app import App
from textual.message_pump import MessagePump

from sessions.text import printable

# A key bubbles up to its binding, the action's message bubbles up, and so does the message that that one causes.
_PASSES = 3
_SECONDS_IN_AN_INSTANT = 0.03  # following a key costs time, so one that was typed by hand is not waited for
_SECONDS_FOR_A_KEY = 2.0  # a handler that hangs must not take the keyboard with it
_SECONDS_BETWEEN_LOOKS = 0.02

Typed = events.Key | events.Paste


class Typeahead:
    def __init__(self, app: App[Any], route: Callable[[Typed], Awaitable[None]]) -> None:
        self._app, self._route = app, route
        self.held: asyncio.Queue[Typed] = asyncio.Queue()

    async def hand_on(self) -> NoReturn:
        last_typed = -math.inf
        while True:
            event = await self.held.get()
            if event.time - last_typed < _SECONDS_IN_AN_INSTANT:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(_SECONDS_FOR_A_KEY):
                        await self.settled()
            last_typed = event.time
            self._app.call_next(self._deliver, event)
            self.held.task_done()

    async def _deliver(self, event: Typed) -> None:
        if isinstance(event, events.Paste):  # a field would send its escape sequences to the terminal
            event.text = printable(re.sub("\r\n?", "\n", event.text))
        if self._app.screen_stack:  # none is left once the app is closing
            await self._route(event)

    def _way_up(self) -> Sequence[MessagePump]:
        """From the focus to the app, which has no screen once it is closing."""
        return (self._app.focused or self._app.screen).ancestors_with_self if self._app.screen_stack else []

    async def settled(self) -> None:
        """Follow the last key through each queue on its way up."""
        await caught_up(self._app)
        for _ in range(_PASSES):
            for node in self._way_up():
                await caught_up(node)


async def caught_up(node: MessagePump) -> None:
    reached = asyncio.Event()
    if node.call_later(reached.set):
        while node.is_attached and not reached.is_set():  # a widget that is removed drops its messages
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_SECONDS_BETWEEN_LOOKS):
                    await reached.wait()
