"""The `try` command."""

from typing import Annotated

import typer

from agent_view.cli.arguments import JsonFlag, TaskId
from agent_view.cli.output import print_json, say, tell
from sessions.client import Client
from sessions.task import APP_OUTPUT

_APP_TAB = "the dashboard's App tab"


def try_(
    task: TaskId,
    stop: Annotated[bool, typer.Option("--stop", help="Stop it, with all that it started.")] = False,
    json: JsonFlag = False,
) -> None:
    """Start your app on a task's files, and print its address.

    The app is the `run` command in `.agent-view.toml`. It runs on a copy, so it cannot change the task's work.
    """
    client = Client()
    found = client.task(task)
    if stop:
        client.stop_app(found.id)
        tell("Its app has stopped." if found.app and not found.app.error else "Its app was not running.")
        return print_json({"url": None}) if json else None
    if not (found.closed or (found.app and found.app.url)):
        tell("Starting its app…")
    url = client.try_app(found.id)
    output = None if client.host() else str(client.home.outputs(found.id) / APP_OUTPUT)
    if warning := (app := client.task(found.id).app) and app.warning:
        tell(f"⚠ {warning}")
    if json:
        return print_json({"url": url, "output": output, "warning": warning})
    say(url)
    return tell(f"Its output is in {output or _APP_TAB}\nTo stop it: agent-view try {found.id} --stop")
