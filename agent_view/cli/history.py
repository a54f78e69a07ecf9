"""Commands that go back to a checkpoint, or try a task again."""

import time
from typing import Annotated

import typer

from agent_view import labels
from agent_view.cli.arguments import JsonFlag, TaskId
from agent_view.cli.output import print_json, print_table, say, tell
from agent_view.cli.running import announce
from sessions.client import Client
from sessions.text import one_line

_NUMBER = "A number that `checkpoints` lists."


def checkpoints(task: TaskId, json: JsonFlag = False) -> None:
    """List the points that you can rewind to or fork from."""
    found = Client().checkpoints(task)
    if json:
        return print_json(found)
    now = time.time()
    rows = [(str(at.number), labels.age(now - at.at), labels.diff(at.diff), one_line(at.label, 80)) for at in found]
    return print_table(("N", "AGE", "LINES", "AFTER"), rows)


def rewind(
    task: TaskId, checkpoint: Annotated[int, typer.Argument(metavar="CHECKPOINT", help=_NUMBER)], json: JsonFlag = False
) -> None:
    """Return a task to a checkpoint.

    Its files, its Goal and its conversation all go back. It prints the checkpoint that undoes this.
    """
    client = Client()
    undo = client.rewind(task, checkpoint)
    tell(f"Rewound to checkpoint {checkpoint}. To undo that: agent-view rewind {task} {undo.number}")
    if json:
        print_json(client.task(task))


def fork(
    task: TaskId,
    checkpoint: Annotated[int | None, typer.Argument(metavar="[CHECKPOINT]", help=_NUMBER)] = None,
    json: JsonFlag = False,
) -> None:
    """Copy a task, as it is or as it was at a checkpoint.

    The copy has the files, the Goal and the conversation, and waits for `continue`.
    """
    copy = Client().fork(task, checkpoint)
    return print_json(copy) if json else announce([copy])


def retry(
    task: TaskId,
    attempts: Annotated[int, typer.Option(metavar="N", help="How many approaches to try.")] = 2,
    json: JsonFlag = False,
) -> None:
    """Try a task that went wrong again, in different ways.

    It starts siblings of a failed, stalled or stopped task, each with another approach.
    """
    siblings = Client().retry(task, attempts=attempts)
    return print_json(siblings) if json else announce(siblings)


def save_skill(task: TaskId) -> None:
    """Save a finished task's approach for later tasks.

    It writes a SKILL.md under `.agents/skills/` in your checkout.
    """
    say(Client().save_skill(task))
