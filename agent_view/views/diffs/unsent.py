"""What a preview says of review comments that were written and never sent."""

from collections.abc import Iterable, Mapping

from textual.content import Content

from agent_view.views.diffs.notes import Notebook
from agent_view.views.wording import caution
from sessions.home import Home
from sessions.task import Task
from sessions.text import count


def counts(home: Home, tasks: Iterable[Task]) -> dict[str, int]:
    """By task, for those that have any. Comments on a part close with its lead."""

    def on(task: Task) -> int:
        return sum(len(Notebook(home, it).read().comments) for it in (task.id, *(part.id for part in task.open_parts)))

    return {task.id: number for task in tasks if (number := on(task))}


def of_one(number: int) -> Content:
    kept = "them" if number > 1 else "it"
    return (
        caution(f"You have {count(number, 'unsent comment')} on its diff. Undo brings {kept} back.")
        if number
        else Content()
    )


def of_several(numbers: Mapping[str, int]) -> Content:
    total = count(sum(numbers.values()), "unsent comment")
    return caution(f"You have {total} on {len(numbers)} of these") if numbers else Content()
