"""Commands for a task's pull request."""

from typing import Annotated

import typer

from agent_view import pulls
from agent_view.cli.arguments import JsonFlag, TaskId
from agent_view.cli.output import print_json, print_table, say, tell
from sessions.client import Client
from sessions.text import one_line


def publish(
    task: TaskId,
    remote: Annotated[str | None, typer.Option(metavar="NAME", help="By default, the target's remote.")] = None,
    follow: Annotated[
        bool, typer.Option("--follow", help="Give failed checks and collaborators' comments to its agent.")
    ] = False,
    draft: Annotated[bool, typer.Option("--draft", help="Open the pull request as a draft.")] = False,
    anyway: Annotated[
        bool, typer.Option("--anyway", help="Even with a failing check, or on commits that you have not pushed.")
    ] = False,
    json: JsonFlag = False,
) -> None:
    """Push a task's branch, and open or update its pull request."""
    published = Client().publish(task, remote=remote, follow=follow or None, draft=draft, anyway=anyway)
    tell(f"Pushed {published.branch} to {published.remote}. {published.note or ''}".rstrip())
    if json:
        print_json(published)
    elif published.url:
        say(published.url)
    if published.failed:
        raise typer.Exit(1)


def unfollow(task: TaskId, json: JsonFlag = False) -> None:
    """Stop passing a pull request's news to its agent.

    It undoes `publish --follow`.
    """
    found = Client().unfollow(task)
    return print_json(found) if json else tell(f"{found.id} follows no pull request.")


def sync(
    everywhere: Annotated[bool, typer.Option("--everywhere", help="Add other repositories' tasks.")] = False,
    json: JsonFlag = False,
) -> None:
    """Look at the open pull requests now, and act on any news."""
    tasks = Client().sync(everywhere=everywhere)
    if json:
        print_json(tasks)
    elif tasks:
        rows = [(task.id, task.state.replace("_", " "), one_line(task.title, 48), pulls.brief(task)) for task in tasks]
        print_table(("ID", "STATE", "TITLE", "PULL REQUEST"), rows)
    else:
        tell("No task has an open pull request.")
    known = {task.id: task.pull_request for task in tasks if task.pull_request}
    for task_id, pull in known.items():
        if pull.attention:
            tell(f"{task_id}: {pull.attention}")
    for problem in (problems := dict.fromkeys(pull.unreachable for pull in known.values() if pull.unreachable)):
        tell(problem)
    if problems:
        raise typer.Exit(1)
