"""The `batch` command."""

from pathlib import Path
from typing import Annotated

import typer

from agent_view import labels
from agent_view.cli.arguments import JsonFlag, text_or_stdin
from agent_view.cli.options import WaitFlag, with_options
from agent_view.cli.output import print_json, say, tell
from agent_view.cli.running import announce, exit_by_state, warn_of
from sessions.client import Client, Options
from sessions.reports import Backlog, BacklogItem
from sessions.text import count

_MOST_NAMED = 5  # of the items that were skipped for one reason, unless it is a dry run


@with_options
def batch(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A Markdown list or plan. `-` is standard input.")],
    options: Options,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would start, and start nothing.")] = False,
    again: Annotated[bool, typer.Option("--again", help="Also start items whose tasks were discarded.")] = False,
    wait: WaitFlag = False,
    json: JsonFlag = False,
) -> None:
    """Start a task for each open top-level item of a to-do list or plan, unless it has had one."""
    client, piped = Client(), str(file) == "-"
    text = text_or_stdin("-") if piped else ""
    backlog = client.batch(None if piped else file, options, text=text, dry_run=dry_run, again=again)
    tasks = list(backlog.started)
    if not json:
        announce(tasks)
        for item in backlog.new if dry_run else ():
            _preview(item)
    _tell_skipped(backlog, all_of_them=dry_run)
    number = len(backlog.new) * options.attempts
    tell(f"{'Would start' if dry_run else 'Started'} {count(number, 'task')}." if number else "Nothing new to start.")
    warn_of(tasks)
    if wait and tasks:
        tasks = client.wait(*(task.id for task in tasks))
    if json:
        print_json(backlog.new if dry_run else tasks)
    if wait:
        exit_by_state(client, tasks)


def _preview(item: BacklogItem) -> None:
    say(f"{item.title}  ({item.group})" if item.group else item.title)
    for step in item.goal.items if item.goal else ():
        say(f"  {labels.ITEM_GLYPHS[step.status]} {step.text}", "dim")


def _tell_skipped(backlog: Backlog, *, all_of_them: bool) -> None:
    for why, items in backlog.skipped.items():
        named = items if all_of_them else items[:_MOST_NAMED]
        tell(f"Skipped {count(len(items), 'item')} ({why}):")
        for item in named:
            tell(f"  {item.title}{f' → {item.earlier}' if item.earlier else ''}")
        if len(named) < len(items):
            tell(f"  and {len(items) - len(named):,} more, which --dry-run lists")
    if any(item.discarded for item in backlog.items):
        tell("To start those whose tasks were discarded, add --again.")
