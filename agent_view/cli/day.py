"""Commands for catching up, and for finding old work."""

from typing import Annotated

import typer

from agent_view.cli.arguments import Everywhere, JsonFlag
from agent_view.cli.output import print_json, tell
from sessions.client import Client
from sessions.text import count


def mark_read(
    tasks: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="With none, all of them.")] = None,
    everywhere: Everywhere = False,
    json: JsonFlag = False,
) -> None:
    """Take the unread mark off tasks."""
    marked = Client().mark_read(*tasks or (), everywhere=everywhere)
    return print_json(marked) if json else tell(f"Marked {count(len(marked), 'task')} as read.")
