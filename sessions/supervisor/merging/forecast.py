"""Keeps what each open task says of its target true. While nothing changes, it starts no process."""

import asyncio
import contextlib
import logging
import sqlite3
from dataclasses import replace

from sessions.errors import AgentViewError
from sessions.events import Delta, Event, TaskChanged
from sessions.store import facts
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.worktrees.checkpoints import BY_HAND, Checkpoints
from sessions.supervisor.worktrees.git_worker import GitWorker
from sessions.task import Task
from sessions.workspace.merging.forecast import Forecast, Forecaster, ref_marks
from sessions.workspace.merging.plan import checkout_git
from sessions.workspace.merging.threeway import tip_of

_log = logging.getLogger(__name__)
_PAUSE_SECONDS = 1
_TASKS_A_SECOND = 200  # a look reads every task, so with more they come less often
_MOST_SECONDS_PUT_OFF = 5
_MANY_CONFLICTS = 2000  # one more rival then means rewriting them all, so news is gathered first
_RETRY_SECONDS = 30  # after a fault


class ForecastWatcher:
    def __init__(self, tasks: TaskRegistry, git_worker: GitWorker, checkpoints: Checkpoints) -> None:
        self._tasks, self._git_worker, self._checkpoints = tasks, git_worker, checkpoints
        self._watchers: dict[str, asyncio.Task[None]] = {}

    async def run(self) -> None:
        """Each repository has a loop of its own, so that a slow or broken one holds up no other."""
        try:
            await self._tasks.follow_all(self._notice)
        finally:
            for watcher in self._watchers.values():
                watcher.cancel()

    async def look_now(self, task_id: str) -> None:
        """Against its target alone, for a task that nothing is changing."""
        task, refused_at = self._tasks.get(task_id), self._refused_at(task_id)
        if (tip := await self._tip(task)) == task.base:
            forecast = Forecast(absorbed=not task.diff.files, tip=tip)
        else:
            git = checkout_git(self._git_worker.worktree(task))
            forecast = (await asyncio.to_thread(Forecaster(task.git_dir).forecasts, git, [task]))[task_id]
        if self._inputs(present := self._tasks.get(task_id)) != self._inputs(task):
            return
        others = tuple(conflict for conflict in present.conflicts if conflict.other != task.target)
        self._record(task, replace(forecast, conflicts=forecast.conflicts + others), forecast.absorbed)
        self._let_refusal_lapse(task, refused_at, forecast)
        if forecast.base not in (None, task.base):
            self._tasks.record(task_id, base=forecast.base)
            await self._checkpoints.take(task_id, "On a new base")

    async def note_refusal(self, task_id: str) -> None:
        """Call before `refusal` is set. It then lasts until the target moves."""
        with contextlib.suppress(AgentViewError, sqlite3.Error):
            self._tasks.store.put(facts.REFUSED_AT, task_id, await self._tip(self._tasks.get(task_id)) or "")

    async def _tip(self, task: Task) -> str | None:
        git = self._git_worker.worktree(task).repository
        return await asyncio.to_thread(tip_of, git, task.target) if task.target else None

    def _record(self, task: Task, forecast: Forecast, nothing_to_land: bool) -> None:
        self._tasks.record(
            task.id, conflicts=forecast.conflicts, target_missing=forecast.tip is None, nothing_to_land=nothing_to_land
        )

    def _refused_at(self, task_id: str) -> str | None:
        return self._tasks.store.get(facts.REFUSED_AT, task_id) if self._tasks.get(task_id).refusal else None

    def _let_refusal_lapse(self, task: Task, refused_at: str | None, forecast: Forecast) -> None:
        """The first two are as they were when the look began. The rest of a task's batch carries its refusal along."""
        standing = task.refusal and task.refusal is self._tasks.get(task.id).refusal
        moved = standing and self._refused_at(task.id) == refused_at != (forecast.tip or "")
        if moved and not any(move.into == task.target for move in self._tasks.store.all(facts.TARGET_UPDATE).values()):
            self._tasks.record(task.id, refusal=None)

    def _notice(self, task: Task, update: Event | Delta | TaskChanged) -> None:
        watcher = self._watchers.get(task.git_dir)
        if isinstance(update, TaskChanged) and task.tree and not task.closed and (not watcher or watcher.done()):
            self._watchers[task.git_dir] = asyncio.create_task(self._watch(task.git_dir))

    async def _watch(self, git_dir: str) -> None:
        forecaster, clock = Forecaster(git_dir), asyncio.get_running_loop().time
        shown: set[str] = set()
        seen, retry_at, put_off = None, float("inf"), 0
        while (tasks := [task for task in self._tasks.open_tasks(git_dir) if task.tree]) or shown:
            if put_off < _MOST_SECONDS_PUT_OFF and _is_bad_moment(tasks):
                put_off += _PAUSE_SECONDS
                await asyncio.sleep(_PAUSE_SECONDS)
                continue
            put_off = 0
            present = (list(map(self._inputs, tasks)), await asyncio.to_thread(ref_marks, git_dir, tasks))
            if present != seen or clock() > retry_at:
                seen, retry_at = present, float("inf")
                try:
                    shown = await self._refresh(forecaster, tasks, shown)
                except Exception as fault:  # whatever it is, the forecast goes on
                    _log.warning("no forecast for %s: %r", git_dir, fault)
                    retry_at = clock() + (_PAUSE_SECONDS if isinstance(fault, sqlite3.Error) else _RETRY_SECONDS)
            await asyncio.sleep(max(_PAUSE_SECONDS, len(tasks) / _TASKS_A_SECOND))

    async def _refresh(self, forecaster: Forecaster, tasks: list[Task], shown: set[str]) -> set[str]:
        for task_id in shown.difference(task.id for task in tasks):
            self._tasks.record(task_id, conflicts=(), nothing_to_land=False)
            await asyncio.sleep(0)
        if tasks:
            git = checkout_git(self._git_worker.worktree(tasks[-1]))
            refused_at = {task.id: self._refused_at(task.id) for task in tasks}
            forecasts = await asyncio.to_thread(forecaster.forecasts, git, tasks)
            for task in tasks:
                self._show(task, forecasts[task.id])
                self._let_refusal_lapse(task, refused_at[task.id], forecasts[task.id])
                await asyncio.sleep(0)  # hundreds of writes must not hold up the streams
        return {task.id for task in tasks}

    def _show(self, task: Task, forecast: Forecast) -> None:
        present = self._tasks.get(task.id)
        if present.closed or (present.state == "done" and self._inputs(present) != self._inputs(task)):
            return  # what was found is out of date, and the next look is due
        if _is_landing(present) and forecast.absorbed:
            return  # the target has moved for it, and it is about to be closed
        has_worked = bool(task.diff.files) or task.state == "done"
        self._record(task, forecast, forecast.absorbed and has_worked)
        if task.active or self._is_held(present) or self._inputs(present) != self._inputs(task):
            return
        if forecast.outdated or forecast.base not in (None, task.base):
            self._tasks.record(task.id, base=forecast.base or task.base)
            self._checkpoints.request(task.id, BY_HAND)

    def _inputs(self, task: Task) -> tuple[object, ...]:
        return task.id, task.tree, task.base, task.target, task.state, task.refusal, self._is_held(task)

    def _is_held(self, task: Task) -> bool:
        """By a command or a merge, which sees to its base and its checkpoints."""
        return task.merging is not None or self._tasks.lock(task.id).locked()


def _is_bad_moment(tasks: list[Task]) -> bool:
    """The target is about to move, or a look is costly and agents are about to outdate it."""
    crowded = sum(len(task.conflicts) for task in tasks) > _MANY_CONFLICTS
    return any(_is_landing(task) or (crowded and task.active) for task in tasks)


def _is_landing(task: Task) -> bool:
    return task.merging is not None and not task.active
