"""The `notes` command."""

from typing import Annotated

import typer

from agent_view import labels
from agent_view.cli.arguments import JsonFlag, text_or_stdin
from agent_view.cli.output import print_json, print_table, say, tell
from sessions.client import Client
from sessions.reports import SharedNote
from sessions.text import one_line

_VERSION_HELP = "Change the note only if it is still at this version. With 0, only if there is none."


def notes(
    key: Annotated[str | None, typer.Argument(metavar="[KEY]", help="Prints that note.")] = None,
    text: Annotated[str | None, typer.Argument(metavar="[TEXT]", help="Sets it. `-` reads standard input.")] = None,
    delete: Annotated[bool, typer.Option("--delete", help="Delete the note, and print the text that it had.")] = False,
    if_version: Annotated[int | None, typer.Option(metavar="N", min=0, help=_VERSION_HELP)] = None,
    json: JsonFlag = False,
) -> None:
    """List, print or set the notes that tasks share."""
    if delete and (key is None or text is not None):
        raise typer.BadParameter("--delete takes a key and no text.")
    if if_version is not None and not delete and text is None:
        raise typer.BadParameter("--if-version goes with a text, or with --delete.")
    client = Client()
    if key is None:
        return print_json(client.shared_notes()) if json else _list(client.shared_notes())
    if text is not None:
        note = client.write_shared_note(key, text_or_stdin(text), version=if_version)
        return print_json(note) if json else tell(f"Saved '{note.key}' as version {note.version}.")
    note = client.delete_shared_note(key, version=if_version) if delete else client.shared_note(key)
    if json:
        return print_json(note)
    tell(f"{'Deleted ' * delete}'{note.key}': version {note.version}, {labels.written(note)}")
    return say(note.text)


def _list(found: list[SharedNote]) -> None:
    if found:
        rows = [(note.key, labels.written(note), one_line(note.text, 60)) for note in found]
        print_table(("KEY", "WRITTEN", "TEXT"), rows)
    else:
        tell("No shared notes yet. Tasks leave them as they work, and you can too: agent-view notes KEY TEXT")
