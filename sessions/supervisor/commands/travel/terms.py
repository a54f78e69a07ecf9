"""How an imported task is to run: as a new task would here, and never by what its export says. It blocks."""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from sessions.config import Config
from sessions.errors import AgentViewError
from sessions.supervisor.commands.travel.contents import CarriedTask
from sessions.supervisor.commands.workers import choose_worker
from sessions.task import Limits, Options, Permissions
from sessions.text import one_line
from sessions.workspace.execution.sandbox import default_permissions


class LocalTerms(NamedTuple):
    model: str | None
    permissions: Permissions
    cost_warning: str | None = None
    agent_warnings: tuple[str, ...] = ()
    note: str | None = None


def terms_for(task: CarriedTask, config: Config, env: Mapping[str, str], checkout: Path) -> LocalTerms:
    """A model or an agent that this machine lacks is no reason to refuse the work."""
    models = (task.model,) if task.model else ()
    try:
        options = Options(models=models, agent=task.agent, plan=task.planning, lead=task.lead)
        worker = choose_worker(config, env, options, checkout)
        if worker.agent == task.agent:
            return LocalTerms(worker.models[0][0], worker.permissions, worker.models[0][1], worker.warnings)
        why = "Set it up."
    except AgentViewError as error:
        why = one_line(str(error), 400)
    lacking = (
        f"Its {'agent' if task.agent else 'model'}, {one_line(task.agent or task.model or '')}, cannot be used here"
    )
    with contextlib.suppress(AgentViewError):
        if not task.agent and not (usual := choose_worker(config, env, Options(), checkout)).agent:
            model, warning = usual.models[0]
            return LocalTerms(model, usual.permissions, warning, note=f"{lacking}, so it has {model}.")
    return LocalTerms(task.model, "ask" if task.agent else default_permissions(config, env), note=f"{lacking}. {why}")


def limits_for(task: CarriedTask, config: Config) -> Limits:
    """It keeps a limit that is tighter than the usual one here."""
    own, usual = task.limits, config.limits
    return Limits(min(own.steps, usual.steps), min(own.cost, usual.cost), min(own.minutes, usual.minutes))
