"""What a task that has yet to start is waiting for."""

from collections.abc import Iterable, Sequence

from sessions.errors import AgentViewError
from sessions.lifecycle.changes import Changes
from sessions.supervisor.core.registry import TaskRegistry
from sessions.task import Landed, Task

_STRANDED = "discarded. Continue it to start it anyway."


def awaited(tasks: TaskRegistry, task: Task) -> list[Task]:
    return [other for other in map(tasks.get, task.depends_on) if task.awaits(other)] if task.tree is None else []


def discarded(tasks: TaskRegistry, task: Task) -> list[str]:
    """Those that it waits for in vain. A part that its lead has given up is about to be discarded."""
    team = tasks.get(task.parent).team if task.parent else None
    given_up = {part.id for part in team.parts if part.set_aside == "given up"} if team else set()
    return [other.id for other in awaited(tasks, task) if other.state == "discarded" or other.id in given_up]


def stranding(tasks: TaskRegistry, gone: Sequence[str]) -> str:
    """The error of a task that waits for these in vain."""
    names = " and ".join(tasks.get(other).part_name or other for other in gone)
    return f"It was to start after {names}, which {'were' if gone[1:] else 'was'} {_STRANDED}"


def may_wait_again(tasks: TaskRegistry, task: Task) -> bool:
    """It failed only because they were discarded, and they are back."""
    stranded = task.state == "failed" and (task.error or "").endswith(_STRANDED)
    return stranded and bool(awaited(tasks, task)) and not discarded(tasks, task)


def dependants(tasks: TaskRegistry, task: Task) -> tuple[str, ...]:
    """The queued tasks that wait for it, or for a part that would be discarded with it."""
    going = {task.id, *(part.id for part in task.open_parts)}
    queued = (other for other in tasks.open_tasks() if other.state == "queued" and other.id not in going)
    return tuple(other.id for other in queued if any(it.id in going for it in awaited(tasks, other)))


def merges(tasks: TaskRegistry, task: Task) -> dict[str, Landed]:
    """Where each has landed, for a task that is starting."""
    if undone := awaited(tasks, task):
        raise AgentViewError(
            f"It was to start after {undone[0].id}, whose merge was taken back. Continue it, and it waits again."
        )
    return {name: merge for name in task.depends_on if (merge := task.merge_of(tasks.get(name)))}


def on(task_ids: Iterable[str]) -> Changes:
    ids = tuple(dict.fromkeys(task_ids))
    return Changes(depends_on=ids, after=ids[-1] if ids else None)


def without_discarded(tasks: TaskRegistry, task: Task) -> Changes:
    """For a task that is to start anyway."""
    gone = discarded(tasks, task)
    return on(other for other in task.depends_on if other not in gone) if gone else Changes()
