"""When the supervisor ends: on request, when idle, or to make way for a newer version."""

import asyncio
import contextlib
import os
import re
import time
from collections.abc import AsyncIterator

from sessions.supervisor.commands import command
from sessions.supervisor.scheduler import Scheduler
from sessions.supervisor.server import Server
from sessions.version import __version__
from sessions.wire import Request

IDLE_SECONDS = 600
_GRACE_SECONDS = 10  # for commands under way; one that takes longer is recovered like any after a crash


class Lifetime:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._wake = asyncio.Event()
        self._asked_to_end = False
        self.successor: Request | None = None  # from the newer client that is to start the next supervisor

    @command
    async def pid(self) -> int:
        return os.getpid()

    @command
    async def shut_down(self) -> AsyncIterator[int]:
        self.end()
        yield os.getpid()
        await asyncio.Future()  # the client learns that we have gone when the connection closes

    def end(self) -> None:
        self._asked_to_end = True
        self.successor = None
        self._wake.set()

    def notice(self, request: Request) -> None:
        if not self._asked_to_end and request.env and _release(request.version) > _release(__version__):
            self.successor = request
            self._scheduler.draining = True
            self._wake.set()

    async def last(self, server: Server) -> None:
        """Return when it is time to go, with the socket closed."""
        worked_at = time.monotonic()
        while not self._asked_to_end and server.reachable:
            if self._scheduler.busy or server.commands_under_way:
                worked_at = time.monotonic()
            elif self.successor or min(time.monotonic() - worked_at, server.idle_seconds) > IDLE_SECONDS:
                break
            self._wake.clear()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._wake.wait(), 0.1 if self.successor else 5)
        server.stop_listening()
        deadline = time.monotonic() + _GRACE_SECONDS
        while server.commands_under_way and time.monotonic() < deadline:
            await asyncio.sleep(0.05)


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,9}", version)[:3]]
