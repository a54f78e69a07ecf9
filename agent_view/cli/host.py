"""The `host` command."""

import contextlib
from collections.abc import Iterator
from typing import Annotated, Literal

import typer

from agent_view.cli.arguments import JsonFlag
from agent_view.cli.output import print_json, say, tell
from sessions.client import AgentViewError, Client
from sessions.hosts import HostStatus

_NO_HOST = "This repository has no host, so its tasks run on this machine."
_SHOW_WHAT_LANDED = ("list", "show", "wait", "report", "run", "batch", "sync")


def host(
    action: Annotated[Literal["add", "status", "remove"], typer.Argument(metavar="add|status|remove")] = "status",
    destination: Annotated[str | None, typer.Argument(metavar="[DESTINATION]", help="What you give `ssh`.")] = None,
    path: Annotated[
        str | None, typer.Option(metavar="FOLDER", help="For the repository there. By default, ~/agent-view/NAME.")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Run this repository's tasks on another machine, through your own `ssh`. They go on while this one sleeps."""
    if (action == "add") != (destination is not None) or (path is not None and action != "add"):
        raise typer.BadParameter("Use `host add DESTINATION [--path FOLDER]`, `host status` or `host remove`.")
    client = Client()
    if destination is not None:
        tell("Connecting, and sending your commits…")
        status: HostStatus | None = client.add_host(destination, path)
    else:
        status = client.remove_host() if action == "remove" else client.host_status()
    if json:
        print_json(status)
    elif status is None:
        say(_NO_HOST)
    elif action == "remove":
        say(f"Removed {status.destination}. New tasks run on this machine.")
    else:
        say(f"Tasks run on {status.destination}, in {status.path}.")
        say(f"Connected. It has Agent View {status.version}." if status.connected else "Not connected.")
        if status.problem:
            say(status.problem, "yellow")
    for warning in (*status.held.values(), *status.notes) if status else ():
        tell(f"! {warning}")


@contextlib.contextmanager
def warning_of_held_branches(words: list[str]) -> Iterator[None]:
    """A task that shows as merged may not have arrived."""
    try:
        yield
    except SystemExit:
        if words and words[0] in _SHOW_WHAT_LANDED and "--help" not in words:
            with contextlib.suppress(AgentViewError):
                status = Client().host_status(refresh=False)
                for warning in status.held.values() if status else ():
                    tell(f"! {warning}")
        raise
