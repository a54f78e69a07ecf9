"""The report and what `find` found, in words. The dashboard and the command line say the same."""

import time
from collections.abc import Iterator
from datetime import date, datetime
from typing import NamedTuple

from agent_view import labels, pulls
from sessions.reports import DayReport, DaySpending, FoundTask, ReportLine, Spending
from sessions.summaries import whole_summary
from sessions.task import Task
from sessions.text import count, listing, one_line, spelled_out
from sessions.verdict import verdict

HEADINGS = {
    "waiting": "Waiting for you",
    "failed": "Failed",
    "finished": "Finished",
    "landed": "Landed",
    "working": "At work",
    "set_aside": "Stopped or discarded",
}
_LONGEST = 400


class ReportSection(NamedTuple):
    name: str
    heading: str
    lines: tuple[ReportLine, ...]


def sections(report: DayReport) -> list[ReportSection]:
    every = (ReportSection(name, heading, getattr(report, name)) for name, heading in HEADINGS.items())
    return [section for section in every if section.lines]


def period(report: DayReport) -> str:
    start = datetime.fromtimestamp(report.since)
    clock = "" if start.time() == datetime.min.time() else f" at {start:%H:%M}"
    return f"Since {_day(start.date())}{clock}" if report.since else "Since the start"


def when(task: Task) -> str:
    """When its state last changed: the time if that was today, and else how long ago."""
    then = datetime.fromtimestamp(task.changed_at)
    return f"{then:%H:%M}" if then.date() == date.today() else f"{labels.age(time.time() - task.changed_at)} ago"


def title(task: Task, *, everywhere: bool) -> str:
    named = f"{task.part_name}, a part of {task.parent}" if task.parent else task.title
    return one_line(f"{task.repo.rpartition('/')[2]}: {named}" if everywhere else named)


def details(task: Task) -> Iterator[str]:
    """What is asked, what went wrong, or what was done and how far that is proved."""
    if task.pending:
        asked = task.pending.text
        yield one_line(
            spelled_out(asked.lstrip("# \n").partition("\n")[0] if task.pending.kind == "plan" else asked), _LONGEST
        )
    elif task.error:
        yield one_line(task.error, _LONGEST)
    elif task.waits_for_parts and task.team:
        yield "{} of {} parts landed".format(*task.team.progress)
    elif task.state == "done" and not task.ready:
        yield one_line(verdict(task).why, _LONGEST)
    elif task.state == "merged" and (landed := task.landed):
        commit = f" as {landed.after[:10]}" if landed.before != landed.after else ", which had all of it"
        yield one_line(f"Into {landed.into}{commit}{'' if task.check else ', with no check'}")
    if task.state in ("done", "merged") and task.changed_tests:
        yield f"⚠ It changed existing tests: {one_line(listing(task.changed_tests, 3))}"
    if task.state in ("done", "merged") and (summary := whole_summary(task)):
        yield one_line(summary, 100)
    if pull := task.pull_request:
        yield one_line(f"{pulls.sentence(task)} {pull.url}", _LONGEST)
        if pull.attention and not task.closed and (task.state != "done" or pull.attention != verdict(task).why):
            yield one_line(pull.attention, _LONGEST)


def cost(spent: Spending) -> str:
    """Empty if nothing was spent."""
    if spent.cost is None or (spent.unpriced and not spent.cost):
        return "cost unknown" if spent.tokens else ""
    return f"{'≥ ' * spent.unpriced}{labels.cost(spent.cost)}"


def task_cost(line: ReportLine) -> str:
    """With what it has cost in all, if that is more."""
    since, in_all = cost(line.spent), labels.cost(line.task.spent.cost)
    return f"{since} of {in_all}" if line.spent.cost and not since.endswith(in_all) else since


def day_rows(report: DayReport) -> list[tuple[str, str, str]]:
    """Each day, what it cost, and what for. Several have their sum after them, and then comes any limit."""
    rows = [(_day(day.day).capitalize(), cost(day.spent), _used(day)) for day in report.days]
    rows += [("In all", cost(report.spent), "")] if rows[1:] else []
    if (today := report.today).limit:
        used = f"{'reached · ' * today.reached}{cost(today.spent) or 'nothing'} today in all repositories"
        rows.append(("Daily limit", labels.cost(today.limit), used))
    return rows


def why(found: FoundTask) -> list[tuple[str, str]]:
    """The kind and the text of each match. The title is shown anyway."""
    return [
        (
            match.kind,
            "" if match.text == found.task.title else one_line(match.text[: 12 if match.kind == "commit" else None]),
        )
        for match in found.matches
    ]


def _used(day: DaySpending) -> str:
    tokens = f"{labels.tokens(day.spent.tokens)} tokens" if day.spent.tokens else ""
    return " · ".join(filter(None, (count(len(day.tasks), "task"), tokens)))


def _day(day: date) -> str:
    named = {0: "today", 1: "yesterday"}.get((date.today() - day).days)
    return named or f"{day:%a} {day}"
