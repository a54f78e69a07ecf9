"""Commands for catching up, and for finding old work."""

from typing import Annotated

import msgspec
import typer

from agent_view import day, labels
from agent_view.cli import describe
from agent_view.cli.arguments import Everywhere, JsonFlag
from agent_view.cli.output import aligned, print_json, print_table, say, tell
from sessions.client import Client
from sessions.reports import DayReport, ReportLine
from sessions.text import count, one_line
from sessions.verdict import verdict

_SINCE_HELP = "Such as 8h, 2d, yesterday, friday, 18:00 or 2026-12-30. Without it: yesterday, and all that is unread."
_TEXT_HELP = "Words, a file, a commit, a branch, or the number of an issue or a pull request."


def report(
    since: Annotated[str | None, typer.Option(metavar="TIME", help=_SINCE_HELP)] = None,
    everywhere: Everywhere = False,
    json: JsonFlag = False,
) -> None:
    """Say what happened while you were away, and what it cost."""
    found = Client().report(since, everywhere=everywhere)
    if json:
        return print_json(_with_verdicts(found))
    sections = day.sections(found)
    counted = (f"{len(section.lines)} {section.heading.lower()}" for section in sections)
    say(f"{day.period(found)}: {', '.join(counted) or 'nothing has happened, and nothing waits'}.", "bold")
    rows = iter(aligned([_row(line, everywhere) for section in sections for line in section.lines]))
    for section in sections:
        say(f"\n{section.heading}", "bold")
        for line in section.lines:
            say(next(rows))
            for detail in day.details(line.task):
                say(f"    {detail}")
            if section.name in ("waiting", "failed") and (step := describe.next_step(line.task)):
                say(f"    {step}", "dim")
    if days := day.day_rows(found):
        say("\nCost", "bold")
        say("\n".join(f"  {row}" for row in aligned(days)))
    return None


def find(
    text: Annotated[list[str], typer.Argument(metavar="TEXT...", help=_TEXT_HELP)],
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=10**9, help="The most tasks to show.")] = 100,
    everywhere: Everywhere = False,
    json: JsonFlag = False,
) -> None:
    """Find tasks, closed ones too, by what they said or changed."""
    every = Client().find(" ".join(text), everywhere=everywhere, limit=limit + 1)
    found = every[:limit]
    if json:
        print_json([msgspec.to_builtins(each.task) | {"matches": each.matches} for each in found])
    elif found:
        rows = [
            (
                labels.marked_id(each.task),
                f"{labels.glyph(each.task)} {labels.state(each.task)}",
                one_line(day.title(each.task, everywhere=everywhere), 48),
                day.when(each.task),
                one_line(" · ".join(": ".join(filter(None, match)) for match in day.why(each)), 100),
            )
            for each in found
        ]
        print_table(("ID", "STATE", "TITLE", "WHEN", "MATCH"), rows)
    else:
        advice = "" if everywhere else " --everywhere adds other repositories."
        tell(f"No task matches '{one_line(' '.join(text))}'.{advice}")
    if every[limit:]:
        tell(f"More than {count(limit, 'task')} match. Add a word, or raise --limit.")


def mark_read(
    tasks: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="With none, all of them.")] = None,
    everywhere: Everywhere = False,
    json: JsonFlag = False,
) -> None:
    """Take the unread mark off tasks."""
    marked = Client().mark_read(*tasks or (), everywhere=everywhere)
    return print_json(marked) if json else tell(f"Marked {count(len(marked), 'task')} as read.")


def _row(line: ReportLine, everywhere: bool) -> tuple[str, ...]:
    task = line.task
    return (
        f"{labels.UNREAD if task.unread else ' '} {task.id}",
        f"{labels.glyph(task)} {labels.state(task)}",
        one_line(day.title(task, everywhere=everywhere), 48),
        day.when(task),
        day.task_cost(line),
    )


def _with_verdicts(found: DayReport) -> object:
    """`state` says "done" of work that nothing has proved, so a program is given the verdict too."""
    finished = [msgspec.to_builtins(line) | {"verdict": verdict(line.task).word} for line in found.finished]
    return msgspec.to_builtins(found) | {"finished": finished}
