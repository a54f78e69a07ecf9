"""The `export` and `import` commands."""

from typing import Annotated

import typer

from agent_view.cli.arguments import JsonFlag, TaskIds
from agent_view.cli.output import print_json, say, tell
from sessions.client import Client
from sessions.reports import Carried


def export(
    tasks: TaskIds,
    to: Annotated[str, typer.Option(metavar="PLACE", help="A folder, or an address like s3://bucket/folder.")],
    json: JsonFlag = False,
) -> None:
    """Copy tasks to a folder or S3, for another machine.

    They go on here as they were. `import` brings them into another clone.
    """
    exported = Client().export(*tasks, to=to)
    _describe(exported)
    if json:
        return print_json(exported)
    return say("\n".join(dict.fromkeys(each.place for each in exported)))


def import_(
    place: Annotated[str, typer.Argument(metavar="PLACE", help="A folder or s3:// address of exports, or one export.")],
    json: JsonFlag = False,
) -> None:
    """Bring exported tasks into this repository.

    Nothing runs until you continue, check or merge them.
    """
    imported = Client().import_(place)
    _describe(imported)
    if any(each.new and not each.task.closed for each in imported):
        tell("Nothing runs until you continue a task. `agent-view list` has the next step for each.")
    tasks = [each.task for each in imported]
    return print_json(tasks) if json else say("\n".join(task.id for task in tasks))


def _describe(carried: list[Carried]) -> None:
    for each in carried:
        tell(f"{each.task.id}  {each.task.title}")
        for note in each.notes:
            tell(f"      {note}")
