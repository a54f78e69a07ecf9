"""Which tasks have a row of their own, and which lie under their lead."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable
from pathlib import PurePath

from agent_view import labels, teams
from sessions.task import Task


def nested(task: Task, tasks: teams.Tasks) -> bool:
    """A part that asks something is lifted out of its team."""
    return not task.pending and teams.lead_of(task, tasks) is not None


def counts(task: Task, tasks: teams.Tasks) -> bool:
    """A team is one task. While it only waits for an answer, the part that asks stands for it."""
    return not nested(task, tasks) and not (task.waits_for_parts and task.needs_user and teams.asking(task, tasks))


def arrange(tasks: teams.Tasks, text: str, shows: Callable[[Task], bool]) -> tuple[list[Task], dict[str, list[Task]]]:
    """The tasks with rows of their own, and the parts in sight, by lead."""
    under = parts_in_sight(tasks.values(), tasks, text, shows)
    return filtered((task for task in tasks.values() if not nested(task, tasks)), tasks, text, under), under


def parts_in_sight(
    leads: Iterable[Task], tasks: teams.Tasks, text: str, shows: Callable[[Task], bool]
) -> dict[str, list[Task]]:
    """By lead. A filter looks inside every team."""
    words = text.casefold().split()
    under = defaultdict(list)
    for lead in leads:
        for part in teams.parts_of(lead, tasks):
            if not part.pending and (_matches(part, tasks, words) if words else shows(part)):
                under[lead.id].append(part)
    return dict(under)


def filtered(rows: Iterable[Task], tasks: teams.Tasks, text: str, under: Container[str]) -> list[Task]:
    """Those that match the text, or have a part in sight."""
    words = text.casefold().split()
    return [task for task in rows if task.id in under or _matches(task, tasks, words)] if words else list(rows)


def _matches(task: Task, tasks: teams.Tasks, words: list[str]) -> bool:
    lead = teams.lead_of(task, tasks)
    names = (task.title, task.part_name, lead.title if lead else "", task.branch, task.id)
    about = (*names, labels.state(task), labels.worker(task), PurePath(task.repo).name)
    text = " ".join(filter(None, about)).casefold()
    return all(word in text for word in words)
