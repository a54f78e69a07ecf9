"""How a task stands, in the few words of its row."""

import time
from collections.abc import Mapping
from pathlib import PurePath

from textual.content import Content

from agent_view import conflicts, labels, teams
from agent_view.views.groups import tone
from agent_view.views.phrases import BLANK, MUTED, joined, styled
from agent_view.views.wording import pull_facts
from sessions.task import Pending, Task
from sessions.text import count, one_line
from sessions.verdict import verdict

BAR = 4
_HOST = 8


def age(task: Task) -> str:
    """How long it has been in its state. Seconds are left out, so that a dashboard at rest has nothing to redraw."""
    seconds = time.time() - task.changed_at
    return labels.age(seconds) if seconds >= 60 else "now"


def countdown(task: Task) -> str:
    return f"retry in {labels.age(task.retry_at - time.time() + 1)}" if task.retry_at else ""


def warnings(task: Task, tasks: Mapping[str, Task]) -> list[str]:
    """What the user should know before merging it, in full."""
    if task.closed:
        return []
    found = ["worktree is missing"] if task.missing else []
    found += ["its check already failed where it started"] if fails_on_base(task) else []
    found += [f"conflicts in {', '.join(c.files)} with {titled(c.other, tasks)}" for c in conflicts.ranked(task, tasks)]
    return [*found, f"changed tests: {', '.join(task.changed_tests)}"] if task.changed_tests else found


def worst_conflict(task: Task, tasks: Mapping[str, Task]) -> str:
    return conflicts.brief(task, tasks, lambda other: titled(other, tasks))


def brief_warnings(task: Task, tasks: Mapping[str, Task]) -> list[str]:
    if task.closed:
        return []
    found = ["worktree is missing"] if task.missing else []
    found += ["check fails on the base"] if fails_on_base(task) else []
    if task.conflicts:
        found.append(worst_conflict(task, tasks))
    return [*found, f"changed {count(len(task.changed_tests), 'test file')}"] if task.changed_tests else found


def status_line(task: Task, tasks: Mapping[str, Task], *, brief: bool = False) -> Content:
    word, detail = labels.state(task), task.activity or ""
    if task.pending:
        word, detail = "" if task.pending.kind == "question" else word, _gist(task.pending)
    elif task.retry_at:
        return joined((styled(countdown(task), "$warning"), styled(one_line(detail), MUTED)))
    elif task.waits_for_parts:
        word, detail = "" if teams.in_need(task, tasks) else word, teams.summary(task, tasks)
    elif task.state == "running":
        word = "resolving" if task.merging else "planning" if task.planning else ""
        detail = detail or "working"
    elif task.state == "queued":
        word, detail = "", teams.queued_for(task, tasks)
    elif task.landed and task.state == "merged":
        word, detail = "", word if task.parent else f"merged into {task.landed.into}"
    elif task.state == "done" and not (task.merging or word == "landing"):
        detail = detail or verdict(task).gist.removeprefix("It ")
    elif not task.closed:
        detail = task.error or detail or ("nothing to land" if task.nothing_to_land else "")
    label = styled(word, MUTED if word == "claimed" else tone(task))
    if task.pull_request and task.state == "done" and not (task.merging or task.activity):
        return joined((label if _outweighs_pull(task) else BLANK, pull_facts(task)))
    said = label if brief and word else joined((label, styled(one_line(detail), "" if task.needs_user else MUTED)))
    return joined((styled(f"#{task.pull_request.number}", MUTED), said), " ") if task.pull_request else said


def _outweighs_pull(task: Task) -> bool:
    return verdict(task).blocks and verdict(task).word != "CI failed"


def venue_mark(task: Task) -> Content:
    """A host's name is cut at its first dot, and then from its start, since workers' names differ at the end."""
    if not (task.on and (task.active or task.pending)):
        return BLANK
    host, _, node = one_line(task.node or "").rpartition("/")
    host = host if host.replace(".", "").isdecimal() else host.partition(".")[0]
    name = f"{'…' * (len(host) > _HOST)}{host[-_HOST:]}/{node}" if task.node else task.on
    return styled(f"@{name}", "$secondary" if task.at_work else MUTED)


def app_mark(task: Task) -> Content:
    if not task.app:
        return BLANK
    return styled("✗ app", "$error") if task.app.error else styled("▶ app", "$primary" if task.app.url else MUTED)


def fails_on_base(task: Task) -> bool:
    return task.fails_on_base and not task.verified


def _gist(pending: Pending) -> str:
    return pending.text.lstrip("# \n").partition("\n")[0] if pending.kind == "plan" else pending.text


def progress_bar(task: Task) -> Content:
    closed, total = task.team.progress if task.team else (labels.items_done(task), len(task.goal.items))
    if not total or task.closed:
        return BLANK
    filled = max(closed * BAR // total, closed > 0)
    return Content.assemble(("▰" * filled, tone(task)), ("▱" * (BAR - filled), MUTED))


def titled(name: str, tasks: Mapping[str, Task]) -> str:
    return f"“{tasks[name].title}”" if name in tasks else name


def attempts(tasks: Mapping[str, Task]) -> dict[str | None, list[str]]:
    """Their ids, oldest first, by group."""
    found: dict[str | None, list[str]] = {}
    for task in sorted((task for task in tasks.values() if task.group), key=lambda task: task.created_at):
        found.setdefault(task.group, []).append(task.id)
    return found


def tag(task: Task, attempts: Mapping[str | None, list[str]], *, everywhere: bool) -> str:
    """What tells it from its like: a repository, or an attempt's number."""
    siblings = attempts.get(task.group, [])
    number = f"{siblings.index(task.id) + 1}/{len(siblings)}" if len(siblings) > 1 else ""
    return f"{PurePath(task.repo).name} {number}".strip() if everywhere else number
