"""What `u` takes back."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

from textual.message import Message

from agent_view.blocking import call
from sessions.errors import AgentViewError
from sessions.task import Task


class Step(NamedTuple):
    undone: str  # what to say afterwards
    reverse: Callable[[], object]  # a client call
    verb: str = ""  # to say it of several tasks at once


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
        """A step that fails ends it. Those that were yet to come wait for the next undo."""
        steps, result = await self._changes.pop(), None
        for left in reversed(range(len(steps))):
            try:
                result = await call(steps[left].reverse)
            except AgentViewError as error:
                if len(steps) == 1:
                    raise
                with self.recording() as rest:
                    rest += steps[:left]
                again = f"\nUndo again to go on with the other {left}." if left else ""
                so_far = f"{steps[0].verb} {len(steps) - left - 1} of {len(steps)} tasks."
                raise AgentViewError(f"{so_far} {error}{again}") from error
        if steps:
            undone = f"{steps[0].verb} {len(steps)} tasks." if steps[1:] else steps[0].undone
            report(undone, result if isinstance(result, Task) else None)
