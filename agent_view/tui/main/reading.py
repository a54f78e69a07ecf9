"""Tells when the user has really looked at a task: its unread mark comes off, and its proof is held to its files."""

import asyncio
import contextlib
import time
from collections.abc import Callable

from agent_view.blocking import call
from sessions.client import AgentViewError, Client, Task

_SECONDS_TO_READ = 1.0
_SECONDS_UNTIL_AWAY = 60  # since the last key; many terminals never say that they have lost the focus


class Gaze:
    """`in_sight` gives the task that is on show in a terminal that has the focus, if any is."""

    def __init__(self, client: Client, in_sight: Callable[[], Task | None]) -> None:
        self._client, self._in_sight = client, in_sight
        self._stirred_at = time.time()  # a monotonic clock may stand still while the machine sleeps
        self._resting_on: tuple[str, bool] | None = None
        self._reading: asyncio.Task[None] | None = None

    def stir(self) -> None:
        """The user is there."""
        self._stirred_at = time.time()
        self.follow()

    def follow(self) -> None:
        """What is in sight may have changed."""
        if (sight := self._sight()) == self._resting_on:
            return
        self.close()
        self._resting_on = sight
        self._reading = asyncio.create_task(self._read(*sight)) if sight else None

    def close(self) -> None:
        if self._reading:
            self._reading.cancel()

    def _sight(self) -> tuple[str, bool] | None:
        """The id of a task that is unread or verified, and whether it is unread."""
        task = self._in_sight() if time.time() - self._stirred_at < _SECONDS_UNTIL_AWAY else None
        return (task.id, task.unread) if task and (task.unread or task.verified) else None

    async def _read(self, task_id: str, unread: bool) -> None:
        await asyncio.sleep(_SECONDS_TO_READ)
        if looked := self._sight() == (task_id, unread):
            with contextlib.suppress(AgentViewError):  # the header tells of a supervisor that is out of reach
                await call(self._client.mark_read if unread else self._client.task, task_id)  # which notices edits
        if unread or not looked:
            self._resting_on = None
