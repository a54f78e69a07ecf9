"""The supervisor's end of the wire to one runner: requests in turn, and the output that comes between the answers."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import IO

from sessions.errors import AgentViewError
from sessions.workspace.cluster import messages
from sessions.workspace.cluster.access import WorkerShare
from sessions.workspace.execution.executor import Ended, WorkerLostError
from sessions.workspace.execution.output import Output

_KILLED = 137


class WorkerLine:
    def __init__(self, share: WorkerShare, on_ended: Callable[[Ended], None], on_spared: Callable[[str], None]) -> None:
        self.name, self.node, self._wire = share.name, share.node, share.wire
        self.outputs: dict[str, Output] = {}  # by file name, for as long as a process may write to them
        self.in_background: list[str] = []
        self._on_ended, self._on_spared = on_ended, on_spared
        self._answers: asyncio.Queue[messages.ClusterMessage | None] = asyncio.Queue()
        self._ended_early: list[str] = []
        self._called_off = False
        self._listening = asyncio.create_task(self._listen())

    @property
    def is_open(self) -> bool:
        return not self._listening.done()

    async def ask(self, request: messages.ClusterMessage, cargo: IO[bytes] | None = None) -> messages.ClusterMessage:
        """Raises `WorkerLostError`. It is never sent again."""
        self._called_off = False
        with contextlib.suppress(OSError):
            await self._wire.send(request, cargo) if cargo else self._wire.post(request)
        if self._called_off:  # while its files were on the way, so that word came ahead of it
            self.call_off()
        if not self.is_open or (answer := await self._answers.get()) is None:
            raise WorkerLostError(
                f"Interrupted: the worker {self.name} was lost, or the way to it. The command may have run in part, "
                "and was not run again. What it wrote to the worktree is gone. Going on takes another worker."
            )
        if isinstance(answer, messages.ClusterFault):
            raise AgentViewError(f"On the worker {self.name}: {answer.text}")
        return answer

    def unload(self) -> IO[bytes]:
        return self._wire.unload()

    def call_off(self) -> None:
        self._called_off = True
        self._wire.post(messages.EndCommand())

    def left_running(self, command: str) -> None:
        """Word of its end may have come ahead of the answer that says it was left running."""
        self._ended_early.remove(command) if command in self._ended_early else self.in_background.append(command)

    async def close(self) -> None:
        """The worker then ends whatever still runs."""
        self._wire.close()
        await asyncio.wait([self._listening])

    async def _listen(self) -> None:
        try:
            with contextlib.suppress(OSError):
                while True:
                    self._hear(await self._wire.receive())
        finally:
            self._wire.close()
            self._answers.put_nowait(None)
            while self.outputs:
                self.outputs.popitem()[1].close()
            for command in self.in_background:
                self._on_ended(Ended(command, _KILLED, f"Interrupted: the worker {self.name} was lost."))

    def _hear(self, message: messages.ClusterMessage) -> None:
        match message:
            case messages.Printed(output=name, data=data):
                if name in self.outputs:
                    self.outputs[name].add(data) if data else self.outputs.pop(name).close()
            case messages.BackgroundEnded(ended=ended):
                known = ended.command in self.in_background
                self.in_background.remove(ended.command) if known else self._ended_early.append(ended.command)
                self._on_ended(ended)
            case messages.ServerSpared():
                self._on_spared(f"On the worker {self.name}: {message.sentence}")
            case _:
                self._answers.put_nowait(message)
