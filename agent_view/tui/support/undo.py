"""What `u` takes back."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

from textual.message import Message

from agent_view.tui.support.calls import call
from sessions.task import Task


class Step(NamedTuple):
    undone: str  # what to say afterwards
    reverse: Callable[[], object]  # a client call


class Undoable(Message):
    """A pane has done something that can be taken back."""

    def __init__(self, done: str, undone: str, reverse: Callable[[], object]) -> None:
        super().__init__()
        self.done, self.step = done, Step(undone, reverse)


class UndoStack:
    def __init__(self) -> None:
        self._changes: list[asyncio.Future[list[Step]]] = []

    def __bool__(self) -> bool:
        return bool(self._changes)

    @contextlib.contextmanager
    def recording(self) -> Iterator[list[Step]]:
        """One change. It counts from its start, so that an early `u` waits for it and leaves the one before alone."""
        change: asyncio.Future[list[Step]] = asyncio.get_running_loop().create_future()
        self._changes.append(change)
        steps: list[Step] = []
        try:
            yield steps
        finally:
            if not change.done():
                change.set_result(steps)
            if not steps and change in self._changes:
                self._changes.remove(change)

    async def undo(self, report: Callable[[str, Task | None], None]) -> None:
        for step in reversed(await self._changes.pop()):
            result = await call(step.reverse)
            report(step.undone, result if isinstance(result, Task) else None)
