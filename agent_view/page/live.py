"""The tasks and one task's log, kept up to date for as long as a browser looks."""

import asyncio
import contextlib
import time
from collections.abc import Sequence

from agent_view.blocking import call
from agent_view.feed import feed
from agent_view.views.log.transcript import Transcript
from sessions.client import AgentViewError, Client, Subscription
from sessions.events import TaskChanged, TaskList, Update
from sessions.reports import RepositoryInfo
from sessions.task import Task

_LINGER_SECONDS = 90  # a tab in the background may ask only once a minute


class LiveTasks:
    """One subscription for all browsers. It ends when none has asked for a while, so that the supervisor can exit."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self.tasks: dict[str, Task] = {}
        self.repository: RepositoryInfo | None = None  # outside one, the tasks of all are shown
        self.problem = ""  # why they may be out of date
        self.wakers: set[asyncio.Event] = set()
        self._answered = asyncio.Event()
        self._asked_at = 0.0
        self._watching: asyncio.Task[None] | None = None

    async def keep_up(self) -> None:
        self._asked_at = time.monotonic()
        if not self._watching or self._watching.done():
            self._answered.clear()
            self._watching = asyncio.create_task(self._watch())
        await self._answered.wait()

    async def _watch(self) -> None:
        feeding = asyncio.create_task(feed(self._subscribe, self._take, self._lose))
        try:
            while time.monotonic() < self._asked_at + _LINGER_SECONDS:
                await asyncio.sleep(self._asked_at + _LINGER_SECONDS - time.monotonic())
        finally:
            feeding.cancel()

    def _subscribe(self) -> Subscription:
        with contextlib.suppress(AgentViewError):  # `watch` reports any trouble but the lack of a repository
            self.repository = self._client.repository()
        return self._client.watch(everywhere=self.repository is None)

    def _take(self, updates: Sequence[Update]) -> None:
        self.tasks = dict(self.tasks)  # what was made of the last one is kept by its identity
        for update in updates:
            if isinstance(update, TaskList):
                self.tasks = {task.id: task for task in update.tasks}
            elif isinstance(update, TaskChanged):
                self.tasks[update.task.id] = update.task
        self._announce("")

    def _lose(self, error: AgentViewError) -> None:
        self._announce(str(error))

    def _announce(self, problem: str) -> None:
        self.problem = problem
        for event in (self._answered, *self.wakers):
            event.set()


class LiveLog:
    def __init__(self, client: Client, task: Task, events: int, waker: asyncio.Event) -> None:
        """It starts with that many of the latest `events`."""
        self._client, self._events, self._waker = client, events, waker
        self.task = task
        self.transcript = Transcript(events)

    async def load(self) -> None:
        self.transcript.hold(await call(self._client.events, self.task.id, last=self._events))

    async def notice_edits(self) -> None:
        """Those made by hand in its worktree, after which it is no longer verified."""
        with contextlib.suppress(AgentViewError):
            await call(self._client.task, self.task.id)

    async def follow(self) -> None:
        await feed(self._subscribe, self._take, lambda _: self.transcript.forget_stream())

    def _subscribe(self) -> Subscription:
        return self._client.follow(self.task.id, after=self.transcript.latest)

    def _take(self, updates: Sequence[Update]) -> None:
        for update in updates:
            self.transcript.take(update, watching_the_end=True)
            if isinstance(update, TaskChanged):
                self.task = update.task
        self._waker.set()
