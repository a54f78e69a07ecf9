"""Lands a task by itself. Each time that it finishes, it is either put in the queue or held for the user."""

import asyncio
import contextlib
import sqlite3

from sessions import lifecycle
from sessions.events import Notice, StateChanged, TaskChanged, Update
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.store import facts
from sessions.supervisor.core.faults import FULL_DISK_RETRY_SECONDS, describe
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.merging import holds
from sessions.supervisor.merging.queue import MergeQueue
from sessions.supervisor.merging.standing import Standing
from sessions.supervisor.teams.keeper import tend
from sessions.task import MergeOrder, Task
from sessions.text import one_line


class AutoMerger:
    def __init__(self, tasks: TaskRegistry, standing: Standing, queue: MergeQueue) -> None:
        self._tasks, self._standing, self._queue = tasks, standing, queue
        self._deciding: dict[str, asyncio.Task[None]] = {}

    @calls.SetAutoMerge.handler
    async def auto_merge(self, call: calls.SetAutoMerge, caller: Caller) -> Task:
        task = self._tasks.find(call.task)
        if call.on:
            lifecycle.require(task, "auto_merge")
            self._tasks.store.drop(facts.MERGES_TRIED, task.id)
        if call.on != task.auto_merge:
            self._tasks.record(task.id, Notice(text=f"Auto-merge is {'on' if call.on else 'off'}."))
        task = self._tasks.record(task.id, auto_merge=call.on, held=None)
        if not call.on and task.merging and (task.merging.tree or task.parent):
            await self._queue.call_off([task.id], "told to wait")
        return self._tasks.get(task.id)

    async def run(self) -> None:
        try:
            await self._tasks.follow_all(self._notice)
        finally:
            for deciding in self._deciding.values():
                deciding.cancel()

    def _notice(self, task: Task, update: Update) -> None:
        if isinstance(update, StateChanged) and task.parent and task.state == "queued":
            with contextlib.suppress(sqlite3.Error):  # its lead may have mended what kept these files from landing
                self._tasks.store.drop(facts.MERGES_TRIED, task.id)
        if not (isinstance(update, TaskChanged) and task.auto_merge):
            return
        if task.merging:  # the user's own counts too
            with contextlib.suppress(sqlite3.Error):
                self._note_tried(task)
        elif task.landing_by_itself and task.id not in self._deciding:
            self._deciding[task.id] = asyncio.create_task(self._decide(task.id))

    async def _decide(self, task_id: str) -> None:
        try:
            while _undecided(self._tasks.get(task_id)):
                try:
                    await self._place_or_hold(task_id)
                except sqlite3.OperationalError:
                    await asyncio.sleep(FULL_DISK_RETRY_SECONDS)
                except Exception as fault:  # whatever it is, `wait` must not hang and the task must not land
                    self._hold(task_id, describe(fault))
        finally:
            del self._deciding[task_id]

    async def _place_or_hold(self, task_id: str) -> None:
        """It does neither if anything changed meanwhile. It holds no lock, so that a user's command comes first."""
        async with self._tasks.lock(task_id):
            pass
        task = await self._refreshed(self._tasks.get(task_id))
        if not _undecided(task):
            return
        why = await self._why_hold(task)
        if self._tasks.get(task_id) != task or self._tasks.lock(task_id).locked():
            return
        if why:
            self._hold(task_id, why)
        else:
            self._tasks.record(task_id, Notice(text=f"Landing by itself on {task.target}."))
            order = MergeOrder(into="", resolve=True) if task.parent else MergeOrder(into="", tree=task.tree)
            self._queue.place(task_id, order)
            self._note_tried(task)  # only now, or a kill in between would hold it for a merge that never began

    async def _refreshed(self, task: Task) -> Task:
        if not task.parent:
            return await self._standing.refresh(task)
        await self._standing.worktrees.following.catch_up(task.parent)  # its branch may have been renamed
        tend(self._tasks, task.parent)
        return self._tasks.get(task.id)

    async def _why_hold(self, task: Task) -> str | None:
        if why := holds.of_part(task) if task.parent else holds.unreadiness(task):
            return why
        if task.tree in self._tried(task):
            return task.refusal or holds.ALREADY_TRIED
        if task.parent:
            return None
        if not task.reviewed and holds.edited_by_hand(self._tasks.store, task):
            return "It was edited by hand, and that has not been reviewed."
        return await asyncio.to_thread(holds.weakening, self._standing.worktrees.git_worker.worktree(task))

    def _hold(self, task_id: str, why: str) -> None:
        why = one_line(why, 1000)
        self._tasks.record(task_id, Notice(text=f"It waits for you to merge it. {why}", level="warning"), held=why)

    def _tried(self, task: Task) -> list[str]:
        return self._tasks.store.get(facts.MERGES_TRIED, task.id) or []

    def _note_tried(self, task: Task) -> None:
        if task.tree and task.tree not in (tried := self._tried(task)):
            self._tasks.store.put(facts.MERGES_TRIED, task.id, [*tried, task.tree])


def _undecided(task: Task) -> bool:
    return task.landing_by_itself and not task.merging
