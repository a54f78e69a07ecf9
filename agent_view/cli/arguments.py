"""Arguments that several commands share, and ways to get text or a yes from the user."""

import contextlib
import re
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperArgument, TyperCommand, TyperGroup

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


class PlainGroup(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        # Typer would list the options ahead of the commands. The epilog names them instead.
        for option in self.get_params(ctx):
            vars(option)["hidden"] = True
        super().format_help(ctx, formatter)


class PlainCommand(TyperCommand):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        for param in self.get_params(ctx):
            if isinstance(param, TyperArgument) or getattr(param, "is_flag", False):
                vars(param)["display_type_rich"] = lambda ctx: None  # "<str>" and "<bool>" tell a user nothing
        super().format_help(ctx, formatter)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        """Each argument as its metavar has it, without the braces and brackets that Typer adds."""
        arguments = [param for param in self.params if isinstance(param, TyperArgument)]
        return ["[OPTIONS]", *(argument.metavar for argument in arguments if argument.metavar)]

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
