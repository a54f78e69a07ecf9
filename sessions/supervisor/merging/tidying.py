"""Puts merged tasks away in the background, since that takes far longer than landing them."""

import asyncio
import contextlib
import sqlite3
from collections.abc import Iterable

from sessions.errors import AgentViewError
from sessions.events import Notice
from sessions.store import facts
from sessions.supervisor.core.faults import describe
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.running.archive import Archive
from sessions.task import Task

_AT_ONCE = 2
_PAUSE_SECONDS, _MOST_PAUSES = 0.2, 25


class Tidier:
    def __init__(self, tasks: TaskRegistry, archive: Archive) -> None:
        self._tasks, self._archive = tasks, archive
        self._jobs: set[asyncio.Task[None]] = set()
        self._room = asyncio.Semaphore(_AT_ONCE)

    @property
    def busy(self) -> bool:
        return bool(self._jobs)

    def note(self, task_id: str) -> None:
        self._tasks.store.put(facts.UNTIDY, task_id, True)

    def begin(self, task_ids: Iterable[str]) -> None:
        for task_id in task_ids:
            job = asyncio.create_task(self._in_its_turn(task_id))
            self._jobs.add(job)
            job.add_done_callback(self._jobs.discard)

    def recover(self) -> None:
        for task in self._untidy():
            if task.state == "merged":  # its `post-merge` hook or its teardown may have been running
                self._tasks.record(task.id, activity=None)
            self.begin([task.id])

    async def clear_branch(self, git_dir: str, branch: str) -> None:
        """If the branch is about to go with its task, have it go now, before anything lands on it."""
        await self.hurry([task.id for task in self._untidy() if (task.git_dir, task.branch) == (git_dir, branch)])

    async def hurry(self, task_ids: Iterable[str]) -> None:
        """Return when these are put away."""
        for task_id in task_ids:
            if self._tasks.store.get(facts.UNTIDY, task_id):
                await self._holding(task_id)

    async def finish(self, task_id: str) -> None:
        """Hold the task's lock. It has landed, whatever goes wrong here."""
        if not self._tasks.store.get(facts.UNTIDY, task_id):
            return
        try:
            if self._tasks.get(task_id).state == "merged":
                await self._archive.put_away(task_id)
        except (AgentViewError, OSError) as fault:
            problem = f"It is merged, but was not tidied away; `agent-view clean` can do that later. {describe(fault)}"
            self._tasks.record(task_id, Notice(text=problem, level="warning"))
        self._tasks.store.drop(facts.UNTIDY, task_id)

    async def shut_down(self) -> None:
        for job in (jobs := list(self._jobs)):
            job.cancel()
        await asyncio.gather(*jobs, return_exceptions=True)

    def _untidy(self) -> list[Task]:
        return list(map(self._tasks.get, self._tasks.store.all(facts.UNTIDY)))

    async def _in_its_turn(self, task_id: str) -> None:
        await self._give_way_to_team(self._tasks.get(task_id))
        async with self._room:
            await self._holding(task_id)

    async def _give_way_to_team(self, task: Task) -> None:
        """For a moment, to parts that are landing or starting. The machine is idle once they wait for their model."""
        for _ in range(_MOST_PAUSES if task.parent else 0):
            await asyncio.sleep(_PAUSE_SECONDS)
            team = (other for other in self._tasks.open_tasks(task.git_dir) if other.parent == task.parent)
            if not any(other.landing_by_itself or (other.state == "running" and other.tree is None) for other in team):
                return

    async def _holding(self, task_id: str) -> None:
        async with self._tasks.lock(task_id):
            with contextlib.suppress(sqlite3.OperationalError):  # on a full disk, the note stays for the next start
                await self.finish(task_id)
