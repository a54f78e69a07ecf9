"""Starts queued tasks as places come free, and ends their rounds."""

import asyncio
import logging
import sqlite3
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Unpack

from sessions.agent.limits import cost_reached, fresh_ceiling
from sessions.errors import AgentViewError
from sessions.events import Event, Notice, StateChanged
from sessions.lifecycle import transitions
from sessions.lifecycle.changes import Changes
from sessions.supervisor.core import dependencies
from sessions.supervisor.core.faults import FULL_DISK_RETRY_SECONDS, describe
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.worktrees.services import Worktrees
from sessions.task import Task

_log = logging.getLogger(__name__)
_SECONDS_FOR_A_COMMAND = 0.2


class Scheduler:
    """A round that waits for the user, or for its parts, keeps its coroutine, but gives up its place."""

    def __init__(self, tasks: TaskRegistry, worktrees: Worktrees, max_running: int) -> None:
        self._tasks, self._shells, self._checkpoints = tasks, worktrees.shells, worktrees.checkpoints
        self.max_running = max_running
        self.draining = False  # no round may begin another step
        self._rounds: dict[str, asyncio.Task[None]] = {}
        self._ending: set[str] = set()
        self._halting: set[str] = set()
        self._held: set[str] = set()
        self._fill_is_due = False

    def start(self, work: Callable[[str], Awaitable[None]], settle: Callable[[str], Awaitable[None]]) -> None:
        """`work` runs one round of a task, and returns when it is done. `settle` runs just before it shows as done."""
        self._work, self._settle = work, settle
        for task in self._tasks.open_tasks():
            if _holds_place(task):  # a lead that waits goes on waiting
                self._tasks.transition(task.id, transitions.resumed, Notice(text="The supervisor restarted; resuming."))
            elif task.state == "done" and task.goal.open_items:  # as the first release could leave one
                self._tasks.transition(task.id, transitions.goal_edited)
        self._tasks.listen(lambda _, update: self._fill_soon() if isinstance(update, StateChanged) else None)
        self._fill_soon()

    @property
    def busy(self) -> bool:
        return any(_holds_place(self._tasks.get(task_id)) for task_id in self._rounds.keys() - self._held)

    def start_round(self, task_id: str, *events: Event, **changes: Unpack[Changes]) -> Task:
        changes["ceiling"] = fresh_ceiling(self._tasks.get(task_id))
        return self._tasks.transition(task_id, transitions.continued, *events, **changes)

    async def sit_out(self, task_id: str) -> None:
        """For a round that has just given up its place. Returns when it has one again."""
        self._fill_soon()
        await self._tasks.until(task_id, _holds_place)

    async def hold_if_draining(self, task_id: str) -> None:
        """At a step's boundary: wait here to be cancelled, if another supervisor is to take over."""
        if self.draining:
            self._held.add(task_id)
            try:
                await asyncio.Future()
            finally:
                self._held.discard(task_id)

    async def halt(self, task_id: str) -> None:
        """End the round and every process of the task. If it was at work or waiting, it is now stopped."""
        self._halting.add(task_id)
        try:
            await self._cancel(task_id)
            await self._shells.close(task_id)
            if self._tasks.get(task_id).state in transitions.IN_A_ROUND:
                await self._commit(task_id)
                self._tasks.transition(task_id, transitions.stopped)
            elif (task := self._tasks.get(task_id)).landing_by_itself and not task.merging:
                why = transitions.HELD_BY_STOP
                self._tasks.record(task_id, Notice(text=f"It waits for you to merge it. {why}"), held=why)
        finally:
            self._halting.discard(task_id)

    async def shut_down(self) -> None:
        """Let go of every round and leave its state as it is, for the next supervisor to resume."""
        self.draining = True
        await asyncio.gather(*map(self._cancel, list(self._rounds)))
        await asyncio.gather(*map(self._shells.close, self._shells.task_ids))

    async def _cancel(self, task_id: str) -> None:
        if running := self._rounds.get(task_id):
            if task_id not in self._ending:
                running.cancel()
            await asyncio.wait([running])

    def _fill_soon(self) -> None:
        if not self._fill_is_due:
            self._fill_is_due = True
            asyncio.get_running_loop().call_later(0, self._fill)

    def _fill(self) -> None:
        self._fill_is_due, tasks = False, self._tasks.open_tasks()
        places = self.max_running - sum(map(_holds_place, tasks))
        try:
            for task in tasks:
                if task.state == "queued" and places > 0 and self._may_start(task):
                    self._begin(task.id)
                    places -= 1
                elif dependencies.may_wait_again(self._tasks, task):
                    self._requeue(task.id)
        except sqlite3.OperationalError:
            asyncio.get_running_loop().call_later(FULL_DISK_RETRY_SECONDS, self._fill_soon)

    def _requeue(self, task_id: str) -> None:
        if self._tasks.lock(task_id).locked():  # by a command, which counts on its state
            asyncio.get_running_loop().call_later(_SECONDS_FOR_A_COMMAND, self._fill_soon)
        else:
            self.start_round(task_id, Notice(text="What it was to start after is back, so it waits again."))

    def _may_start(self, task: Task) -> bool:
        if self.draining or task.id in self._halting or task.id in self._ending:
            return False
        if gone := dependencies.discarded(self._tasks, task):
            self._tasks.transition(
                task.id, partial(transitions.failed, error=dependencies.stranding(self._tasks, gone))
            )
        return not (
            dependencies.awaited(self._tasks, task) or (task.parent and self._is_held_by_lead(task, task.parent))
        )

    def _is_held_by_lead(self, part: Task, lead_id: str) -> bool:
        lead = self._tasks.get(lead_id)
        return cost_reached(lead) or not any(each.id == part.id and not each.set_aside for each in lead.open_parts)

    def _begin(self, task_id: str) -> None:
        self._tasks.transition(task_id, transitions.started)
        if task_id not in self._rounds:
            self._rounds[task_id] = asyncio.create_task(self._round(task_id), name=task_id)
            self._rounds[task_id].add_done_callback(lambda _: self._forget(task_id))

    def _forget(self, task_id: str) -> None:
        del self._rounds[task_id]
        self._ending.discard(task_id)
        self._fill_soon()

    async def _round(self, task_id: str) -> None:
        error = None
        try:
            await self._work(task_id)
        except Exception as fault:  # whatever it is, it fails this task alone
            error = describe(fault)
        self._ending.add(task_id)
        await self._shells.close(task_id)
        while True:
            try:
                return await self._end(task_id, error)
            except sqlite3.OperationalError:
                _log.exception("cannot record the end of %s", task_id)
                if self.draining or task_id in self._halting:
                    return None
                await asyncio.sleep(FULL_DISK_RETRY_SECONDS)

    async def _end(self, task_id: str, error: str | None) -> None:
        problem = await self._commit(task_id)
        if error := error or problem:
            self._tasks.transition(task_id, partial(transitions.failed, error=error))
        else:
            if not self._tasks.get(task_id).parent:  # which goes straight to the queue, where all that is looked at
                await self._settle(task_id)
            self._tasks.transition(task_id, transitions.finished)

    async def _commit(self, task_id: str) -> str | None:
        """Returns why the round's work could not be committed, if it could not."""
        try:
            if self._tasks.get(task_id).tree is not None:
                await self._checkpoints.commit_round(task_id)
        except (AgentViewError, OSError) as fault:
            problem = f"Its work is in its worktree, but could not be committed. {describe(fault)}"
            self._tasks.record(task_id, Notice(text=problem, level="error"))
            return problem
        return None


def _holds_place(task: Task) -> bool:
    return task.state == "running" and not task.waits_for_parts
