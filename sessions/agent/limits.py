"""A task's allowance of steps, cost and minutes."""

from typing import NamedTuple
from urllib.parse import urlsplit

from sessions.config import LimitsConfig
from sessions.providers.catalog import Model
from sessions.providers.route import is_this_machine
from sessions.task import Limits, Task


def reached(task: Task) -> str | None:
    """Why the task must pause, if it must."""
    limits, ceiling = task.limits, task.ceiling
    if task.steps >= ceiling.steps:
        allowance = f"{limits.steps:,} steps"
    elif cost_reached(task):
        allowance = f"${limits.cost:g}{', with its parts' if task.team else ''}"
    elif task.seconds / 60 >= ceiling.minutes:
        allowance = f"{limits.minutes:g} minutes"
    else:
        return None
    return f"Reached its limit of {allowance}. Continue to allow as much again."


def cost_reached(task: Task) -> bool:
    return (task.spent.cost or 0) >= task.ceiling.cost


def fresh_ceiling(task: Task) -> Limits:
    limits = task.limits
    return Limits(task.steps + limits.steps, (task.spent.cost or 0) + limits.cost, task.seconds / 60 + limits.minutes)


class CostLimit(NamedTuple):
    name: str  # to begin a sentence
    chosen: bool  # by the user


def cost_limit(given: float | None, configured: LimitsConfig) -> CostLimit:
    """What holds a task's cost, for warnings."""
    own, daily = f"The limit of ${given or configured.cost:g}", configured.daily_cost
    chosen = bool(given) or configured.cost != Limits().cost
    if daily:
        return CostLimit(
            f"{own}, like the daily one of ${daily:g}," if chosen else f"The daily limit of ${daily:g}", True
        )
    return CostLimit(own, chosen)


def cost_warning(model: Model, limit: CostLimit) -> str | None:
    """Why the limit may not hold. It blocks."""
    return None if model.cost_is_known else unpriced(model, limit)


def unpriced(model: Model, limit: CostLimit) -> str | None:
    """A model on this machine is most likely free, so that is worth a word only if the user has chosen a limit."""
    if not limit.chosen and is_this_machine(urlsplit(model.base_url).hostname or ""):
        return None
    return (
        f"{limit.name} cannot hold while the cost of {model.name} is unknown. It needs a server that "
        "reports its cost, or `prices` in config.toml and a count of tokens. The limit on steps still holds."
    )
