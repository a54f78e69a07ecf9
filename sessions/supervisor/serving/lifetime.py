"""When the supervisor ends: on request, when idle, or to make way for newer code."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Callable

from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.rpc.messages import Request
from sessions.supervisor.merging.queue import MergeQueue
from sessions.supervisor.running.scheduler import Scheduler
from sessions.supervisor.serving.succession import Succession, Successor
from sessions.supervisor.worktrees.prover import Prover


class Lifetime:
    def __init__(self, scheduler: Scheduler, merges: MergeQueue, prover: Prover) -> None:
        self._scheduler, self._merges, self._succession = scheduler, merges, Succession()
        self._prover, self._wake = prover, asyncio.Event()
        self._reasons_to_stay: list[Callable[[], bool]] = []
        self.asked_to_end = False
        self.successor: Successor | None = None

    @calls.GetPid.handler
    async def pid(self, call: calls.GetPid, caller: Caller) -> int:
        return os.getpid()

    @calls.ShutDown.handler
    async def shut_down(self, call: calls.ShutDown, caller: Caller) -> AsyncIterator[int]:
        self.end()
        yield os.getpid()
        await asyncio.Future()  # the client learns that we have gone when the connection closes

    def end(self) -> None:
        self.asked_to_end = True
        self.successor = None
        self._wake.set()

    def makes_way(self, request: Request, *, asks_for_more: bool = False) -> bool:
        """Whether another supervisor is to take over, once every task has reached the end of its step."""
        if not self.asked_to_end and (
            successor := self._succession.successor_for(request, asks_for_more=asks_for_more)
        ):
            self.successor = successor
            self._scheduler.draining = True
            self._wake.set()
            return True
        return False

    @property
    def can_load_code(self) -> bool:
        """Not after an upgrade, since what it loaded then would be of another release than the rest."""
        return self._succession.files_are_as_started()

    def stay_while(self, condition: Callable[[], bool]) -> None:
        """Do not exit for being idle while it holds. A successor does not wait for it."""
        self._reasons_to_stay.append(condition)

    @property
    def is_working(self) -> bool:
        """A successor takes a proof up again at once, so it need not wait for one."""
        wanted = not self.successor and (self._prover.busy or any(reason() for reason in self._reasons_to_stay))
        return self._scheduler.busy or self._merges.busy or wanted

    def must_finish(self, commands_under_way: int) -> bool:
        return commands_under_way > self._merges.calls_awaiting_agents

    async def pause(self) -> None:
        """Until it is worth asking again whether to go."""
        self._wake.clear()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._wake.wait(), 0.1 if self.successor else 5)
