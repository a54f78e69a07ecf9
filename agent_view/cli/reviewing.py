"""Commands for a second opinion, and for landing without you."""

from typing import Annotated

import typer

from agent_view.cli.arguments import JsonFlag, TaskId
from agent_view.cli.describe import next_step, standing
from agent_view.cli.output import print_json, say, tell
from agent_view.cli.running import report
from sessions.client import Client
from sessions.text import count


def review(
    task: TaskId,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="The reviewer's model.")] = None,
    json: JsonFlag = False,
) -> None:
    """Have a second agent review a task's work.

    The reviewer reads the Goal and the diff. Findings that block go back to the task's agent, in a new round. The exit
    status is 1 unless the review passes.
    """
    found = Client().review(task, model=model)
    if json:
        print_json(found)
    for finding in () if json else found.review or ():
        say(str(finding), "red" if finding.blocking else None)
    tell(f"Reviewed by {found.reviewer}: {count(len(found.review or ()), 'finding')}.")
    if found.review_blocks:
        tell(f"Its agent is at work on those that block.\n  Next: agent-view wait {found.id}")
        raise typer.Exit(1)
    tell("\n  ".join(filter(None, (standing(found), next_step(found)))))


def auto_merge(
    task: TaskId,
    off: Annotated[bool, typer.Option("--off", help="Have it wait for you again.")] = False,
    json: JsonFlag = False,
) -> None:
    """Let a task land by itself once it is verified.

    It must also have passed any review, and have weakened no test. Otherwise it is held for you.
    """
    client = Client()
    found = client.auto_merge(task, not off)
    tell(f"Auto-merge is {'off' if off else 'on'}.")
    report(client.wait(found.id)[0] if found.landing_by_itself else found, json)
