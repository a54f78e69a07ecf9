"""A task's forecast conflicts, worst first, and in a few words."""

from collections.abc import Callable, Mapping

from sessions.task import Conflict, Task


def ranked(task: Task, tasks: Mapping[str, Task]) -> list[Conflict]:
    """With its target, then with the tasks that are nearest to landing, then in the most files."""

    def gravity(conflict: Conflict) -> tuple[bool, tuple[bool, ...], int]:
        other = tasks.get(conflict.other)
        nearness = (other.merging is not None, other.ready, other.state == "done") if other else ()
        return conflict.other == task.target, nearness, len(conflict.files)

    return sorted(task.conflicts, key=gravity, reverse=True)


def brief(task: Task, tasks: Mapping[str, Task], name: Callable[[str], str] = str) -> str:
    """The worst. The count comes first, where a narrow row cannot cut it off."""
    if not task.conflicts:
        return ""
    worst = ranked(task, tasks)[0]
    files = ", ".join(path.rpartition("/")[2] for path in worst.files)
    if task.conflicts[1:]:
        return f"{len(task.conflicts)} conflicts: {name(worst.other)} in {files}"
    return f"{files} conflicts with {name(worst.other)}"
