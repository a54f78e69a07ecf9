"""The merge queue. Merges into one target take turns, and an order outlives the supervisor that took it."""

import asyncio
import contextlib
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Coroutine
from typing import Any

from msgspec.structs import replace

from sessions import lifecycle
from sessions.errors import AgentViewError, DisconnectedError
from sessions.events import Notice
from sessions.lifecycle import transitions
from sessions.lifecycle.changes import Changes
from sessions.reports import MergePreview, MergeResult
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.store import facts
from sessions.store.facts import MergeTicket
from sessions.supervisor.core.faults import describe
from sessions.supervisor.core.services import Core
from sessions.supervisor.merging.committer import Committer
from sessions.supervisor.merging.forecast import ForecastWatcher
from sessions.supervisor.merging.merger import Merger
from sessions.supervisor.merging.recovery import Recovery
from sessions.supervisor.merging.refusals import target_of
from sessions.supervisor.merging.resolving import Resolver
from sessions.supervisor.merging.target_updates import TargetUpdates
from sessions.supervisor.merging.unmerger import Unmerger
from sessions.supervisor.merging.wording import ResolvableRefusal
from sessions.supervisor.running.archive import Archive
from sessions.supervisor.worktrees.services import Worktrees
from sessions.task import MergeOrder, Task, within_limit
from sessions.text import printable

MAX_HAND_BACKS = 3
_STOPPED = "It was stopped before it could land. Merge it again when it is ready."
_WAITING = "Waiting to merge"


class MergeQueue:
    def __init__(self, core: Core, worktrees: Worktrees, archive: Archive, forecast: ForecastWatcher) -> None:
        tasks = core.tasks
        self._tasks, self._environments, self._forecast = tasks, core.environments, forecast
        self._updates = TargetUpdates(tasks, worktrees.git_worker)
        committer = Committer(tasks, worktrees.git_worker, worktrees.shells)
        self._merger = Merger(tasks, worktrees, archive, committer, self._updates)
        self._unmerger = Unmerger(tasks, worktrees, archive, committer, self._updates)
        self._resolver = Resolver(tasks, worktrees, archive.scheduler)
        self._recovery = Recovery(tasks, self._merger, self._unmerger, worktrees.trials)
        self._lanes: defaultdict[tuple[str, str], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._orders: dict[str, asyncio.Task[MergeResult]] = {}
        self._awaiting_agent: set[str] = set()
        self._calls: list[list[str]] = []  # the tasks of each call to merge that is under way
        self._jobs: set[asyncio.Task[Any]] = set()

    @calls.PreviewMerge.handler
    async def preview_merge(self, call: calls.PreviewMerge, caller: Caller) -> MergePreview:
        task = self._tasks.find(call.task)
        return await self._merger.preview(task, call.into)

    @calls.Merge.handler
    async def merge(self, call: calls.Merge, caller: Caller) -> list[MergeResult]:
        tasks = [self._tasks.find(name) for name in call.tasks]
        text = printable(within_limit(call.message or "", "The message")).strip() or None
        how = MergeOrder(
            into=call.into or "", strategy=call.strategy, message=text, resolve=call.resolve, one_by_one=call.one_by_one
        )
        self._calls.append(ids := [task.id for task in tasks])
        try:
            return await asyncio.gather(*(self._order(task_id, how, caller) for task_id in ids))
        finally:
            self._calls.remove(ids)

    @calls.CallOff.handler
    async def call_off_all(self, call: calls.CallOff, caller: Caller) -> list[Task]:
        ids = [self._tasks.find(name).id for name in call.tasks]
        await asyncio.gather(*map(self.call_off, ids))
        return list(map(self._tasks.get, ids))

    def place(self, task_id: str, how: MergeOrder) -> None:
        """Open an order. Raises if the task cannot be merged now."""
        task = lifecycle.require(self._tasks.get(task_id), "merge", "It")
        order = replace(how, into=target_of(task, how.into))
        self._tasks.store.put(facts.MERGE_TICKET, task_id, MergeTicket(time.time()))
        self._tasks.record(task_id, merging=order, activity=_WAITING, refusal=None)
        self._begin(task_id)

    @property
    def calls_awaiting_agents(self) -> int:
        """A supervisor that is making way holds every agent, so it must not wait for these."""
        open_orders = ({task_id for task_id in ids if task_id in self._orders} for ids in self._calls)
        return sum(bool(ids) and ids <= self._awaiting_agent for ids in open_orders)

    @calls.Unmerge.handler
    async def unmerge(self, call: calls.Unmerge, caller: Caller) -> Task:
        task = self._tasks.find(call.task)
        self._environments.replenish(task, caller.env)
        async with self._turn(task, task.landed.into if task.landed else ""):
            task = lifecycle.require(self._tasks.get(task.id), "unmerge")
            assert task.landed
            await self._unmerger.unmerge(task, task.landed)
        return self._tasks.get(task.id)

    async def recover(self) -> None:
        """Settle what the last supervisor left half done, then take up its orders in their turn."""
        await self._recovery.settle_all()
        waiting = [task.id for task in self._tasks.open_tasks() if task.merging]
        for task_id in sorted(waiting, key=lambda task_id: self._ticket(task_id).asked_at):
            self._begin(task_id)

    async def call_off(self, task_id: str) -> None:
        """End the task's open order, with its check or its hooks, unless the target is already being moved."""
        if (landing := self._orders.get(task_id)) and task_id not in self._updates.unclosed:
            self._refuse(task_id, AgentViewError(_STOPPED))
            landing.cancel()
            await asyncio.wait([landing])
            self._tasks.record(task_id, activity=None)

    async def shut_down(self) -> None:
        """Let go of the open orders, for the next supervisor to take up."""
        for job in self._jobs:
            job.cancel()
        await asyncio.gather(*self._jobs, return_exceptions=True)

    async def _order(self, task_id: str, how: MergeOrder, caller: Caller) -> MergeResult:
        """Open an order, or join the one that is open, and wait for its outcome."""
        task = self._tasks.get(task_id)
        self._environments.replenish(task, caller.env)
        if task_id not in self._orders:
            try:
                self.place(task_id, how)
            except AgentViewError as refusal:
                return self._refuse(task_id, refusal)
        elif task.merging and how.into not in ("", task.merging.into):
            return MergeResult(task=task, refusal=f"It is already being merged into {task.merging.into}.")
        return await self._outcome(task_id)

    def _begin(self, task_id: str) -> None:
        self._orders[task_id] = self._spawn(self._carry_out(task_id))
        self._orders[task_id].add_done_callback(lambda _: self._orders.pop(task_id))

    async def _outcome(self, task_id: str) -> MergeResult:
        landing = self._orders[task_id]
        asking = self._spawn(self._tasks.until(task_id, self._agent_asks))
        await asyncio.wait((landing, asking), return_when=asyncio.FIRST_COMPLETED)
        asking.cancel()
        if landing.cancelled() and not (task := self._tasks.get(task_id)).merging:
            return MergeResult(task=task, refusal=_STOPPED)
        if landing.cancelled():
            raise DisconnectedError("The supervisor stopped. The merge goes on when it next starts.")
        if landing.done():
            return landing.result()
        later = "Its agent needs you before it can go on resolving. Answer it, and it lands when it finishes."
        return MergeResult(task=self._tasks.get(task_id), refusal=later)

    async def _carry_out(self, task_id: str) -> MergeResult:
        task = self._tasks.get(task_id)
        order = task.merging
        assert order
        try:
            while not await self._try(task, order):
                pass
            result = MergeResult(task=self._tasks.get(task_id))
        except Exception as fault:  # whatever it is, the rest of the queue goes on
            await self._forecast.note_refusal(task_id)
            result = self._refuse(task_id, fault, lasting=True)
        self._tasks.store.drop(facts.MERGE_TICKET, task_id)
        return result

    async def _try(self, task: Task, order: MergeOrder) -> bool:
        """Returns whether the task landed. If not, its agent is now at work on the cause."""
        ticket = self._ticket(task.id)
        if ticket.hand_backs or (order.resolve and self._tasks.get(task.id).active):
            await self._await_agent(task.id)
        async with self._turn(task, order.into):
            if not self._tasks.get(task.id).merging:
                raise AgentViewError("It was rewound or discarded meanwhile.")
            await self._recovery.settle(task.id)
            if self._tasks.get(task.id).state == "merged":
                return True
            try:
                await self._merger.land(task.id, order)
            except ResolvableRefusal as refusal:
                if not order.resolve or ticket.hand_backs >= MAX_HAND_BACKS:
                    raise
                await self._resolver.hand_back(task.id, order.into, refusal)
                self._tasks.store.put(facts.MERGE_TICKET, task.id, replace(ticket, hand_backs=ticket.hand_backs + 1))
                return False
        return True

    async def _await_agent(self, task_id: str) -> None:
        self._awaiting_agent.add(task_id)
        try:
            task = await self._tasks.until(task_id, lambda task: task.state not in transitions.IN_A_ROUND)
        finally:
            self._awaiting_agent.discard(task_id)
        if task.state in ("stopped", "failed"):
            raise AgentViewError(
                f"Its agent {task.state} before it had finished resolving. Continue it, or finish by hand in "
                f"{task.worktree}; then merge again."
            )
        self._tasks.record(task_id, activity=_WAITING)

    def _agent_asks(self, task: Task) -> bool:
        return task.state == "needs_input" and self._ticket(task.id).hand_backs > 0

    def _refuse(self, task_id: str, fault: Exception, *, lasting: bool = False) -> MergeResult:
        """A `lasting` refusal is about the work, and not about the moment at which the user asked."""
        refusal, resolvable, task = describe(fault), isinstance(fault, ResolvableRefusal), self._tasks.get(task_id)
        changes = Changes(merging=None, activity=task.activity if task.active else None)
        if lasting and not (task.closed or task.active):
            changes |= Changes(refusal=refusal, resolvable=resolvable)
        task = self._tasks.record(task_id, Notice(text=f"Not merged. {refusal}", level="warning"), **changes)
        return MergeResult(task=task, refusal=refusal, resolvable=resolvable)

    @contextlib.asynccontextmanager
    async def _turn(self, task: Task, into: str) -> AsyncIterator[None]:
        async with self._lanes[task.git_dir, into], self._tasks.lock(task.id):
            yield

    def _ticket(self, task_id: str) -> MergeTicket:
        return self._tasks.store.get(facts.MERGE_TICKET, task_id) or MergeTicket()

    def _spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        job = asyncio.create_task(work)
        self._jobs.add(job)
        job.add_done_callback(self._jobs.discard)
        return job
