"""Runs the blocking work on a task's worktree in a thread, where it can be called off."""

import asyncio
import contextlib
import threading
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar
from weakref import WeakValueDictionary

from sessions.home import Home
from sessions.supervisor.core.environments import Environments
from sessions.supervisor.core.registry import TaskRegistry
from sessions.task import Task
from sessions.workspace.git.gateway import Git
from sessions.workspace.spare.building import ID_PREFIX, SpareWorktree
from sessions.workspace.worktree.locks import claimed
from sessions.workspace.worktree.worktree import Worktree

_T = TypeVar("_T")
_THREADS_FOR_A_REPOSITORY = 24  # fewer than there are, so that no command queues behind the work of a thousand tasks


class GitWorker:
    def __init__(self, tasks: TaskRegistry, home: Home, environments: Environments) -> None:
        self.tasks, self._home, self.environments = tasks, home, environments
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._threads = defaultdict[str, asyncio.Semaphore](lambda: asyncio.Semaphore(_THREADS_FOR_A_REPOSITORY))

    def lock(self, task_id: str) -> asyncio.Lock:
        """Held from reading a task's files until what was found is recorded, so that records keep their order."""
        return self._locks.setdefault(task_id, asyncio.Lock())

    def worktree(self, task: Task, cancel: threading.Event | None = None) -> Worktree:
        kind = SpareWorktree if task.id.startswith(ID_PREFIX) else Worktree
        return kind(task, self._home, Git(Path(task.worktree), self.environments.keyless(task), cancel=cancel))

    async def run(self, task_id: str, work: Callable[[Worktree], _T]) -> _T:
        return await self.run_on(self.tasks.get(task_id), work)

    async def run_on(self, task: Task, work: Callable[[Worktree], _T]) -> _T:
        """When this is cancelled, it ends the git command under way and waits for the thread to let go."""
        async with self._threads[task.git_dir]:
            cancel = threading.Event()
            worktree = self.worktree(task, cancel)
            running = asyncio.get_running_loop().run_in_executor(None, _alone, worktree, work)
            try:
                return await asyncio.shield(running)
            except asyncio.CancelledError:
                cancel.set()
                with contextlib.suppress(Exception):
                    await running
                raise


def _alone(worktree: Worktree, work: Callable[[Worktree], _T]) -> _T:
    with claimed(worktree) as ours:
        return work(ours)
