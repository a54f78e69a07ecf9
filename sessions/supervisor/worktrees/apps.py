"""Keeps what runs true to each task's `app`: started by `try`, again on new files, and stopped with the task."""

import asyncio
import contextlib
import sqlite3
from collections import defaultdict
from collections.abc import AsyncIterator

from msgspec.structs import replace

from sessions import lifecycle
from sessions.errors import AgentViewError
from sessions.events import Notice
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.supervisor.core.faults import describe
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.worktrees.app_runs import AppRun
from sessions.supervisor.worktrees.checkpoints import Checkpoints
from sessions.supervisor.worktrees.repositories import FILE_NAME
from sessions.supervisor.worktrees.spares import Spares
from sessions.task import Task, TriedApp

_COPYING = "Copying the task's files"


class Apps:
    def __init__(self, tasks: TaskRegistry, checkpoints: Checkpoints, spares: Spares) -> None:
        self._tasks, self._checkpoints, self._spares = tasks, checkpoints, spares
        self._keepers: dict[str, asyncio.Task[None]] = {}
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    def any_running(self) -> bool:
        return any(not keeper.done() for keeper in self._keepers.values())

    @calls.TryApp.handler
    async def try_app(self, call: calls.TryApp, caller: Caller) -> AsyncIterator[Task]:
        """A subscription with one answer, so that a slow start holds up no successor."""
        task = lifecycle.require(self._tasks.find(call.task), "try")
        if not (command := (await self._spares.repositories.commands(task)).run):
            raise AgentViewError(
                f'{FILE_NAME} has no run command. Add one, as in run = "npm run dev", or run `agent-view init`.'
            )
        self._spares.git_worker.environments.replenish(task, caller.env)
        task = task if task.active else await self._checkpoints.refresh(task)
        await asyncio.shield(self._start(task.id, command))
        task = await self._tasks.until(task.id, lambda task: not (task.app and task.app.activity))
        if not task.app or task.app.error:
            raise AgentViewError(task.app.error if task.app else "The app was stopped before it listened on a port.")
        yield task

    @calls.StopApp.handler
    async def stop_app(self, call: calls.StopApp, caller: Caller) -> Task:
        return await self.stop(self._tasks.find(call.task).id)

    async def stop(self, task_id: str) -> Task:
        """On return its processes are gone."""
        async with self._turns[task_id]:
            self._tasks.record(task_id, app=None)
            await self._settle(task_id)
        return self._tasks.get(task_id)

    async def stop_all(self) -> None:
        """As the supervisor ends; and as it starts, for those that ended with the last one."""
        tried = [task for task in self._tasks.open_tasks() if task.app and not task.app.error]
        with contextlib.suppress(sqlite3.OperationalError):  # a full disk must not keep it from either
            for task in tried:
                self._tasks.record(task.id, Notice(text="Its app stopped with the supervisor."), app=None)
            await asyncio.gather(*map(self._settle, list(self._keepers)))

    async def _start(self, task_id: str, command: str) -> None:
        async with self._turns[task_id]:
            task = lifecycle.require(self._tasks.get(task_id), "try")
            wanted = TriedApp(command=command, tree=task.tree or "", activity=_COPYING)
            if task.app and not task.app.error and _is_the_same(task.app, wanted):
                return
            if not task.app or task.app.error:
                await self._settle(task_id)
            self._tasks.record(task_id, app=wanted)
            if task_id not in self._keepers or self._keepers[task_id].done():
                self._keepers[task_id] = asyncio.create_task(self._keep(task_id))

    async def _settle(self, task_id: str) -> None:
        if keeper := self._keepers.get(task_id):
            await asyncio.wait([keeper])
            self._keepers.pop(task_id, None)

    async def _keep(self, task_id: str) -> None:
        while (task := self._tasks.get(task_id)).app and not task.app.error:
            if _is_outdated(task):
                self._tasks.record(
                    task_id, app=TriedApp(command=task.app.command, tree=task.tree or "", activity=_COPYING)
                )
            else:
                await self._run(task, task.app)

    async def _run(self, task: Task, app: TriedApp) -> None:
        def report(news: TriedApp) -> None:
            if _is_the_same(self._tasks.get(task.id).app, app):
                self._tasks.record(task.id, app=news)

        serving = asyncio.create_task(AppRun(self._spares, task, app, report).serve())
        unwanted = asyncio.create_task(
            self._tasks.until(task.id, lambda now: not _is_the_same(now.app, app) or _is_outdated(now))
        )
        try:
            await asyncio.wait([serving, unwanted], return_when=asyncio.FIRST_COMPLETED)
        finally:
            serving.cancel()
            unwanted.cancel()
            await asyncio.wait([serving, unwanted])
        if not serving.cancelled() and (fault := serving.exception()):
            report(replace(app, activity=None, url=None, error=describe(fault)))


def _is_the_same(one: TriedApp | None, other: TriedApp) -> bool:
    return one is not None and (one.command, one.tree) == (other.command, other.tree)


def _is_outdated(task: Task) -> bool:
    """Not while its agent works, or the app would start again at every step."""
    return task.app is not None and task.app.tree != task.tree and not (task.active or task.merging)
