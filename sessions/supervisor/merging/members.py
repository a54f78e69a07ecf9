"""A task in a target's lane, from when it joins until it lands or is refused."""

import asyncio
from dataclasses import dataclass, field

from sessions.events import CheckRan
from sessions.task import MergeOrder, Task


@dataclass(frozen=True)
class Failure:
    ran: CheckRan  # of a check, or of the set-up for it
    owner: Task  # whose check it was
    beneath: int = 0  # how many tasks of the batch passed without the one that it is put down to
    in_batch: bool = False
    passed_beneath: bool = False  # this very check did


@dataclass(eq=False)
class Member:
    task_id: str
    order: MergeOrder
    asked_at: float
    outcome: asyncio.Future[None] = field(default_factory=asyncio.Future)  # a refusal is its exception
    failure: Failure | None = None  # found by bisecting, and held until the tasks beneath it have landed
    gave_way: bool = False  # it has let others land ahead of its conflict
    taken_again: bool = False  # its files have changed once during the merge
    setbacks: int = 0  # moves of the target that did not come off

    @property
    def open(self) -> bool:
        return not self.outcome.done()

    @property
    def refused(self) -> bool:
        return self.outcome.done() and not self.outcome.cancelled() and self.outcome.exception() is not None

    def refuse(self, fault: Exception) -> None:
        if self.open:
            self.outcome.set_exception(fault)
