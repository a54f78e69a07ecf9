"""The merge queue: its calls, and the open orders, each of which outlives the supervisor that took it."""

import asyncio
import sqlite3
import time
from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from sessions import lifecycle
from sessions.errors import AgentViewError, DisconnectedError, OutdatedError
from sessions.events import Notice
from sessions.lifecycle.changes import Changes
from sessions.lifecycle.transitions import HELD_BY_STOP
from sessions.reports import MergeResult
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.store import facts
from sessions.store.facts import MergeTicket
from sessions.supervisor.core.faults import FULL_DISK_RETRY_SECONDS, describe
from sessions.supervisor.core.services import Core
from sessions.supervisor.merging.committer import Committer
from sessions.supervisor.merging.forecast import ForecastWatcher
from sessions.supervisor.merging.merger import Merger
from sessions.supervisor.merging.orders import Orders
from sessions.supervisor.merging.progress import WAITING
from sessions.supervisor.merging.recovery import Recovery
from sessions.supervisor.merging.refusals import require_same_files, target_of
from sessions.supervisor.merging.resolving import Resolver
from sessions.supervisor.merging.target_updates import TargetUpdates
from sessions.supervisor.merging.tidying import Tidier
from sessions.supervisor.merging.unmerger import Unmerger
from sessions.supervisor.merging.wording import ResolvableRefusal
from sessions.supervisor.running.archive import Archive
from sessions.supervisor.worktrees.services import Worktrees
from sessions.task import MergeOrder, Task
from sessions.text import printable

_FEW = 10  # a call for no more tasks than this returns only when they have been put away too


class MergeQueue:
    def __init__(self, core: Core, worktrees: Worktrees, archive: Archive, forecast: ForecastWatcher) -> None:
        tasks, scheduler = core.tasks, archive.scheduler
        self._tasks, self._environments, self._forecast = tasks, core.environments, forecast
        self._checkpoints = worktrees.checkpoints
        self.tidier, updates = Tidier(tasks, archive), TargetUpdates(tasks, worktrees.git_worker)
        committer = Committer(tasks, worktrees.git_worker, worktrees.shells)
        self._unmerger = Unmerger(tasks, worktrees, archive, committer, updates)
        self._recovery = Recovery(Merger(tasks, worktrees, scheduler, committer, updates, self.tidier), self._unmerger)
        self._orders = Orders(self._recovery, Resolver(tasks, worktrees, scheduler))
        self._open: dict[str, asyncio.Task[MergeResult]] = {}
        self._called_off: WeakKeyDictionary[asyncio.Task[MergeResult], MergeResult] = WeakKeyDictionary()
        self._calls: list[list[str]] = []  # the tasks of each call to merge that is under way

    @calls.Merge.handler
    async def merge(self, call: calls.Merge, caller: Caller) -> list[MergeResult]:
        tasks = [self._tasks.find(name) for name in call.tasks]
        if len(trees := call.trees or (None,) * len(tasks)) != len(tasks):
            raise AgentViewError("A tree stands for one task's files. Give one for each task, or merge one at a time.")
        text = printable(call.message or "").strip() or None
        how = MergeOrder(
            into=call.into or "", strategy=call.strategy, message=text, resolve=call.resolve, one_by_one=call.one_by_one
        )
        targets = {call.into or task.target for task in tasks}
        orders = [replace(how, seen=await self._held_to(*each, targets)) for each in zip(tasks, trees, strict=True)]
        self._calls.append(ids := [task.id for task in tasks])
        try:
            results = await asyncio.gather(*(self._order(*each, caller) for each in zip(ids, orders, strict=True)))
        finally:
            self._calls.remove(ids)
        if len(ids) > _FEW:
            return results
        await self.tidier.hurry(ids)
        return [result if result.refusal else MergeResult(task=self._tasks.get(result.task.id)) for result in results]

    @calls.CallOff.handler
    async def call_off_all(self, call: calls.CallOff, caller: Caller) -> list[Task]:
        ids = [self._tasks.find(name).id for name in call.tasks]
        await self.call_off(ids, "stopped")
        return list(map(self._tasks.get, ids))

    @calls.Unmerge.handler
    async def unmerge(self, call: calls.Unmerge, caller: Caller) -> Task:
        task = self._tasks.find(call.task)
        self._environments.replenish(task, caller.env)
        lifecycle.require(task, "unmerge")  # before the turn too, which a check holds for long
        assert task.landed
        async with self._orders.lanes[task.git_dir, task.landed.into].turn, self._tasks.lock(task.id):
            task = lifecycle.require(self._tasks.get(task.id), "unmerge")
            assert task.landed
            await self._unmerger.unmerge(task, task.landed)
        return self._tasks.get(task.id)

    def place(self, task_id: str, how: MergeOrder) -> None:
        """Open an order. Raises if the task cannot be merged now."""
        task = lifecycle.require(self._tasks.get(task_id), "merge", "It")
        if not task.merging:
            order = replace(how, into=target_of(task, how.into))
            require_same_files(task, order)
            self._tasks.store.put(facts.MERGE_TICKET, task_id, MergeTicket(time.time()))
            self._begin(self._tasks.record(task_id, merging=order, activity=WAITING, refusal=None))

    async def call_off(self, task_ids: Sequence[str], why: str) -> None:
        """End these orders, with their checks and hooks. `why` completes "It was ... before it could land".

        Where the target is already being moved for a task, that move is seen through first.
        """
        ending: list[asyncio.Future[Any]] = []
        late, ended = [], []
        for task_id in task_ids:
            job = self._open.get(task_id)
            if not job and self._tasks.get(task_id).merging:  # on a full disk, its refusal could not be stored
                self._tasks.record(task_id, merging=None, activity=None)
            if not job or job.done() or self._tasks.get(task_id).landed:
                continue
            if moves := [move for lane in self._orders.lanes.values() if (move := lane.move_for(task_id))]:
                ending += moves
                late.append(task_id)
                continue
            ending.append(job)
            if not job.cancelling() and self._tasks.get(task_id).merging:
                refusal = AgentViewError(f"It was {why} before it could land. Merge it again when it is ready.")
                if self._tasks.get(task_id).parent:  # so that it waits for the user, and is not its lead's to mend
                    self._tasks.record(task_id, held=HELD_BY_STOP)
                self._called_off[job] = self._refuse(task_id, refusal)
                job.cancel()
                ended.append(task_id)
        if ending:
            await asyncio.wait(ending)
        for task in map(self._tasks.get, ended):
            if not (task.merging or task.active):  # a set-up that is cut short puts back the activity that it found
                self._tasks.record(task.id, activity=None)
        if late:
            await self.call_off(late, why)

    async def think_again(self, task: Task, why: str) -> None:
        """Hold the task's lock. The user is about to change the task, so no merge of it as it was may go ahead."""
        if task.merging:
            await self.call_off([task.id], why)
        await self.tidier.finish(task.id)

    def is_with_agent(self, task_id: str) -> bool:
        """Whether its agent is at work on what kept it from landing."""
        return task_id in self._orders.with_agent

    @property
    def busy(self) -> bool:
        return self.tidier.busy or any(lane.busy for lane in self._orders.lanes.values())

    @property
    def calls_awaiting_agents(self) -> int:
        """A supervisor that is making way holds every agent, so it must not wait for these."""
        open_orders = ({task_id for task_id in ids if task_id in self._open} for ids in self._calls)
        return sum(bool(ids) and ids <= self._orders.with_agent | self._orders.behind for ids in open_orders)

    async def recover(self) -> None:
        """Settle what the last supervisor left half done, then take up its orders."""
        await self._recovery.settle_all()
        for task in self._tasks.open_tasks():
            if task.merging:
                self._begin(self._tasks.record(task.id, batch=None))

    async def shut_down(self) -> None:
        """Let go of the open orders, for the next supervisor to take up."""
        for job in (jobs := list(self._open.values())):
            job.cancel()
        await asyncio.gather(*(lane.shut_down() for lane in self._orders.lanes.values()), self.tidier.shut_down())
        await asyncio.gather(*jobs, return_exceptions=True)

    async def _held_to(self, task: Task, seen: str | None, targets: set[str | None]) -> str | None:
        """None for a task that is as it was seen, but is to gain the work of others in the same call."""
        if seen is None or task.active:
            return seen
        if seen != task.tree or task.branch in targets:  # the files may have been put back, or edited
            task = await self._checkpoints.refresh(task)
        return None if seen == task.tree and task.branch in targets else seen

    async def _order(self, task_id: str, how: MergeOrder, caller: Caller) -> MergeResult:
        """Open an order, or join the one that is open, and wait for its outcome."""
        while (ending := self._open.get(task_id)) and (ending.done() or ending.cancelling()):
            await asyncio.wait([ending])
        task = self._tasks.get(task_id)
        self._environments.replenish(task, caller.env)
        if task.merging and task_id not in self._open:  # on a full disk, its refusal could not be stored
            task = self._tasks.record(task_id, merging=None)
        if task_id not in self._open or not (task.merging or task.landed):  # a `post-merge` hook can outlast a round
            try:
                self.place(task_id, how)
            except AgentViewError as refusal:
                return self._refuse(task_id, refusal)
        elif task.merging and how.into not in ("", task.merging.into):
            return MergeResult(task=task, refusal=f"It is already being merged into {task.merging.into}.")
        elif task.merging and how.seen not in (None, task.merging.seen, task.tree):
            return MergeResult(task=task, refusal="It is already being merged, with other files. Look at it again.")
        return await self._outcome(task_id)

    def _begin(self, task: Task) -> None:
        def forget(job: asyncio.Task[MergeResult]) -> None:
            if self._open.get(task.id) is job:
                del self._open[task.id]

        self._open[task.id] = asyncio.create_task(self._see_through(task))
        self._open[task.id].add_done_callback(forget)

    async def _outcome(self, task_id: str) -> MergeResult:
        landing = self._open[task_id]
        asking = asyncio.create_task(self._tasks.until(task_id, self._agent_asks))
        try:
            await asyncio.wait((landing, asking), return_when=asyncio.FIRST_COMPLETED)
        finally:
            asking.cancel()
        if landing in self._called_off:
            return self._called_off[landing]
        if landing.cancelled():
            raise DisconnectedError("The supervisor stopped. The merge goes on when it next starts.")
        if landing.done():
            return landing.result()
        later = "Its agent needs you before it can go on resolving. Answer it, and it lands when it finishes."
        return MergeResult(task=self._tasks.get(task_id), refusal=later)

    async def _see_through(self, task: Task) -> MergeResult:
        """A full disk can keep even a refusal from being stored. Nobody would ask again for an automatic merge."""
        while True:
            try:
                return await self._carry_out(task)
            except sqlite3.OperationalError:
                if not (task.auto_merge and self._tasks.get(task.id).merging):
                    raise
            await asyncio.sleep(FULL_DISK_RETRY_SECONDS)

    async def _carry_out(self, task: Task) -> MergeResult:
        assert task.merging
        try:
            await self._orders.carry_out(task, task.merging)
            result = MergeResult(task=self._tasks.get(task.id))
        except Exception as fault:  # whatever it is, the rest of the queue goes on
            await self._forecast.note_refusal(task.id)
            result = self._refuse(task.id, fault, lasting=not isinstance(fault, OutdatedError))
        if not self._tasks.get(task.id).merging:  # or the ticket is a later order's
            self._tasks.store.drop(facts.MERGE_TICKET, task.id)
        return result

    def _agent_asks(self, task: Task) -> bool:
        return task.needs_user and self.is_with_agent(task.id)

    def _refuse(self, task_id: str, fault: Exception, *, lasting: bool = False) -> MergeResult:
        """A `lasting` refusal is about the work, and not about the moment at which the user asked."""
        refusal, resolvable, task = describe(fault), isinstance(fault, ResolvableRefusal), self._tasks.get(task_id)
        if task.state == "merged" and not lasting:  # as when the answer to an earlier call was lost
            return MergeResult(task=task, refusal=refusal)
        changes = Changes(merging=None, activity=task.activity if task.active else None)
        if lasting and not (task.closed or task.active):
            changes |= Changes(refusal=refusal, resolvable=resolvable)
        task = self._tasks.record(task_id, Notice(text=f"Not merged. {refusal}", level="warning"), **changes)
        return MergeResult(task=task, refusal=refusal, resolvable=resolvable)
