"""The tasks that wait to land on one target. Whatever waits when a try begins makes up its batch."""

import asyncio
import itertools

from sessions.supervisor.merging.batch import Batch
from sessions.supervisor.merging.batch_checks import Findings
from sessions.supervisor.merging.members import Member
from sessions.supervisor.merging.merger import Merger


class Lane:
    def __init__(self, merger: Merger) -> None:
        self._merger = merger
        self.turn = asyncio.Lock()  # held for one try, or one unmerge
        self._members: list[Member] = []
        self._worker: asyncio.Task[None] | None = None
        self._trying: tuple[Batch, asyncio.Task[None]] | None = None

    @property
    def busy(self) -> bool:
        return bool(self._worker and not self._worker.done())

    def move_for(self, task_id: str) -> asyncio.Future[None] | None:
        """The end of the target's move for this task, if that is under way."""
        if self._trying and task_id in self._trying[0].moving and not self._trying[0].moved.done():
            return self._trying[0].moved
        return None

    async def land(self, member: Member) -> None:
        """Raises if the task is refused. Cancelling it ends whatever check or hook was running on its account."""
        self._members.append(member)
        if not self.busy:
            self._worker = asyncio.create_task(self._work())
        try:
            await member.outcome
        except asyncio.CancelledError:
            if self._trying and self._trying[0].rests_on(member):
                attempt = self._trying[1]
                if not attempt.cancelling():
                    attempt.cancel()
                await asyncio.wait([attempt])
            raise

    async def shut_down(self) -> None:
        jobs = [job for job in (self._worker, self._trying and self._trying[1]) if job]
        for job in jobs:
            if not job.cancelling():
                job.cancel()
        await asyncio.gather(*jobs, return_exceptions=True)

    async def _work(self) -> None:
        findings = Findings()
        refused: set[str] = set()
        while self._waiting():
            async with self.turn:
                if members := self._next_batch():
                    await self._try(Batch(self._merger, members, findings, refused), members)
                    refused.update(member.task_id for member in members if member.refused)

    async def _try(self, batch: Batch, members: list[Member]) -> None:
        attempt = asyncio.create_task(batch.run())
        self._trying = batch, attempt
        await asyncio.wait([attempt])
        self._trying = None
        if not attempt.cancelled() and isinstance(fault := attempt.exception(), Exception):
            for member in members:  # it is the target's, or the machine's
                member.refuse(fault)

    def _waiting(self) -> list[Member]:
        self._members = sorted((member for member in self._members if member.open), key=lambda it: it.asked_at)
        return self._members

    def _next_batch(self) -> list[Member]:
        waiting = self._waiting()
        return list(itertools.takewhile(lambda member: not member.order.one_by_one, waiting)) or waiting[:1]
