"""Commands that start, steer and wait for tasks."""

import contextlib
import itertools
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from agent_view import labels, teams
from agent_view.cli.arguments import JsonFlag, TaskId, TaskIds, read_text, text_or_stdin
from agent_view.cli.describe import next_steps, standing, surroundings
from agent_view.cli.output import print_json, say, tell
from sessions import lifecycle
from sessions.client import AgentViewError, Client, Options, Task
from sessions.task import Permissions

_NEEDS_INPUT, _TIMED_OUT = 3, 124
_ATTACH_HELP = "An image or a text file for the model. Repeatable."
_AUTO_MERGE_HELP = "Land it once it is verified, has passed any review and has weakened no test."


def _option(panel: str, metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


def run(
    prompt: Annotated[str, typer.Argument(metavar="PROMPT", help="What to do. `-` reads it from standard input.")],
    goal: Annotated[list[str] | None, _option("Goal", "TEXT", "A checklist item. Repeatable.")] = None,
    goal_file: Annotated[Path | None, _option("Goal", "FILE", "A Markdown checklist.")] = None,
    check: Annotated[str | None, _option("Goal", "COMMAND", "Must pass before the task is done.")] = None,
    attach: Annotated[list[Path] | None, _option("Goal", "FILE", _ATTACH_HELP)] = None,
    base: Annotated[str | None, _option("Git", "REF", "Where to start. By default, the present branch.")] = None,
    branch: Annotated[str | None, _option("Git", "NAME", "The task's branch, in place of a generated one.")] = None,
    after: Annotated[list[str] | None, _option("Git", "ID", "Start once that task has merged. Repeatable.")] = None,
    model: Annotated[list[str] | None, _option("Agent", "NAME", "The model. Repeat it to vary the attempts.")] = None,
    agent: Annotated[str | None, _option("Agent", "NAME", "An outside agent, in place of the built-in one.")] = None,
    permissions: Annotated[Permissions | None, _option("Agent", "ask|sandbox|full", "How commands may run.")] = None,
    plan: Annotated[bool, typer.Option("--plan", help="Change nothing until you approve a plan.")] = False,
    lead: Annotated[bool, typer.Option("--lead", help="Let it delegate parts, which land on its branch.")] = False,
    review: Annotated[bool, typer.Option("--review", help="Have a second agent read the finished work.")] = False,
    review_model: Annotated[str | None, _option("Agent", "NAME", "The reviewer's model. Implies --review.")] = None,
    auto_merge: Annotated[bool, typer.Option("--auto-merge", help=_AUTO_MERGE_HELP)] = False,
    attempts: Annotated[int | None, _option("Agent", "N", "Start N sibling tasks on the same Goal.")] = None,
    max_steps: Annotated[int | None, _option("Limits", "N", "Pause after this many model requests.")] = None,
    max_cost: Annotated[float | None, _option("Limits", "AMOUNT", "Pause after this many US dollars.")] = None,
    max_minutes: Annotated[float | None, _option("Limits", "N", "Pause after this long at work.")] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Return when it is at rest, as `wait` does.")] = False,
    json: JsonFlag = False,
) -> None:
    """Dispatch a task and return at once."""
    options = Options(
        items=tuple(goal or ()),
        checklist=_read_checklist(goal_file) if goal_file else None,
        check=check,
        base=base,
        branch=branch,
        depends_on=tuple(after[:-1]) if after else (),
        after=after[-1] if after else None,
        lead=lead,
        models=tuple(model or ()),
        agent=agent,
        permissions=permissions,
        plan=plan,
        review=review,
        review_model=review_model,
        auto_merge=auto_merge,
        attempts=1 if attempts is None else attempts,
        max_steps=max_steps,
        max_cost=max_cost,
        max_minutes=max_minutes,
        attach=tuple(map(str, attach or ())),
    )
    client = Client()
    tasks = client.dispatch(text_or_stdin(prompt), options)
    if not json:
        announce(tasks)
    if tasks[0].fails_on_base:
        tell(f"Its check already fails where it starts. See the output with: agent-view logs {tasks[0].id}")
    for warning in labels.dispatch_warnings(tasks):
        tell(warning)
    if wait:
        tasks = client.wait(*(task.id for task in tasks))
    if json:
        print_json(tasks[0] if attempts is None else tasks)
    if wait:
        _exit_by_state(client, tasks)


def wait(
    tasks: TaskIds,
    timeout: Annotated[float | None, typer.Option(metavar="SECONDS", min=0, help="Give up, with status 124.")] = None,
    json: JsonFlag = False,
) -> None:
    """Wait until none of the named tasks is queued, running or landing by itself.

    The exit status is 0 when all are done or merged, 3 when one needs input, and 1 otherwise. A lead needs input
    once nothing in its team can move without you.
    """
    client = Client()
    try:
        rested = client.wait(*tasks, timeout=timeout)
    except TimeoutError as error:
        tell(str(error))
        raise typer.Exit(_TIMED_OUT) from None
    if json:
        print_json(rested)
    _exit_by_state(client, rested)


def continue_(
    task: TaskId,
    message: Annotated[str, typer.Argument(metavar="[MESSAGE]", help="`-` reads it from standard input.")] = "",
    more: Annotated[list[str] | None, typer.Argument(metavar="", hidden=True)] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="Go on with another model.")] = None,
    attach: Annotated[list[Path] | None, typer.Option(metavar="FILE", help=_ATTACH_HELP)] = None,
    json: JsonFlag = False,
) -> None:
    """Answer a question, steer a running task, or start another round. More ids, in full, may follow the first."""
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
    """Allow the command or the plan that a task is waiting on."""
    client = Client()
    asked = client.task(task).pending if always else None
    report(client.approve(task, always=always, pending=asked.id if asked else None), json)
    if asked:
        tell(f"Commands that start with `{asked.grant}` now run without asking here. See `agent-view grants`.")


def deny(task: TaskId, reason: Annotated[str, typer.Argument(metavar="[REASON]")] = "", json: JsonFlag = False) -> None:
    """Refuse a command, or send a plan back."""
    report(Client().deny(task, reason), json)


def stop(tasks: TaskIds, json: JsonFlag = False) -> None:
    """End a task's model request and all of its processes. Its work is kept."""
    client = Client()
    found = [client.task(name) for name in tasks]
    if merging := [task.id for task in found if task.merging]:  # or the rest would land between two stops
        client.call_off(*merging)
    stopped = [client.stop(task.id) for task in found]
    report(stopped, json)
    for task in stopped:
        if task.state == "stopped" and (carried := teams.carried(task, "stopped")):
            tell(f"{task.id}: {carried}")


def rename(task: TaskId, title: Annotated[str, typer.Argument(metavar="TITLE")], json: JsonFlag = False) -> None:
    """Give a task another title, which is also the subject of its merge commit."""
    report(Client().rename(task, title), json)


def announce(tasks: Sequence[Task]) -> None:
    """Ids alone go to standard output, for `id=$(agent-view run …)`."""
    for task in tasks:
        tell(f"{task.title} → {task.branch}")
        say(task.id)


def report(tasks: Task | list[Task], json: bool) -> None:
    if json:
        print_json(tasks)
    else:
        for task in tasks if isinstance(tasks, list) else [tasks]:
            tell(standing(task))
            if task.merging:
                tell(f"  Its merge into {task.merging.into} goes on. To call that off: agent-view stop {task.id}")


def _exit_by_state(client: Client, tasks: Sequence[Task]) -> None:
    around = surroundings(client, tasks)
    for task in tasks:
        tell("\n  ".join([standing(task), *next_steps(task, around)]))
    finished = all(task.state in ("done", "merged") for task in tasks)
    raise typer.Exit(0 if finished else _NEEDS_INPUT if any(task.needs_user for task in tasks) else 1)


def _read_checklist(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return read_text(file, str(path))
    except OSError as error:
        raise AgentViewError(f"Cannot read {path}: {error.strerror}. Check the path after --goal-file.") from error
