"""Commands that show tasks."""

import contextlib
import sys
import textwrap
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from agent_view import batches, labels, pulls, teams
from agent_view.cli import describe
from agent_view.cli.arguments import Everywhere, JsonFlag, TaskId
from agent_view.cli.host import LinkNotice
from agent_view.cli.output import print_json, print_table, say, styled, tell
from goals.markdown import write_numbered
from sessions.client import Client, Task
from sessions.errors import AgentViewError, DisconnectedError, LinkDownError
from sessions.events import Delta, Event, TaskChanged, TaskList
from sessions.summaries import whole_summary
from sessions.text import count, one_line, printable, spelled_out

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan", "d": "bold"}
_LOG_STYLES = {"you": "bold", "agent": "cyan", "error": "red", "failed": "red", "passed": "green", "warning": "yellow"}


def list_(
    closed: Annotated[bool, typer.Option("--all", help="Add merged and discarded tasks.")] = False,
    everywhere: Everywhere = False,
    json: JsonFlag = False,
) -> None:
    """List the open tasks, and what each one needs."""
    tasks = Client().tasks(closed=closed, everywhere=everywhere)
    if json:
        print_json(tasks)
        return
    if not tasks:
        tell('No tasks. Start one with: agent-view run "what to do"')
        return
    known = {task.id: task for task in tasks}
    rows = [
        (
            labels.marked_id(task),
            f"{labels.glyph(task)} {labels.state(task)}",
            one_line(title, 48),
            one_line(task.repo.rpartition("/")[2]) if everywhere else "",
            "{}/{}".format(*task.team.progress) if task.team else labels.progress(task),
            labels.diff(task.diff),
            teams.cost(task, known),
            labels.age(time.time() - task.created_at),
            one_line(task.node or task.on or ""),
            describe.remark(task, known),
        )
        for task, title in _by_team(known)
    ]
    print_table(("ID", "STATE", "TITLE", "REPOSITORY", "GOAL", "LINES", "COST", "AGE", "ON", "NOW"), rows)
    for summary in batches.summaries(tasks):
        tell(" · ".join(summary))


def _by_team(tasks: teams.Tasks) -> Iterator[tuple[Task, str]]:
    """Each with its title, and parts under their lead."""
    for task in tasks.values():
        if not teams.lead_of(task, tasks):
            yield task, task.title
            parts = teams.parts_of(task, tasks)
            yield from ((part, f"{'└' if part is parts[-1] else '├'} {part.part_name}") for part in parts)


def show(task: TaskId, json: JsonFlag = False) -> None:
    """Show a task's state, its Goal and what it waits for."""
    client = Client()
    found = client.task(task)
    if json:
        return print_json(found)
    if found.unread:
        with contextlib.suppress(AgentViewError):  # as on a full disk
            client.mark_read(found.id)
    around = teams.surroundings(client, [found])
    say(f"{found.id}  {found.title}", "bold")
    for name, value in _facts(found, around).items():
        if value:
            print(styled(f"{name:<12}", "dim") + printable(value))
    for warning in (*describe.warnings(found, around), *([] if found.closed else labels.dispatch_warnings([found]))):
        say(f"⚠ {warning}", "yellow")
    sections = {
        "Objective": found.goal.objective if found.goal.objective != found.title else None,
        "Checklist": write_numbered(found.goal.items),
        "Parts": _parts(found, around),
        "Notes": found.goal.notes,
        "Summary": found.summary and whole_summary(found),
        "Findings": "\n".join(map(str, found.review or ())),
        "Attached": ", ".join(each.name for each in found.attachments),
        "Messages for its next step": "\n".join(found.waiting),
        "Messages from its team": "\n".join(describe.message(f"from {it.sender}", it.text) for it in found.letters),
        "Error": found.error,
        "Waiting for you": describe.request(found.pending) if found.pending else None,
    }
    for title, text in sections.items():
        if text:
            say(f"\n{title}", "bold")
            say(textwrap.indent(text, "  "))
    return tell("\n".join(["", *steps])) if (steps := describe.next_steps(found, around)) else None


def diff(
    task: TaskId,
    context: Annotated[int, typer.Option("--context", "-U", metavar="N", min=0, help="Lines around each change.")] = 3,
    path: Annotated[str | None, typer.Option(metavar="FILE", help="Only this file, as the patch names it.")] = None,
    json: JsonFlag = False,
) -> None:
    """Print what a task has changed.

    The patch is against the commit that the task started from.
    """
    patch = Client().diff(task, context=context, path=path)
    if json:
        return print_json(patch)
    if sys.stdout.isatty():
        for line in patch.text.replace("\r\n", "\n").split("\n")[:-1]:
            say(spelled_out(line), _DIFF_STYLES.get(line[:1]))
    else:
        sys.stdout.buffer.write(patch.text.encode())  # as it is, for `git apply`
    if patch.too_large:
        tell(f"Left out as too large: {', '.join(patch.too_large)}")
    return None if patch.files else tell(f"No changes to {one_line(path)}." if path else "No changes.")


def logs(
    task: TaskId,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until the task is at rest.")] = False,
    json: Annotated[bool, typer.Option("--json", help="Print JSON, one event a line.")] = False,
) -> None:
    """Print what a task has said and done."""
    client = Client()
    for event in _follow(client, task) if follow else client.events(task):
        if json:
            print_json(event)
        elif entry := describe.entry(event):
            kind, text = entry
            margin = " " * (23 if event.explorer else 19)
            clock = styled(time.strftime("%H:%M:%S", time.localtime(event.at)), "dim")
            label = styled(f"{'    ' if event.explorer else ''}{kind:<9}", _LOG_STYLES.get(kind, "dim"))
            print(clock, label, textwrap.indent(printable(text), margin).lstrip(), flush=True)


def _follow(client: Client, task: str) -> Iterator[Event]:
    seen, link_down = 0, LinkNotice()
    while True:
        try:
            with client.follow(task, after=seen) as updates:
                for update in updates:
                    if isinstance(update, TaskChanged) and not update.task.under_way:
                        return
                    if not isinstance(update, TaskChanged | TaskList | Delta):
                        seen = update.seq
                        yield update
        except DisconnectedError as error:
            if isinstance(error, LinkDownError):
                link_down(error)


def _parts(lead: Task, tasks: teams.Tasks) -> str:
    parts = lead.team.parts if lead.team else ()
    width = max((len(part.name) for part in parts), default=0)
    return "\n".join(f"{part.id}  {part.name:<{width}}  {teams.standing(part, tasks)}" for part in parts)


def _facts(task: Task, tasks: teams.Tasks) -> dict[str, str | None]:
    doing = teams.queued_for(task, tasks, titled=False) if task.state == "queued" else task.activity
    parts_cost = task.team and labels.cost(task.team.usage.cost)
    return {
        "State": " · ".join(filter(None, (labels.state(task), doing))),
        "Team": teams.summary(task, tasks) or ("it may delegate" if task.lead else None),
        "Part": f"{task.part_name}, of {task.parent}" if task.parent else None,
        "Issue": task.issue.url if task.issue else None,
        "Branch": f"{task.branch} → {task.target}" if task.target else task.branch,
        "Published": f"{task.pull_request.url}  {pulls.brief(task)}" if task.pull_request else None,
        "Following": pulls.following(task),
        "Worktree": None if task.closed else task.worktree,
        "App": (task.app.url or task.app.activity or task.app.error) if task.app else None,
        "Team folder": task.team_folder if task.team_folder and Path(task.team_folder).is_dir() else None,
        "Agent": f"{labels.worker(task)} · permissions {task.permissions}",
        "On": " · ".join(filter(None, (task.on, task.node))),
        "Changes": f"{count(task.diff.files, 'file')} {labels.diff(task.diff)}" if task.diff.files else None,
        "Check": task.check,
        "Reviewer": task.reviewer,
        "Auto-merge": "on" if task.auto_merge and not task.parent else None,
        "Used": " · ".join(filter(None, (count(task.steps, "step"), labels.usage(task.spent))))
        + (f", of which its parts {parts_cost}" if parts_cost else ""),
    }
