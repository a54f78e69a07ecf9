"""Who is to work on a new task, on which model, and with what permissions. It blocks."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from sessions.agent.limits import cost_limit, cost_warning
from sessions.agent.outside.holding import Hold
from sessions.config import Config
from sessions.errors import AgentViewError, NoModelError
from sessions.providers.catalog import Model, resolve_model
from sessions.supervisor.commands.agent_offers import model_or_offer
from sessions.task import Options, Permissions
from sessions.workspace.execution.sandbox import default_permissions, sandbox_problem


class Worker(NamedTuple):
    agent: str | None
    models: list[tuple[str | None, str | None]]  # each one's name, and why the limit on cost may not hold for it
    permissions: Permissions
    warnings: tuple[str, ...] = ()


def choose_worker(config: Config, env: Mapping[str, str], options: Options, checkout: Path) -> Worker:
    """With a default agent, a model that the built-in agent can reach is still for that one."""
    if agent := options.agent or (None if options.models else config.agent):
        return _outside(config, env, options, checkout, agent)
    try:
        return _built_in(config, env, options)
    except NoModelError:
        if not config.agent:
            raise
    return _outside(config, env, options, checkout, config.agent)


def review_model(config: Config, env: Mapping[str, str], named: str | None, workers: str | None) -> Model:
    """`workers` is the built-in agent's model. An outside agent's is none that we could reach."""
    try:
        return resolve_model(config, env, named or config.review_model or workers)
    except NoModelError as error:
        raise NoModelError(f"The reviewer has no model. {error}") from None


def choose_reviewer(
    config: Config, env: Mapping[str, str], options: Options, workers: str | None
) -> tuple[str | None, str | None]:
    """Its model's name, and why the limit on cost may not hold for it."""
    if not options.review and options.review_model is None:
        return None, None
    model = review_model(config, env, options.review_model, workers)
    limit = cost_limit(options.max_cost, config.limits)
    return model.name, cost_warning(model, limit)


def _built_in(config: Config, env: Mapping[str, str], options: Options) -> Worker:
    limit = cost_limit(options.max_cost, config.limits)
    models = [model_or_offer(config, env, name) for name in options.models or [None]]
    permissions = _possible(options.permissions or default_permissions(config, env), env)
    return Worker(None, [(model.name, cost_warning(model, limit)) for model in models], permissions)


def _outside(config: Config, env: Mapping[str, str], options: Options, checkout: Path, agent: str) -> Worker:
    hold = Hold(config, env, agent, checkout)
    permissions, warning = _possible(hold.permissions(options), env), hold.cost_warning(options.max_cost)
    return Worker(
        agent, [(name, warning) for name in options.models or [None]], permissions, hold.warnings(permissions)
    )


def _possible(permissions: Permissions, env: Mapping[str, str]) -> Permissions:
    if permissions == "sandbox" and (problem := sandbox_problem(env)):
        raise AgentViewError(f"The sandbox cannot be used here. {problem} Or choose --permissions ask.")
    return permissions
