"""The `batch` command."""

import os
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
_FILE_HELP = "A Markdown list or plan. With `--label`, a prompt to add to each issue. `-` is standard input."
_LABEL_HELP = "In place of a file, the open GitHub issues with this label. Repeat it to ask for several labels at once."


@with_options
def batch(
    options: Options,
    file: Annotated[str | None, typer.Argument(metavar="FILE", help=_FILE_HELP)] = None,
    label: Annotated[list[str] | None, typer.Option(metavar="NAME", help=_LABEL_HELP)] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would start, and start nothing.")] = False,
    again: Annotated[bool, typer.Option("--again", help="Also start items whose tasks were discarded.")] = False,
    wait: WaitFlag = False,
    json: JsonFlag = False,
) -> None:
    """Start a task for each item of a to-do list, or each issue.

    It takes the open top-level items of a Markdown file, or the GitHub issues with a label. One that has had a task is
    passed over, so it is safe to run again.
    """
    client, text = Client(), text_or_stdin(file or "")
    if (label and os.access(file or "", os.F_OK)) or (not label and file is None):
        raise typer.BadParameter("Give either a FILE or a --label.")
    if label:
        backlog = client.start_issues(labels=label, prompt=text, options=options, dry_run=dry_run, again=again)
    elif file == "-":
        backlog = client.batch(None, options, text=text, dry_run=dry_run, again=again)
    else:
        backlog = client.batch(file, options, dry_run=dry_run, again=again)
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
