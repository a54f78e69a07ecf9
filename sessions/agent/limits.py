"""A task's allowance of steps, cost and minutes."""

from sessions.task import Limits, Task


def reached(task: Task) -> str | None:
    """Why the task must pause, if it must."""
    limits, ceiling = task.limits, task.ceiling
    if task.steps >= ceiling.steps:
        allowance = f"{limits.steps:,} steps"
    elif (task.usage.cost or 0) >= ceiling.cost:
        allowance = f"${limits.cost:g}"
    elif task.seconds / 60 >= ceiling.minutes:
        allowance = f"{limits.minutes:g} minutes"
    else:
        return None
    return f"Reached its limit of {allowance}. Continue to allow as much again."


def fresh_ceiling(task: Task) -> Limits:
    limits = task.limits
    return Limits(task.steps + limits.steps, (task.usage.cost or 0) + limits.cost, task.seconds / 60 + limits.minutes)
