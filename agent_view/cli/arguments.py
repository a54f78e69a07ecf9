"""Arguments that several commands share, and ways to get text or a yes from the user."""

import contextlib
import re
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from sessions.client import AgentViewError, Client
from sessions.text_files import read_text


def _complete_id(incomplete: str) -> list[tuple[str, str]]:
    with contextlib.suppress(AgentViewError):
        return [(task.id, task.title) for task in Client().tasks(closed=True) if task.id.startswith(incomplete)]
    return []


_ID_HELP = "A task's id, a unique prefix of it, or its branch."
TaskId = Annotated[str, typer.Argument(metavar="ID", help=_ID_HELP, autocompletion=_complete_id)]
TaskIds = Annotated[list[str], typer.Argument(metavar="ID...", help=_ID_HELP, autocompletion=_complete_id)]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Everywhere = Annotated[bool, typer.Option("--everywhere", help="Add other repositories' tasks.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]


def _without_flag_types(params: list[Any]) -> list[Any]:
    for param in params:
        if getattr(param, "is_flag", False):
            param.metavar = ""  # or help shows "<bool>", as if the flag took a value
    return params


class PlainGroup(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _without_flag_types(super().get_params(ctx))


class PlainCommand(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _without_flag_types(super().get_params(ctx))

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        # "- fix this" is text, but a misspelt option is still an error. Anything may be searched for.
        ctx.ignore_unknown_options = self.name == "find" or any(re.match(r"-[^=]*\s", word) for word in args)
        return super().parse_args(ctx, args)


def text_or_stdin(text: str) -> str:
    return read_text(sys.stdin.buffer, "Standard input") if text == "-" else text


def confirm(question: str, yes: bool) -> None:
    """Return only if the user agrees."""
    if not yes and not sys.stdin.isatty():
        raise AgentViewError(f"{question} There is no terminal to ask on; add --yes.")
    if not yes and not typer.confirm(question, err=True):
        raise AgentViewError("Nothing was changed.")
