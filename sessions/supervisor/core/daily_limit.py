"""The limit on what all tasks together may cost in a day, and the ways past it."""

import asyncio
import contextlib
import datetime
import secrets
import sqlite3

from sessions.config import load_config
from sessions.errors import AgentViewError
from sessions.events import Decided, Interrupted, Notice, Update
from sessions.home import Home
from sessions.lifecycle import transitions
from sessions.reports import DailyCost
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.store import facts
from sessions.supervisor.core.registry import TaskRegistry
from sessions.task import Pending, Task

# Shares of the limit
_EXTRA = 0.1  # that a `continue` grants
_LEAST_BUDGET, _MOST_BUDGET = 0.01, 0.1  # of an outside agent; less would start it again at every step
_LOOK_SECONDS = 2


class DailyLimit:
    def __init__(self, tasks: TaskRegistry, home: Home) -> None:
        self._tasks, self._home = tasks, home
        self._last_read: float | None = None
        self._budgets: dict[str, float] = {}  # by task: the cost at which its outside agent stops by itself
        self._paused = asyncio.Event()

    @calls.GetDailyCost.handler
    async def daily_cost(self, call: calls.GetDailyCost, caller: Caller) -> DailyCost:
        return self.today()

    def today(self) -> DailyCost:
        return DailyCost(self._tasks.ledger.today(), self._limit())

    def holds(self, task: Task) -> bool:
        """Whether the task may make no paid request."""
        return bool(self.reached()) and self._extra_left(task) <= 0

    def reached(self) -> str | None:
        """That it is, in words, if it is."""
        if not ((limit := self._limit()) and (today := self.today()).reached):
            return None
        return f"Tasks have spent {_dollars(today.spent.cost or 0)} today, and the daily limit is {_dollars(limit)}."

    def pause_for(self, task: Task) -> Pending | None:
        if not self.holds(task):
            return None
        text = (
            f"{self.reached()} It goes on at midnight, or once you raise `limits.daily_cost` in config.toml. "
            f"Continue to allow this {'team' if task.parent or task.team else 'task'} {_dollars(self._extra)} more."
        )
        return Pending(id=secrets.token_hex(8), kind="limit", text=text, daily=True)

    def allow_more(self, task: Task) -> None:
        """For today, and to a team as a whole."""
        if self.holds(task):
            whole = self._whole(task)
            extra = facts.DailyExtra(datetime.date.today(), (whole.spent.cost or 0) + self._extra)
            self._tasks.store.put(facts.DAILY_EXTRA, whole.id, extra)

    def budget_for(self, task: Task) -> float | None:
        """For an outside agent, which tells its cost late. If each had all that is left, each could spend it."""
        if (limit := self._limit()) is None:
            return None
        others = (each for each in self._tasks.open_tasks() if each.state == "running" and each.id != task.id)
        promised = sum(max(self._budgets.get(each.id, 0) - (each.usage.cost or 0), 0) for each in others)
        left = max(limit - (self.today().spent.cost or 0), self._extra_left(task))
        budget = min(max((left - promised) / 2, limit * _LEAST_BUDGET), limit * _MOST_BUDGET)
        self._budgets[task.id] = (task.usage.cost or 0) + budget
        return budget

    def has_paused_tasks(self) -> bool:
        return bool(self._paused_tasks())

    async def run(self) -> None:
        """Let paused tasks go on when they may. It looks again and again, as no timer counts a laptop's sleep."""
        with self._tasks.listening(self._notice):
            while True:
                self._paused.clear()
                if not self.has_paused_tasks():
                    await self._paused.wait()
                await asyncio.sleep(_LOOK_SECONDS)
                with contextlib.suppress(AgentViewError, sqlite3.OperationalError):
                    self._release()

    def _notice(self, task: Task, update: Update) -> None:
        if isinstance(update, Interrupted) and update.pending.daily:
            self._paused.set()

    def _release(self) -> None:
        load_config(self._home, {})  # one that cannot be read lifts nothing
        reached = self.reached()
        for task, pending in self._paused_tasks():
            if (not reached or self._extra_left(task) > 0) and not self._tasks.lock(task.id).locked():
                told = Notice(text="The daily limit holds it no longer.")
                self._tasks.transition(
                    task.id, transitions.answered, Decided(pending_id=pending.id, by_user=False), told
                )

    def _paused_tasks(self) -> list[tuple[Task, Pending]]:
        return [(task, task.pending) for task in self._tasks.open_tasks() if task.pending and task.pending.daily]

    def _limit(self) -> float | None:
        with contextlib.suppress(AgentViewError):  # a mistake in the file must not lift it
            self._last_read = load_config(self._home, {}).limits.daily_cost
        return self._last_read

    @property
    def _extra(self) -> float:
        return (self._last_read or 0) * _EXTRA

    def _extra_left(self, task: Task) -> float:
        whole = self._whole(task)
        extra = self._tasks.store.get(facts.DAILY_EXTRA, whole.id)
        return round(extra.up_to - (whole.spent.cost or 0), 9) if extra and extra.day == datetime.date.today() else 0

    def _whole(self, task: Task) -> Task:
        return self._tasks.get(task.parent or task.id)


def _dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.01 else f"${amount:.2g}"
