"""Runs a command line, and turns whatever goes wrong into a message and an exit status."""

import atexit
import gc
import io
import os
import sys
from pathlib import Path

from sessions.errors import AgentViewError

_LIST_FLAGS = {"--json", "--all", "--everywhere"}


def run(words: list[str]) -> int:
    sys.stdout, sys.stderr = (stream or _nowhere() for stream in (sys.stdout, sys.stderr))  # either may be closed
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # for a locale that lacks some letters
    try:
        _route(words)
        sys.stdout.flush()
    except AgentViewError as error:
        _tell(str(error))
        return 1
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python tries the write again as it exits
        if not isinstance(error, BrokenPipeError):  # as under `| head`
            _tell(f"{error}. Put that right, then try again.")
            return 1
    return 0


def _nowhere() -> io.TextIOWrapper:
    return Path(os.devnull).open("w")


def _route(words: list[str]) -> None:
    # The dashboard, and the listing that prompts and status bars poll, do not wait for Typer to load.
    if not words and "_AGENT_VIEW_COMPLETE" not in os.environ:
        _open_dashboard()
    elif words[:1] == ["list"] and "--json" in words and _LIST_FLAGS.issuperset(words[1:]):
        _list_as_json(closed="--all" in words, everywhere="--everywhere" in words)
    elif words == ["bridge"]:  # for a link from another machine, and not for people
        os.execv(sys.executable, [sys.executable, "-E", "-P", "-m", "sessions.hosting.bridge"])
    else:
        _run_command(words)


def _list_as_json(*, closed: bool, everywhere: bool) -> None:
    from sessions.rpc.quick_listing import tasks_as_json

    if listing := tasks_as_json(closed=closed, everywhere=everywhere):
        sys.stdout.buffer.write(listing + b"\n")
        return
    from agent_view.cli.output import print_json
    from sessions.client import Client

    print_json(Client().tasks(closed=closed, everywhere=everywhere))


def _run_command(words: list[str]) -> None:
    gc.set_threshold(100_000)  # most commands end before there is garbage worth looking for
    atexit.register(gc.freeze)  # nor is there any point in looking on the way out
    from agent_view.cli.commands import build
    from agent_view.cli.host import warning_of_held_branches

    with warning_of_held_branches(words):
        build(only=words[0] if words else None)(words, prog_name="agent-view")


def _tell(message: str) -> None:
    from agent_view.cli.output import tell

    tell(message)


def _open_dashboard() -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise AgentViewError("The dashboard needs a terminal. For scripts, see `agent-view --help`.")
    gc.disable()  # imports leave no garbage
    from agent_view.blocking import begun
    from sessions.client import Client

    client = Client()
    watching = begun(client.watch)  # a supervisor can start, and answer, while Textual loads
    from agent_view.tui.app import Dashboard

    gc.freeze()
    gc.set_threshold(30_000)  # drawing makes many small objects, and collecting them often is a large part of its cost
    gc.enable()
    outcome = Dashboard(client, watching=watching).show()
    while outcome == "demo":
        from agent_view.demo.tour import run_demo

        run_demo()
        outcome = Dashboard(Client()).show()
