"""The `goal` command."""

import os
import subprocess
import tempfile
from pathlib import Path
from typing import Annotated, Literal

import typer

from agent_view.cli.arguments import JsonFlag, TaskId
from agent_view.cli.output import print_json, say, tell
from agent_view.cli.running import announce, warn_of
from agent_view.editor import editor_command
from goals.markdown import write_goal, write_numbered
from sessions import lifecycle
from sessions.client import AgentViewError, Client, Task
from sessions.text_files import read_text

_GoalAction = Literal["add", "done", "todo", "remove", "split", "note", "edit"]
_ACTIONS = "add TEXT, done N, todo N, remove N, split N, note TEXT, or edit. N is an item's id, as `show` lists it."


def goal(
    task: TaskId,
    action: Annotated[_GoalAction | None, typer.Argument(metavar="[ACTION]", help=_ACTIONS)] = None,
    value: Annotated[str | None, typer.Argument(metavar="[TEXT|N]", help="What the action takes.")] = None,
    check: Annotated[str | None, typer.Option(metavar="COMMAND", help="With add: the item's own check.")] = None,
    later: Annotated[bool, typer.Option("--later", help="With split: start it once this task has merged.")] = False,
    json: JsonFlag = False,
) -> None:
    """Print or change a task's checklist and notes.

    With no action, it prints the whole Goal as Markdown. A running task hears of a change at its next step.
    """
    if check is not None and action != "add":
        raise typer.BadParameter("--check goes with add. Use edit to change an item's check.")
    if later and action != "split":
        raise typer.BadParameter("--later goes with split.")
    client = Client()
    if action == "split" and value and value.isdecimal():
        _split(client, task, int(value), later=later, json=json)
        return
    found = _change(client, client.task(task), action, value, check)
    if json:
        print_json(found.goal)
    else:
        say(write_numbered(found.goal.items) if action else write_goal(found.goal).rstrip())


def _split(client: Client, task: str, item: int, *, later: bool, json: bool) -> None:
    """It reports the new task, as `run` does."""
    new = client.split_item(task, item, later=later)
    if json:
        print_json(new)
    else:
        announce([new])
    warn_of([new])


def _change(client: Client, task: Task, action: _GoalAction | None, value: str | None, check: str | None) -> Task:
    match action:
        case None:
            return task
        case "edit":
            return _edit(client, lifecycle.require(task, "edit_goal"))
        case "add" if value:
            return client.add_item(task.id, value, check=check)
        case "note" if value:
            return client.add_note(task.id, value)
        case "remove" if value and value.isdecimal():
            return client.remove_item(task.id, int(value))
        case "done" | "todo" if value and value.isdecimal():
            return client.change_item(task.id, int(value), status=action)
    raise typer.BadParameter(f"Use {_ACTIONS}")


def _edit(client: Client, task: Task) -> Task:
    descriptor, name = tempfile.mkstemp(prefix=f"goal-{task.id}-", suffix=".md")
    os.close(descriptor)
    path = Path(name)
    path.write_text(write_goal(task.goal), encoding="utf-8")
    try:
        if subprocess.run([*editor_command(), name]).returncode:
            tell("The editor ended with an error, so the Goal is unchanged.")
        else:
            with path.open("rb") as file:
                task = client.revise_goal(task.id, task.goal, read_text(file, "The Goal"))
    except OSError as error:
        raise AgentViewError(f"Cannot run the editor: {error.strerror}. Check $EDITOR.") from error
    except AgentViewError as error:
        raise AgentViewError(f"{error} Your edit is kept in {path}.") from error
    path.unlink()
    return task
