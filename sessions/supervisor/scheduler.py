"""Starts queued tasks as places come free, and ends their rounds."""

import asyncio
import logging
import sqlite3
from collections.abc import Awaitable, Callable
from typing import Any

from sessions.agent.limits import fresh_ceiling
from sessions.errors import AgentViewError
from sessions.events import Event, Notice, StateChanged
from sessions.supervisor.board import Board
from sessions.supervisor.checkpoints import Checkpoints
from sessions.supervisor.faults import describe
from sessions.supervisor.shells import Shells
from sessions.supervisor.standing import Standing
from sessions.task import Task

_log = logging.getLogger(__name__)
_FULL_DISK_RETRY_SECONDS = 2


class Scheduler:
    """A round that waits for the user keeps its coroutine, but gives up its place."""

    def __init__(
        self, board: Board, shells: Shells, checkpoints: Checkpoints, standing: Standing, max_running: int
    ) -> None:
        self._board, self._shells, self._checkpoints, self._standing = board, shells, checkpoints, standing
        self.max_running = max_running
        self.draining = False  # no round may begin another step
        self._rounds: dict[str, asyncio.Task[None]] = {}
        self._ending: set[str] = set()
        self._halting: set[str] = set()
        self._held: set[str] = set()
        self._work: Callable[[str], Awaitable[None]] | None = None

    def start(self, work: Callable[[str], Awaitable[None]]) -> None:
        """`work` runs one round of a task, and returns when it is done."""
        self._work = work
        for task in self._board.open_tasks():
            if task.state == "running":
                self._board.record(task.id, Notice(text="The supervisor restarted; resuming."), state="queued")
        self._board.listen(lambda _, update: self._fill_soon() if isinstance(update, StateChanged) else None)
        self._fill_soon()

    @property
    def busy(self) -> bool:
        return any(self._board.get(task_id).state == "running" for task_id in self._rounds.keys() - self._held)

    def start_round(self, task_id: str, *events: Event, **changes: Any) -> Task:
        ceiling = fresh_ceiling(self._board.get(task_id))
        return self._board.record(task_id, *events, state="queued", ceiling=ceiling, **changes)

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
            if self._board.get(task_id).state in ("queued", "running", "needs_input"):
                await self._end(task_id, "stopped")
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

    def _fill_soon(self, delay: float = 0) -> None:
        asyncio.get_running_loop().call_later(delay, self._fill)

    def _fill(self) -> None:
        tasks = self._board.open_tasks()
        places = self.max_running - sum(task.state == "running" for task in tasks)
        try:
            for task in tasks:
                if task.state == "queued" and places > 0 and self._may_start(task):
                    self._begin(task.id)
                    places -= 1
        except sqlite3.OperationalError:
            self._fill_soon(_FULL_DISK_RETRY_SECONDS)

    def _may_start(self, task: Task) -> bool:
        if self.draining or task.id in self._halting or task.id in self._ending:
            return False
        if task.after is None or task.tree is not None:
            return True
        other = self._board.get(task.after)
        if other.state == "discarded":
            error = f"It was to start after {other.id}, which was discarded. Continue it to start it anyway."
            self._board.record(task.id, state="failed", error=error)
        return other.state == "merged"

    def _begin(self, task_id: str) -> None:
        self._board.record(task_id, state="running")
        if task_id not in self._rounds:
            self._rounds[task_id] = asyncio.create_task(self._round(task_id), name=task_id)
            self._rounds[task_id].add_done_callback(lambda _: self._forget(task_id))

    def _forget(self, task_id: str) -> None:
        del self._rounds[task_id]
        self._ending.discard(task_id)
        self._fill_soon()

    async def _round(self, task_id: str) -> None:
        assert self._work
        error = None
        try:
            await self._work(task_id)
        except Exception as fault:  # whatever it is, it fails this task alone
            error = describe(fault)
        self._ending.add(task_id)
        await self._shells.close(task_id)
        while True:
            try:
                return await self._end(task_id, "failed" if error else "done", error)
            except sqlite3.OperationalError:
                _log.exception("cannot record the end of %s", task_id)
                if self.draining or task_id in self._halting:
                    return None
                await asyncio.sleep(_FULL_DISK_RETRY_SECONDS)

    async def _end(self, task_id: str, state: str, error: str | None = None) -> None:
        try:
            if self._board.get(task_id).tree is not None:
                await self._checkpoints.commit_round(task_id)
        except (AgentViewError, OSError) as fault:
            problem = f"Its work is in its worktree, but could not be committed. {describe(fault)}"
            self._board.record(task_id, Notice(text=problem, level="error"))
            state, error = ("failed", problem) if state == "done" else (state, error)
        if state == "done":
            await self._standing.settle(task_id)
        task = self._board.get(task_id)
        if state != "done":
            self._board.record(task_id, state=state, error=error)
        elif task.waiting or task.goal.open_items:  # the user spoke up while the round was ending
            self._board.record(task_id, state="queued")
        else:
            self._board.record(task_id, state="done", instruction=None)
