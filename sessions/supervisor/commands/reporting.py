"""What happened since some time, what waits, and what it cost."""

import asyncio
import time
from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta

from sessions.reports import DayReport, DaySpending, ReportLine, Spending
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.store.ledger import midnight
from sessions.supervisor.core.daily_limit import DailyLimit
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.merging.standing import Standing
from sessions.supervisor.worktrees.repositories import Repositories
from sessions.task import Task

_SECTIONS = {"failed": "failed", "done": "finished", "merged": "landed", "queued": "working", "running": "working"}
_LOOKING_SECONDS, _AT_ONCE = 3, 8


@dataclass(frozen=True)
class Reporting:
    tasks: TaskRegistry
    repositories: Repositories
    daily_limit: DailyLimit
    standing: Standing

    @calls.GetReport.handler
    async def report(self, call: calls.GetReport, caller: Caller) -> DayReport:
        git_dir, store = None if call.everywhere else await self.repositories.git_dir(caller), self.tasks.store
        since = midnight(date.today() - timedelta(1)) if call.since is None else call.since
        await self._look_again(git_dir)
        days = self._days(since, git_dir)
        spent: defaultdict[str, Spending] = defaultdict(Spending)
        for day in days:
            for task_id, amount in day.tasks.items():
                spent[task_id] += amount

        news = [
            *(task for task in self.tasks.open_tasks(git_dir) if task.changed_at >= since or _is_current(task)),
            *store.closed_since(since, git_dir),
            *(store.unread_tasks(git_dir) if call.since is None else ()),
        ]
        listed = {task.id: task for task in news if self._has_own_line(task)}
        listed |= {task_id: self.tasks.get(task_id) for task_id in spent.keys() - listed.keys()}
        sections = defaultdict[str, list[ReportLine]](list)
        for task in sorted(listed.values(), key=lambda task: -task.changed_at):
            name = "waiting" if _waits(task) else _SECTIONS.get(task.state, "set_aside")
            sections[name].append(ReportLine(task=task, spent=spent[task.id]))
        lines = {name: tuple(found) for name, found in sections.items()}
        in_all = sum(spent.values(), Spending())
        return DayReport(since=since, days=days, spent=in_all, today=self.daily_limit.today(), **lines)

    async def _look_again(self, git_dir: str | None) -> None:
        """At those that would be called ready. Their files or their target may have changed while nobody watched."""
        ready = sorted((t for t in self.tasks.open_tasks(git_dir) if t.ready), key=lambda task: -task.changed_at)
        deadline = time.monotonic() + _LOOKING_SECONDS
        while ready and time.monotonic() < deadline:
            some, ready = ready[:_AT_ONCE], ready[_AT_ONCE:]
            await asyncio.gather(*(self.standing.refresh(self.tasks.get(task.id)) for task in some))

    def _days(self, since: float, git_dir: str | None) -> tuple[DaySpending, ...]:
        days: defaultdict[date, defaultdict[str, Spending]] = defaultdict(lambda: defaultdict(Spending))
        for (day, task_id), amount in self.tasks.ledger.since(since, git_dir).items():
            days[day][self.tasks.get(task_id).parent or task_id] += amount
        return tuple(
            DaySpending(day=day, spent=sum(tasks.values(), Spending()), tasks=dict(tasks))
            for day, tasks in days.items()
        )

    def _has_own_line(self, task: Task) -> bool:
        """A lead stands for its parts, unless one asks something or has outlived it."""
        return not task.parent or task.needs_user or (not task.closed and self.tasks.get(task.parent).closed)


def _waits(task: Task) -> bool:
    if not (pull := task.pull_request) or task.closed or task.active:
        return task.needs_user
    objects = task.in_review and (pull.checks == "failed" or pull.review == "changes_requested")
    return task.needs_user or bool(pull.attention) or (objects and not pull.follow)


def _is_current(task: Task) -> bool:
    return task.active or _waits(task)
