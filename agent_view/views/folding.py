"""Which tasks have a row of their own, and which lie under their lead."""

from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import PurePath

from agent_view import labels, teams
from agent_view.views import groups
from sessions.task import Task


def nested(task: Task, tasks: teams.Tasks) -> bool:
    """A part that asks something is lifted out of its team."""
    return not task.pending and teams.lead_of(task, tasks) is not None


def counts(task: Task, tasks: teams.Tasks) -> bool:
    """A team is one task. While it only waits for an answer, the part that asks stands for it."""
    return not nested(task, tasks) and not (task.waits_for_parts and task.needs_user and teams.asking(task, tasks))


def tally(tasks: teams.Tasks) -> Counter[groups.Group]:
    counted = (task for task in tasks.values() if counts(task, tasks))
    return Counter(groups.MERGING if groups.is_merging(task) else groups.group(task) for task in counted)


def arrange(tasks: teams.Tasks, text: str, shows: Callable[[Task], bool]) -> tuple[list[Task], dict[str, list[Task]]]:
    """The tasks with rows of their own, and the parts in sight, by lead. A filter looks inside every team."""
    words = text.casefold().split()
    under = defaultdict(list)
    for lead in tasks.values():
        for part in teams.parts_of(lead, tasks):
            if not part.pending and (_matches(part, tasks, words) if words else shows(part)):
                under[lead.id].append(part)
    own = (task for task in tasks.values() if not nested(task, tasks))
    return [task for task in own if not words or task.id in under or _matches(task, tasks, words)], dict(under)


def _matches(task: Task, tasks: teams.Tasks, words: list[str]) -> bool:
    lead = teams.lead_of(task, tasks)
    names = (task.title, task.part_name, lead.title if lead else "", task.branch, task.id)
    about = (*names, labels.state(task), labels.worker(task), PurePath(task.repo).name)
    text = " ".join(filter(None, about)).casefold()
    return all(word in text for word in words)
