"""The `host` command."""

import contextlib
from collections.abc import Iterator
from typing import Annotated, Literal

import typer

from agent_view.cli.arguments import JsonFlag
from agent_view.cli.output import print_json, say, tell
from sessions.client import AgentViewError, Client
from sessions.errors import LinkDownError
from sessions.hosts import HostStatus

_HostAction = Literal["add", "status", "push", "remove"]
_NAME_HELP = "For `add`, what you give `ssh`. For `push`, a branch of yours that is to replace the host's."
_NO_HOST = "This repository has no host, so its tasks run on this machine."
_SHOW_WHAT_LANDED = ("list", "show", "wait", "report", "run", "batch", "sync")


def host(
    action: Annotated[_HostAction, typer.Argument(metavar="[ACTION]", help="add, status, push or remove.")] = "status",
    name: Annotated[str | None, typer.Argument(metavar="[DESTINATION|BRANCH]", help=_NAME_HELP)] = None,
    path: Annotated[
        str | None, typer.Option(metavar="FOLDER", help="For the repository there. By default, ~/agent-view/NAME.")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Run this repository's tasks on another machine, over SSH.

    It uses your own `ssh`. The tasks go on while this machine sleeps.
    """
    if (action in ("add", "push")) != (name is not None) or (path is not None and action != "add"):
        raise typer.BadParameter("Use `host add DESTINATION [--path FOLDER]`, `status`, `push BRANCH` or `remove`.")
    client = Client()
    if name is not None:
        tell("Connecting, and sending your commits…")
        status: HostStatus | None = client.add_host(name, path) if action == "add" else client.push_to_host(name)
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


class LinkNotice:
    """For a command that outlasts a link that is down: says so, once for each cause."""

    def __init__(self) -> None:
        self._said: set[str] = set()

    def __call__(self, error: LinkDownError) -> None:
        if str(error) not in self._said:
            self._said.add(str(error))
            tell(f"{error} Waiting for it.")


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
