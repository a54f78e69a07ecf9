"""The options that say how a task runs, declared once for every command that starts tasks."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from sessions.client import Options
from sessions.task import Permissions, Venue
from sessions.text_files import read_file

WaitFlag = Annotated[bool, typer.Option("--wait", help="Wait for the outcome, as `wait` does.")]
ATTACH_HELP = "An image or a text file for the model. Repeatable."
_AUTO_MERGE_HELP = "Land it once it is verified, has passed any review and has weakened no test."


def _option(panel: str, metavar: str | None, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


def _options(
    goal: Annotated[list[str] | None, _option("Goal", "TEXT", "A checklist item. Repeatable.")] = None,
    goal_file: Annotated[Path | None, _option("Goal", "FILE", "A Markdown checklist.")] = None,
    check: Annotated[str | None, _option("Goal", "COMMAND", "Must pass before the task is done.")] = None,
    attach: Annotated[list[Path] | None, _option("Goal", "FILE", ATTACH_HELP)] = None,
    base: Annotated[str | None, _option("Git", "REF", "Where to start. By default, the present branch.")] = None,
    branch: Annotated[str | None, _option("Git", "NAME", "The task's branch, in place of a generated one.")] = None,
    after: Annotated[list[str] | None, _option("Git", "ID", "Start once that task has merged. Repeatable.")] = None,
    model: Annotated[list[str] | None, _option("Agent", "NAME", "The model. Repeat it to vary the attempts.")] = None,
    agent: Annotated[str | None, _option("Agent", "NAME", "claude, codex, gemini, opencode, or your own.")] = None,
    permissions: Annotated[Permissions | None, _option("Agent", "ask|sandbox|full", "How commands may run.")] = None,
    on: Annotated[Venue | None, _option("Agent", "cluster", "Run its commands and checks on the Ray cluster.")] = None,
    plan: Annotated[bool, _option("Agent", None, "Change nothing until you approve a plan.", "--plan")] = False,
    lead: Annotated[bool, _option("Agent", None, "Let it split the work among a team.", "--lead")] = False,
    review: Annotated[bool, _option("When done", None, "Have a second agent review the work.", "--review")] = False,
    review_model: Annotated[str | None, _option("When done", "NAME", "The same, with this model.")] = None,
    auto_merge: Annotated[bool, _option("When done", None, _AUTO_MERGE_HELP, "--auto-merge")] = False,
    attempts: Annotated[int | None, _option("Agent", "N", "Start N sibling tasks on the same Goal.")] = None,
    max_steps: Annotated[int | None, _option("Limits", "N", "Pause after this many model requests.")] = None,
    max_cost: Annotated[float | None, _option("Limits", "AMOUNT", "Pause after this many US dollars.")] = None,
    max_minutes: Annotated[float | None, _option("Limits", "N", "Pause after this long at work.")] = None,
) -> Options:
    return Options(
        items=tuple(goal or ()),
        checklist=read_file(goal_file) if goal_file else None,
        check=check,
        base=base,
        branch=branch,
        depends_on=tuple(after[:-1]) if after else (),
        after=after[-1] if after else None,
        lead=lead,
        models=tuple(model or ()),
        agent=agent,
        permissions=permissions,
        on=on,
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


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """Offers all of them in the place of the command's parameter `options`."""
    shared = inspect.signature(_options).parameters
    offered = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for own in inspect.signature(command).parameters.values()
        for parameter in (shared.values() if own.name == "options" else [own])
    ]

    @wraps(command)
    def gathering(**given: Any) -> None:
        options = _options(**{name: given.pop(name) for name in shared})
        command(options=options, **given)

    vars(gathering)["__signature__"] = inspect.Signature(offered)
    gathering.__annotations__ = {parameter.name: parameter.annotation for parameter in offered}
    return gathering
