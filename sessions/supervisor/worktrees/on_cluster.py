"""What a `ClusterShell` needs of the supervisor, and taking a mirror away once its worktree has gone."""

import asyncio
import contextlib
import sqlite3
from collections.abc import Callable
from typing import TypeVar, Unpack

from sessions.errors import AgentViewError
from sessions.events import Event, Notice
from sessions.lifecycle.changes import Changes
from sessions.supervisor.worktrees.git_worker import GitWorker
from sessions.task import Task
from sessions.workspace.cluster.access import ClusterAccess
from sessions.workspace.cluster.messages import DropMirror
from sessions.workspace.cluster.record import MirrorRecord, forget_mirror
from sessions.workspace.worktree.worktree import Worktree

_T = TypeVar("_T")
_WAITING = "Waiting for a worker"
_DROP_SECONDS = 120


class TaskAtHome:
    """The stand-in task of a spare is in no registry, and has no log."""

    def __init__(self, git_worker: GitWorker, task: Task) -> None:
        self._git_worker, self._tasks, self._task = git_worker, git_worker.tasks, task
        self._registered = (stored := self._tasks.store.task(task.id)) is not None
        self._is_own = bool(stored and stored.worktree == task.worktree)  # and no copy that stands in for it
        self._activity: str | None = None

    @property
    def task(self) -> Task:
        return self._tasks.get(self._task.id) if self._is_own else self._task

    @property
    def worktree(self) -> Worktree:
        return self._git_worker.worktree(self.task)

    async def in_turn(self, work: Callable[[Worktree], _T]) -> _T:
        return await self._git_worker.run_on(self.task, work)

    def waiting(self, is_waiting: bool) -> None:
        if self._is_own and is_waiting != (self.task.activity == _WAITING):
            earlier, self._activity = self._activity, self.task.activity
            self._record(activity=_WAITING if is_waiting else earlier)

    def placed(self, worker: str | None) -> None:
        self._record(node=worker)

    def tell(self, text: str) -> None:
        self._record(Notice(text=text))

    def warn(self, text: str) -> None:
        if self._registered:
            with contextlib.suppress(sqlite3.OperationalError):
                self._tasks.warn_once(self._task.id, text)

    def _record(self, *events: Event, **changes: Unpack[Changes]) -> None:
        if self._registered:
            with contextlib.suppress(sqlite3.OperationalError):  # a full disk must not keep a share from going back
                self._tasks.record(self._task.id, *events, **changes)


class MirrorRemoval:
    def __init__(self, access: ClusterAccess) -> None:
        self._access = access
        self._under_way: set[asyncio.Task[None]] = set()

    def start(self, worktree: Worktree) -> None:
        """Nothing waits for it. A worker that cannot be reached deletes the mirror by itself in the end."""
        record = MirrorRecord.read(worktree.folder)
        forget_mirror(worktree.folder)
        if record.node and record.mirror:
            self._under_way.add(removing := asyncio.create_task(self._remove(worktree, record.node, record.mirror)))
            removing.add_done_callback(self._under_way.discard)

    async def _remove(self, worktree: Worktree, node: str, mirror: str) -> None:
        with contextlib.suppress(AgentViewError, OSError):
            async with asyncio.timeout(_DROP_SECONDS):
                share = await self._access.visit(worktree.gateway.env, worktree.task.id, node)
                with contextlib.closing(share.wire):
                    share.wire.post(DropMirror(mirror))
                    await share.wire.receive()
