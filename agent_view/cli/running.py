"""Commands that start, steer and wait for tasks."""

import contextlib
import itertools
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from agent_view import labels, teams
from agent_view.cli.arguments import JsonFlag, TaskId, TaskIds, text_or_stdin
from agent_view.cli.describe import next_steps, standing
from agent_view.cli.host import LinkNotice
from agent_view.cli.options import ATTACH_HELP, WaitFlag, with_options
from agent_view.cli.output import print_json, say, tell
from sessions import lifecycle
from sessions.client import AgentViewError, Client, Options, Task

_NEEDS_INPUT, _TIMED_OUT = 3, 124
_ISSUE_HELP = "Start from this GitHub issue, by number or address. A prompt then adds to it. Repeatable."


@with_options
def run(
    context: typer.Context,
    options: Options,
    prompt: Annotated[
        str | None, typer.Argument(metavar="PROMPT", help="What to do. `-` reads it from standard input.")
    ] = None,
    issue: Annotated[list[str] | None, typer.Option(metavar="N", help=_ISSUE_HELP)] = None,
    wait: WaitFlag = False,
    json: JsonFlag = False,
) -> None:
    """Start a task in the background, and print its id.

    The task works in a worktree of its own, from the last commit of your branch. It is done once its checklist is
    closed and its check passes.
    """
    client = Client()
    if issue:
        backlog = client.start_issues(*issue, prompt=text_or_stdin(prompt or ""), options=options)
        tasks = list(backlog.started)
        for item in backlog.items:
            if item.earlier:
                tell(f"Issue {item.group} has had a task before: {item.earlier}.")
    elif prompt is None:
        raise typer.BadParameter("Give a PROMPT, or an --issue.")
    else:
        tasks = client.dispatch(text_or_stdin(prompt), options)
    if not json:
        announce(tasks)
    warn_of(tasks)
    if wait:
        tasks = client.wait(*(task.id for task in tasks), link_down=LinkNotice())
    if json:
        print_json(tasks[0] if context.params["attempts"] is None and len(issue or ()) < 2 else tasks)
    if wait:
        exit_by_state(client, tasks)


def wait(
    tasks: TaskIds,
    timeout: Annotated[float | None, typer.Option(metavar="SECONDS", min=0, help="Give up, with status 124.")] = None,
    json: JsonFlag = False,
) -> None:
    """Wait until tasks have finished, or need you.

    It returns when none of them is queued, running or landing by itself. The exit status is 0 when all are done or
    merged, 3 when one needs input, and 1 otherwise. A lead needs input once nothing in its team can move without you.
    """
    client = Client()
    try:
        rested = client.wait(*tasks, timeout=timeout, link_down=LinkNotice())
    except TimeoutError as error:
        tell(str(error))
        raise typer.Exit(_TIMED_OUT) from None
    if json:
        print_json(rested)
    exit_by_state(client, rested)


def continue_(
    task: TaskId,
    message: Annotated[str, typer.Argument(metavar="[MESSAGE]", help="What to say. `-` is standard input.")] = "",
    more: Annotated[list[str] | None, typer.Argument(metavar="", hidden=True)] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="Go on with another model.")] = None,
    attach: Annotated[list[Path] | None, typer.Option(metavar="FILE", help=ATTACH_HELP)] = None,
    json: JsonFlag = False,
) -> None:
    """Answer a task, steer it, or give it more to do.

    A running task hears the message at its next step. To a command or a plan that awaits approval, a message is a
    denial, with its reason. To write to several tasks, give more ids, in full, before the message.
    """
    client, words = Client(), [message, *(more or ())]
    others = list(itertools.takewhile(lambda word: _is_an_id(client, word), words))
    if others and not more and (asked := client.task(task).pending) and asked.kind == "question":
        others = []  # the answer may well be a task's id
    if len(rest := words[len(others) :]) > 1:
        raise typer.BadParameter("Put the message in quotes, after the ids.")
    send = partial(client.continue_, message=text_or_stdin("".join(rest)), model=model, attach=attach or ())
    if not others:
        return report(send(task), json)
    found = {one.id: lifecycle.require(one, "continue") for one in map(client.task, (task, *others))}
    return report(list(map(send, found)), json)


def _is_an_id(client: Client, word: str) -> bool:
    with contextlib.suppress(AgentViewError):
        return word.isascii() and word.isalnum() and client.task(word).id == word
    return False


def approve(
    task: TaskId,
    always: Annotated[bool, typer.Option("--always", help="Allow such commands here from now on.")] = False,
    json: JsonFlag = False,
) -> None:
    """Allow the command or the plan that a task waits on."""
    client = Client()
    asked = client.task(task).pending if always else None
    report(client.approve(task, always=always, pending=asked.id if asked else None), json)
    if asked:
        tell(f"Commands that start with `{asked.grant}` now run without asking here. See `agent-view grants`.")


def deny(
    task: TaskId,
    reason: Annotated[str, typer.Argument(metavar="[REASON]", help="The agent is told this.")] = "",
    json: JsonFlag = False,
) -> None:
    """Refuse a command, or send a plan back."""
    report(Client().deny(task, reason), json)


def stop(tasks: TaskIds, json: JsonFlag = False) -> None:
    """Stop tasks, and keep their work.

    It ends the model request and every process of each task, and calls off its merge. `continue` sets it going again.
    """
    client = Client()
    found = [client.task(name) for name in tasks]
    if merging := [task.id for task in found if task.merging]:  # or the rest would land between two stops
        client.call_off(*merging)
    stopped = [client.stop(task.id) for task in found]
    report(stopped, json)
    for task in stopped:
        if task.state == "stopped" and (carried := teams.carried(task, "stopped")):
            tell(f"{task.id}: {carried}")


def rename(
    task: TaskId, title: Annotated[str, typer.Argument(metavar="TITLE", help="The new title.")], json: JsonFlag = False
) -> None:
    """Change a task's title.

    The title is also the subject of the commit that lands.
    """
    report(Client().rename(task, title), json)


def announce(tasks: Sequence[Task]) -> None:
    """Ids alone go to standard output, for `id=$(agent-view run …)`."""
    for task in tasks:
        tell(f"{task.title} → {task.branch}")
        say(task.id)


def warn_of(new: Sequence[Task]) -> None:
    if new and new[0].fails_on_base:
        tell(f"Its check already fails where it starts. See the output with: agent-view logs {new[0].id}")
    for warning in labels.dispatch_warnings(new):
        tell(warning)


def report(tasks: Task | list[Task], json: bool) -> None:
    if json:
        print_json(tasks)
    else:
        for task in tasks if isinstance(tasks, list) else [tasks]:
            tell(standing(task))
            if task.merging:
                tell(f"  Its merge into {task.merging.into} goes on. To call that off: agent-view stop {task.id}")


def exit_by_state(client: Client, tasks: Sequence[Task]) -> None:
    around = teams.surroundings(client, tasks)
    for task in tasks:
        tell("\n  ".join([standing(task), *next_steps(task, around)]))
    status = client.host_status(refresh=False)
    arrived = not (status and any(task.landed and task.landed.into in status.held for task in tasks))
    finished = arrived and all(task.state in ("done", "merged") for task in tasks)
    raise typer.Exit(0 if finished else _NEEDS_INPUT if any(task.needs_user for task in tasks) else 1)
