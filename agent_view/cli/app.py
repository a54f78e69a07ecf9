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
    "Every day": (running.run, viewing.list_, viewing.diff, running.continue_, landing.merge, landing.discard),
    "Watch and steer": (
        *(viewing.show, viewing.logs, running.wait, running.approve, running.deny, running.stop, goal.goal),
        *(running.rename, notes.notes, day.report, day.find, day.mark_read),
    ),
    "Check and land": (
        *(project.check, reviewing.review, trying.try_, reviewing.auto_merge),
        *(pull_requests.publish, pull_requests.sync, pull_requests.unfollow),
    ),
    "Undo and try again": (
        *(landing.unmerge, landing.restore),
        *(history.checkpoints, history.rewind, history.fork, history.retry),
    ),
    "Go further": (backlog.batch, serving.serve, host.host, travel.export, travel.import_, history.save_skill),
    "Set up": (
        *(serving.demo, project.init, machine.doctor, machine.trust, machine.grants, project.setup),
        *(machine.notify, machine.clean, machine.supervisor),
    ),
}
_EPILOG = (
    "`agent-view COMMAND --help` says more about each. `--version` prints the version. `--install-completion` sets up "
    "your shell's completion, and `--show-completion` prints it."
)

app = typer.Typer(cls=PlainGroup, epilog=_EPILOG, pretty_exceptions_enable=False, rich_markup_mode="markdown")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"agent-view {__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Run coding agents in the background, each in its own git worktree.

    With no command, it opens the dashboard. New here? Try `agent-view demo`.
    """


for panel, commands in _GROUPS.items():
    for function in commands:
        name = function.__name__.rstrip("_").replace("_", "-")
        app.command(name, cls=PlainCommand, rich_help_panel=panel)(function)
