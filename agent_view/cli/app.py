"""The commands, grouped as `--help` shows them."""

from collections.abc import Callable
from typing import Annotated

import typer

from agent_view.cli import (
    backlog,
    day,
    goal,
    history,
    host,
    landing,
    machine,
    notes,
    project,
    pull_requests,
    reviewing,
    running,
    serving,
    travel,
    trying,
    viewing,
)
from agent_view.cli.arguments import PlainCommand, PlainGroup
from sessions.version import __version__

_GROUPS: dict[str, tuple[Callable[..., None], ...]] = {
    "Start and watch": (
        *(running.run, backlog.batch),
        *(viewing.list_, viewing.show, viewing.diff, viewing.logs, running.wait),
    ),
    "Catch up": (day.report, day.find, day.mark_read),
    "Steer": (running.continue_, running.approve, running.deny, running.stop, running.rename, goal.goal),
    "Share": (notes.notes,),
    "Prove": (project.check, reviewing.review, trying.try_, project.setup),
    "Land or drop": (
        *(landing.merge, reviewing.auto_merge, landing.unmerge),
        *(landing.discard, landing.restore),
    ),
    "Pull requests": (pull_requests.publish, pull_requests.sync, pull_requests.unfollow),
    "Go back, try again": (history.checkpoints, history.rewind, history.fork, history.retry, history.save_skill),
    "Other machines": (host.host, travel.export, travel.import_),
    "Set up": (
        *(project.init, serving.demo, machine.doctor, machine.notify, machine.trust, machine.grants),
        *(machine.clean, serving.serve, machine.supervisor),
    ),
}

app = typer.Typer(cls=PlainGroup, pretty_exceptions_enable=False, rich_markup_mode="markdown")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"agent-view {__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Run coding agents in the background, each in its own git worktree. With no command, opens the dashboard."""


for panel, commands in _GROUPS.items():
    for function in commands:
        name = function.__name__.rstrip("_").replace("_", "-")
        app.command(name, cls=PlainCommand, rich_help_panel=panel)(function)
