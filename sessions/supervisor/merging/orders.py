"""Sees one merge order through: into its lane, back to its agent if need be, and on to its outcome."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from sessions.agent.limits import cost_reached
from sessions.errors import AgentViewError
from sessions.lifecycle import transitions
from sessions.store import facts
from sessions.store.facts import MergeTicket
from sessions.supervisor.merging import refusals
from sessions.supervisor.merging.lane import Lane
from sessions.supervisor.merging.members import Member
from sessions.supervisor.merging.progress import WAITING
from sessions.supervisor.merging.recovery import Recovery
from sessions.supervisor.merging.resolving import Resolver
from sessions.supervisor.merging.wording import ConflictRefusal, ResolvableRefusal
from sessions.task import MergeOrder, Task

MAX_HAND_BACKS = 3


class Orders:
    def __init__(self, recovery: Recovery, resolver: Resolver) -> None:
        self._recovery, self._resolver, self._tasks = recovery, resolver, recovery.merger.tasks
        self.lanes: defaultdict[tuple[str, str], Lane] = defaultdict(lambda: Lane(recovery.merger))
        self.with_agent: set[str] = set()  # their own agents are at work for them
        self.behind: set[str] = set()  # they wait for another task, and so perhaps for its agent

    def ticket(self, task_id: str) -> MergeTicket:
        return self._tasks.store.get(facts.MERGE_TICKET, task_id) or MergeTicket()

    async def carry_out(self, task: Task, order: MergeOrder) -> None:
        """Returns when the task has landed, and raises if it is refused."""
        await self._keep_order(task, order)
        while True:
            ticket = self.ticket(task.id)
            if ticket.hand_backs:
                await self._await_agent(task.id)
            if task.parent and self._tasks.get(task.parent).at_work:
                await self._wait_behind(task.id, task.parent, "pause", lambda lead: lead.at_work)
            try:
                return await self._land(task, order, ticket)
            except refusals.TargetBusyError:
                if not task.parent:
                    raise
            except ResolvableRefusal as refusal:
                if not order.resolve or ticket.hand_backs >= MAX_HAND_BACKS:
                    raise
                if isinstance(refusal, ConflictRefusal) and (other := self._resolving(task, order)):
                    await self._wait_behind(task.id, other.id, "be resolved", self._will_land_soon)
                    continue
                self._tasks.store.put(facts.MERGE_TICKET, task.id, replace(ticket, hand_backs=ticket.hand_backs + 1))
                async with self._tasks.lock(task.id):
                    refusals.require_order(self._tasks.get(task.id))
                    await self._resolver.hand_back(task.id, order.into, refusal)

    async def _land(self, task: Task, order: MergeOrder, ticket: MergeTicket) -> None:
        lane = self.lanes[task.git_dir, order.into]
        if await self._settle(task.id, lane):
            return
        if ticket.hand_backs:  # the user asked for its agent to change the files
            order = replace(order, seen=None)
        try:
            await lane.land(Member(task.id, order, ticket.asked_at))
        except Exception:  # a full disk, say, may have struck after the target moved
            if not await self._settle(task.id, lane):
                raise

    async def _settle(self, task_id: str, lane: Lane) -> bool:
        """Deal with what a fault left half done, and return whether the task has landed."""
        if self._recovery.is_unsettled(task_id):
            async with lane.turn, self._tasks.lock(task_id):
                await self._recovery.settle(task_id)
        if merged := self._tasks.get(task_id).state == "merged":
            self._recovery.merger.tidier.begin([task_id])
        return merged

    async def _await_agent(self, task_id: str) -> None:
        with _among(self.with_agent, task_id):
            task = await self._tasks.until(task_id, lambda task: task.state not in transitions.IN_A_ROUND)
        if task.state in ("stopped", "failed"):
            raise AgentViewError(
                f"Its agent {task.state} before it had finished resolving. Continue it, or finish by hand in "
                f"{task.worktree}; then merge again."
            )
        if task.review_blocks:  # the user asked for the merge before there were these findings
            raise AgentViewError("Its reviewer objects to it as it was resolved. Read the findings, then merge again.")
        self._tasks.record(task_id, activity=WAITING)

    async def _keep_order(self, task: Task, order: MergeOrder) -> None:
        """Where one task lands on another's branch, their lanes must not race: that branch goes when its task lands.

        A lead that delegates while it resolves a conflict is the exception, since it waits for its parts.
        """

        def is_ahead(other: Task) -> bool:
            nested = other.merging and (other.branch == order.into or other.merging.into == task.branch)
            earlier = nested and other.id != task.parent and self._rank(other) < self._rank(task)
            return bool(earlier) and self._will_land_soon(other)

        while other := next(filter(is_ahead, self._tasks.open_tasks(task.git_dir)), None):
            await self._wait_behind(task.id, other.id, "land", is_ahead)

    def _rank(self, task: Task) -> tuple[float, str]:
        return self.ticket(task.id).asked_at, task.id

    def _resolving(self, task: Task, order: MergeOrder) -> Task | None:
        """A task that is about to move the target. To resolve a conflict now would be to do it twice."""
        for other in self._tasks.open_tasks(task.git_dir):
            same_lane = other.merging and other.merging.into == order.into and other.id != task.id
            if (
                same_lane
                and self._will_land_soon(other)
                and other.id not in self.behind
                and self.ticket(other.id).hand_backs
            ):
                return other
        return None

    async def _wait_behind(self, task_id: str, other_id: str, to: str, holds_up: Callable[[Task], bool]) -> None:
        self._tasks.record(task_id, activity=f"Waiting for {other_id} to {to}")
        with _among(self.behind, task_id):
            await self._tasks.until(other_id, lambda other: not holds_up(other), also=self._tasks.get(other_id).parent)
        self._tasks.record(task_id, activity=WAITING)

    def _will_land_soon(self, task: Task) -> bool:
        unfunded = task.parent and task.state == "queued" and cost_reached(self._tasks.get(task.parent))
        return bool(task.merging) and not ((task.needs_user or unfunded) and self.ticket(task.id).hand_backs)


@contextlib.contextmanager
def _among(group: set[str], task_id: str) -> Iterator[None]:
    group.add(task_id)
    try:
        yield
    finally:
        group.discard(task_id)
