"""The commands, grouped as `--help` shows them."""

import importlib
from typing import Annotated

import typer

from agent_view.cli.arguments import PlainCommand, PlainGroup
from sessions.version import __version__

# Each is a module of this package and its function, so that running one loads no other.
_GROUPS = {
    "Every day": ("running.run viewing.list_ viewing.diff running.continue_ landing.merge landing.discard"),
    "Watch and steer": (
        "viewing.show viewing.logs running.wait running.approve running.deny running.stop goal.goal running.rename "
        "notes.notes day.report day.find day.mark_read"
    ),
    "Check and land": (
        "project.check reviewing.review trying.try_ reviewing.auto_merge pull_requests.publish pull_requests.sync "
        "pull_requests.unfollow"
    ),
    "Undo and try again": (
        "landing.unmerge landing.restore history.checkpoints history.rewind history.fork history.retry"
    ),
    "Go further": ("backlog.batch serving.serve host.host travel.export travel.import_ history.save_skill"),
    "Set up": (
        "serving.demo project.init machine.doctor machine.trust machine.grants project.setup machine.notify "
        "machine.clean machine.supervisor"
    ),
}
_EPILOG = (
    "`agent-view COMMAND --help` says more about each. `--version` prints the version. `--install-completion` sets up "
    "your shell's completion, and `--show-completion` prints it."
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"agent-view {__version__}")
        raise typer.Exit


def _about(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Run coding agents in the background, each in its own git worktree.

    With no command, it opens the dashboard. New here? Try `agent-view demo`.
    """


def build(only: str | None = None) -> typer.Typer:
    """With that command alone if there is one of the name, and otherwise with all."""
    app = typer.Typer(cls=PlainGroup, epilog=_EPILOG, pretty_exceptions_enable=False, rich_markup_mode="markdown")
    app.callback()(_about)
    listed = [(panel, *place.split(".")) for panel, places in _GROUPS.items() for place in places.split()]
    named = {function.rstrip("_").replace("_", "-"): (panel, module, function) for panel, module, function in listed}
    for name in [only] if only in named else named:
        panel, module, function = named[name]
        command = getattr(importlib.import_module(f"agent_view.cli.{module}"), function)
        app.command(name, cls=PlainCommand, rich_help_panel=panel)(command)
    return app
