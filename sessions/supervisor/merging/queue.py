"""The merge queue. Merges into one target take turns, and an order outlives the supervisor that took it."""

import asyncio
import contextlib
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Coroutine
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from sessions.errors import AgentViewError, DisconnectedError
from sessions.events import Notice
from sessions.reports import MergePreview, MergeResult
from sessions.supervisor.archive import Archive
from sessions.supervisor.board import Board
from sessions.supervisor.checkpoints import Checkpoints
from sessions.supervisor.commands import Caller, command
from sessions.supervisor.environments import Environments
from sessions.supervisor.faults import describe
from sessions.supervisor.forecast import Forecast
from sessions.supervisor.merging.committer import Committer
from sessions.supervisor.merging.lander import Lander
from sessions.supervisor.merging.moves import Moves
from sessions.supervisor.merging.recovery import Recovery
from sessions.supervisor.merging.refusals import require_at_rest, target_of
from sessions.supervisor.merging.unmerger import Unmerger
from sessions.supervisor.merging.wording import UnfitError
from sessions.supervisor.proof import Proof
from sessions.supervisor.scheduler import Scheduler
from sessions.supervisor.setups import Setups
from sessions.supervisor.shells import Shells
from sessions.supervisor.trials import Trials
from sessions.supervisor.workbench import Workbench
from sessions.supervisor.worktrees import Worktrees
from sessions.task import MergeOrder, Strategy, Task, within_limit
from sessions.text import printable

MAX_HAND_BACKS = 3
_TICKET = "merge ticket"
_STOPPED = "It was stopped before it could land. Merge it again when it is ready."
_WAITING = "Waiting to merge"


class _Ticket(Struct, frozen=True):
    """How far an open order has got."""

    asked_at: float = 0.0
    hand_backs: int = 0


class MergeQueue:
    def __init__(
        self,
        board: Board,
        bench: Workbench,
        environments: Environments,
        proof: Proof,
        setups: Setups,
        trials: Trials,
        checkpoints: Checkpoints,
        worktrees: Worktrees,
        archive: Archive,
        scheduler: Scheduler,
        shells: Shells,
        forecast: Forecast,
    ) -> None:
        self._board, self._environments, self._forecast = board, environments, forecast
        self._moves = Moves(board, bench)
        shared = (Committer(board, bench, shells), self._moves, trials)
        self._lander = Lander(board, bench, proof, setups, checkpoints, worktrees, archive, scheduler, *shared)
        self._unmerger = Unmerger(board, bench, checkpoints, archive, *shared)
        self._recovery = Recovery(board, self._lander, self._unmerger, *shared)
        self._lanes: defaultdict[tuple[str, str], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._orders: dict[str, asyncio.Task[MergeResult]] = {}
        self._jobs: set[asyncio.Task[Any]] = set()

    @command
    async def preview_merge(self, task: Task, into: str | None = None) -> MergePreview:
        return await self._lander.preview(task, into)

    @command
    async def merge(
        self,
        caller: Caller,
        tasks: list[Task],
        into: str | None = None,
        strategy: Strategy = "squash",
        message: str | None = None,
        resolve: bool = False,
    ) -> list[MergeResult]:
        text = printable(within_limit(message or "", "The message")).strip() or None
        how = MergeOrder(into=into or "", strategy=strategy, message=text, resolve=resolve)
        return await asyncio.gather(*(self._order(task.id, how, caller) for task in tasks))

    @command
    async def unmerge(self, caller: Caller, task: Task) -> Task:
        self._environments.replenish(task, caller.env)
        async with self._turn(task, task.landed.into if task.landed else ""):
            task = self._board.get(task.id)
            if task.state != "merged" or not task.landed:
                raise AgentViewError(f"Task {task.id} is {task.state}, so there is no merge to take back.")
            await self._unmerger.unmerge(task, task.landed)
        return self._board.get(task.id)

    async def markers(self, task_id: str) -> list[str]:
        """The files that still hold conflict markers from a resolve."""
        return await self._lander.markers(task_id)

    async def recover(self) -> None:
        """Settle what the last supervisor left half done, then take up its orders in their turn."""
        await self._recovery.settle_all()
        waiting = [task.id for task in self._board.open_tasks() if task.merging]
        for task_id in sorted(waiting, key=lambda task_id: self._ticket(task_id).asked_at):
            self._begin(task_id)

    async def call_off(self, task_id: str) -> None:
        """End the task's open order, with its check or its hooks, unless the target is already being moved."""
        if (landing := self._orders.get(task_id)) and task_id not in self._moves.unclosed:
            self._refuse(task_id, AgentViewError(_STOPPED))
            landing.cancel()
            await asyncio.wait([landing])
            self._board.record(task_id, activity=None)

    async def shut_down(self) -> None:
        """Let go of the open orders, for the next supervisor to take up."""
        for job in self._jobs:
            job.cancel()
        await asyncio.gather(*self._jobs, return_exceptions=True)

    async def _order(self, task_id: str, how: MergeOrder, caller: Caller) -> MergeResult:
        """Open an order, or join the one that is open, and wait for its outcome."""
        task = self._board.get(task_id)
        self._environments.replenish(task, caller.env)
        if task_id not in self._orders:
            try:
                require_at_rest(task)
                order = replace(how, into=target_of(task, how.into))
            except AgentViewError as refusal:
                return self._refuse(task_id, refusal)
            self._board.store.remember(_TICKET, task_id, _Ticket(time.time()))
            self._board.record(task_id, merging=order, activity=_WAITING, refusal=None)
            self._begin(task_id)
        elif task.merging and how.into not in ("", task.merging.into):
            return MergeResult(task=task, refusal=f"It is already being merged into {task.merging.into}.")
        return await self._outcome(task_id)

    def _begin(self, task_id: str) -> None:
        self._orders[task_id] = self._spawn(self._carry_out(task_id))
        self._orders[task_id].add_done_callback(lambda _: self._orders.pop(task_id))

    async def _outcome(self, task_id: str) -> MergeResult:
        landing = self._orders[task_id]
        asking = self._spawn(self._board.until(task_id, self._agent_asks))
        await asyncio.wait((landing, asking), return_when=asyncio.FIRST_COMPLETED)
        asking.cancel()
        if landing.cancelled() and not (task := self._board.get(task_id)).merging:
            return MergeResult(task=task, refusal=_STOPPED)
        if landing.cancelled():
            raise DisconnectedError("The supervisor stopped. The merge goes on when it next starts.")
        if landing.done():
            return landing.result()
        later = "Its agent needs you before it can go on resolving. Answer it, and it lands when it finishes."
        return MergeResult(task=self._board.get(task_id), refusal=later)

    async def _carry_out(self, task_id: str) -> MergeResult:
        task = self._board.get(task_id)
        order = task.merging
        assert order
        try:
            while not await self._try(task, order):
                pass
            result = MergeResult(task=self._board.get(task_id))
        except Exception as fault:  # whatever it is, the rest of the queue goes on
            await self._forecast.note_refusal(task_id)
            result = self._refuse(task_id, fault, lasting=True)
        self._board.store.forget(_TICKET, task_id)
        return result

    async def _try(self, task: Task, order: MergeOrder) -> bool:
        """Returns whether the task landed. If not, its agent is now at work on the cause."""
        ticket = self._ticket(task.id)
        if ticket.hand_backs or (order.resolve and self._board.get(task.id).active):
            await self._await_agent(task.id)
        async with self._turn(task, order.into):
            if not self._board.get(task.id).merging:
                raise AgentViewError("It was rewound or discarded meanwhile.")
            await self._recovery.settle(task.id)
            if self._board.get(task.id).state == "merged":
                return True
            try:
                await self._lander.land(task.id, order)
            except UnfitError as unfit:
                if not order.resolve or ticket.hand_backs >= MAX_HAND_BACKS:
                    raise
                await self._lander.hand_back(task.id, order.into, unfit)
                self._board.store.remember(_TICKET, task.id, replace(ticket, hand_backs=ticket.hand_backs + 1))
                return False
        return True

    async def _await_agent(self, task_id: str) -> None:
        task = await self._board.until(task_id, lambda task: not task.active and task.state != "needs_input")
        if task.state in ("stopped", "failed"):
            raise AgentViewError(
                f"Its agent {task.state} before it had finished resolving. Continue it, or finish by hand in "
                f"{task.worktree}; then merge again."
            )
        self._board.record(task_id, activity=_WAITING)

    def _agent_asks(self, task: Task) -> bool:
        return task.state == "needs_input" and self._ticket(task.id).hand_backs > 0

    def _refuse(self, task_id: str, fault: Exception, *, lasting: bool = False) -> MergeResult:
        """A `lasting` refusal is about the work, and not about the moment at which the user asked."""
        refusal, task = describe(fault), self._board.get(task_id)
        told = Notice(text=f"Not merged. {refusal}", level="warning")
        kept = refusal if lasting and not (task.closed or task.active) else task.refusal
        activity = task.activity if task.active else None
        task = self._board.record(task_id, told, merging=None, refusal=kept, activity=activity)
        return MergeResult(task=task, refusal=refusal, resolvable=isinstance(fault, UnfitError))

    @contextlib.asynccontextmanager
    async def _turn(self, task: Task, into: str) -> AsyncIterator[None]:
        async with self._lanes[task.git_dir, into], self._board.lock(task.id):
            yield

    def _ticket(self, task_id: str) -> _Ticket:
        return self._board.store.recall(_TICKET, task_id, _Ticket) or _Ticket()

    def _spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        job = asyncio.create_task(work)
        self._jobs.add(job)
        job.add_done_callback(self._jobs.discard)
        return job
