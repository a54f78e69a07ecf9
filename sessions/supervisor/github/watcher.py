"""Looks at the open pull requests, by itself and for `sync`, and has what it finds acted on."""

import asyncio
import contextlib
import sqlite3
import time
from collections import defaultdict

from sessions.events import Notice, StateChanged, TaskChanged, Update
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.supervisor.core.faults import describe
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.github.access import RemoteError
from sessions.supervisor.github.closing import Closer, is_at_rest
from sessions.supervisor.github.follower import Follower
from sessions.supervisor.github.gh import GhError, Trouble
from sessions.supervisor.github.pacing import SOONEST, Pacing
from sessions.supervisor.github.pull_view import PullView
from sessions.supervisor.worktrees.repositories import Repositories
from sessions.task import Task
from sessions.text import one_line

_AT_ONCE = 4  # for `sync`
_NEWS = {
    "passed": "its checks passed",
    "failed": "a check failed",
    "approved": "it was approved",
    "changes_requested": "changes were requested",
}


class PullWatcher:
    def __init__(self, tasks: TaskRegistry, repositories: Repositories, follower: Follower, closer: Closer) -> None:
        self._tasks, self._repositories, self._follower, self._closer = tasks, repositories, follower, closer
        self._records, self._access = closer.records, closer.access
        self._pacing, self._wake = Pacing(), asyncio.Event()
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._looks: dict[asyncio.Task[None], str] = {}  # to its task

    @calls.Sync.handler
    async def sync(self, call: calls.Sync, caller: Caller) -> list[Task]:
        git_dir = None if call.everywhere else await self._repositories.git_dir(caller)
        for task in self._tasks.open_tasks(git_dir):
            if task.pull_request and task.pull_request.attention:  # the user may have seen to that
                self._records.keep(task.id, settled=False)
        watched = self._watched(git_dir)
        for task in watched:
            self._access.renew(task, caller.env)
        room, down = asyncio.Semaphore(_AT_ONCE), dict[str, str | None]()

        async def look(task: Task) -> None:
            async with room, self.turn(task.id):
                if _host(task) in down:
                    self._records.change(task.id, unreachable=down[_host(task)])
                elif await self.look(task.id) in ("limit", "offline"):
                    down[_host(task)] = self._records.pull(task.id).unreachable

        await asyncio.gather(*map(look, watched))
        self._wake.set()
        return [self._tasks.get(task.id) for task in watched]

    def has_work(self) -> bool:
        return bool(self._watched())

    def turn(self, task_id: str) -> asyncio.Lock:
        """Held from a look until it has been acted on, and while the user publishes."""
        return self._turns[task_id]

    def look_soon(self, task_id: str, seconds: float = SOONEST / 3) -> None:
        self._pacing.hurry(task_id, time.time() + seconds)
        self._wake.set()

    async def run(self) -> None:
        """By the wall clock, which goes on while a laptop sleeps."""
        try:
            with self._tasks.listening(self._notice):
                while True:
                    self._wake.clear()
                    waiting = (task for task in self._watched() if task.id not in self._looks.values())
                    due = min(((self._due(task), task.id) for task in waiting), default=None)
                    if due and due[0] <= time.time():
                        self._begin(due[1])
                        continue
                    with contextlib.suppress(TimeoutError):
                        await asyncio.wait_for(self._wake.wait(), min(due[0] - time.time(), SOONEST) if due else None)
        finally:
            for look in self._looks:
                look.cancel()

    async def look(self, task_id: str, *, follow: bool = True) -> Trouble | None:
        """Hold the task's turn. Whatever goes wrong is recorded, and tried again later."""
        if not self._is_watched(task := self._tasks.get(task_id)):
            return None
        before, host = self._records.pull(task_id), _host(task)
        try:
            view = await self._follower.opener.view(task_id)
            if self._is_watched(self._tasks.get(task_id)):
                self._record(task_id, view)
                if view.state != "OPEN":
                    await self._closer.close(task_id, view)
                elif follow:
                    await self._follower.act(task_id, view)
        except Exception as fault:  # whatever it is, the other pull requests are still watched
            offline = isinstance(fault, RemoteError) and fault.offline
            trouble: Trouble = fault.trouble if isinstance(fault, GhError) else "offline" if offline else "refused"
            self._pacing.failed(task_id, host, time.time(), trouble)
            if self._tasks.get(task_id).pull_request:
                with contextlib.suppress(sqlite3.OperationalError):
                    self._records.change(task_id, unreachable=one_line(describe(fault), 500))
            return trouble
        after = self._tasks.get(task_id).pull_request
        checking = bool(after and after.checks == "pending")
        self._pacing.looked(task_id, host, time.time(), changed=after != before, checking=checking)
        return None

    def _record(self, task_id: str, view: PullView) -> None:
        before, kept = self._records.pull(task_id), self._records.kept(task_id)
        lags = view.state == "OPEN" and kept.is_earlier(view.head_ref_oid)  # just after a push
        reopened = view.state == "OPEN" and before.state != "open"
        checks, review = "pending" if lags else view.standing, view.review
        changes = ((checks, before.checks), (review, before.review)) if view.state == "OPEN" else ()
        news = [_NEWS[now] for now, was in changes if now != was and now in _NEWS]
        self._records.change(
            task_id,
            *([Notice(text=f"Pull request #{before.number}: {', and '.join(news)}.")] if news else []),
            news=bool(news),
            state=view.state.lower(),
            draft=view.is_draft,
            checks=checks,
            review=review,
            merge_commit=view.merge_commit.oid or None if view.merge_commit else None,
            attention=None if reopened else before.attention,
            unreachable=None,
        )

    def _due(self, task: Task) -> float:
        return self._pacing.due(task.id, _host(task), urgent=task.pushing_by_itself)

    def _watched(self, git_dir: str | None = None) -> list[Task]:
        return list(filter(self._is_watched, self._tasks.open_tasks(git_dir)))

    def _is_watched(self, task: Task) -> bool:
        if task.closed or task.landed or not task.pull_request:
            return False
        return task.in_review or (is_at_rest(task) and not self._records.kept(task.id).settled)

    def _notice(self, task: Task, update: Update) -> None:
        """A fix is pushed, and a task is closed, as soon as its round has ended."""
        if isinstance(update, StateChanged) and (task.followed or (not task.in_review and self._is_watched(task))):
            self._begin(task.id)
        elif isinstance(update, TaskChanged) and task.pull_request:
            self._wake.set()

    def _begin(self, task_id: str) -> None:
        async def in_its_turn() -> None:
            async with self.turn(task_id):
                await self.look(task_id)

        def forget(look: asyncio.Task[None]) -> None:
            del self._looks[look]
            self._wake.set()

        self._pacing.began(time.time())
        self._looks[look := asyncio.create_task(in_its_turn())] = task_id
        look.add_done_callback(forget)


def _host(task: Task) -> str:
    return task.pull_request.url.split("/")[2] if task.pull_request else ""
