"""How tasks stand to one another, in words. The dashboard and the command line say the same.

`tasks` has every open task that matters here, by id. It may lack closed ones.
"""

from collections import Counter
from collections.abc import Iterable, Mapping

from agent_view import labels
from sessions.client import Client
from sessions.task import Part, Task
from sessions.text import listing

Tasks = Mapping[str, Task]

_MOST_NAMES = 3


def surroundings(client: Client, tasks: Iterable[Task]) -> Tasks:
    """The open tasks, if what is said of these depends on them."""
    related = any(task.team or task.parent or task.depends_on or task.conflicts[1:] for task in tasks)
    return {task.id: task for task in client.tasks(everywhere=True)} if related else {}


def lead_of(task: Task, tasks: Tasks) -> Task | None:
    """The task that it is shown under. An open part of a closed lead stands alone."""
    lead = tasks.get(task.parent or "")
    listed = lead and lead.team and any(part.id == task.id for part in lead.team.parts)
    return lead if lead and listed and _stays_with(task, lead) else None


def parts_of(lead: Task, tasks: Tasks) -> list[Task]:
    known = (tasks[part.id] for part in lead.team.parts if part.id in tasks) if lead.team else ()
    return [part for part in known if _stays_with(part, lead)]


def _stays_with(part: Task, lead: Task) -> bool:
    return part.closed or not lead.closed


def carried(lead: Task, done: str) -> str:
    """What else is "stopped" or "discarded" with it; empty if nothing is."""
    names = [part.name for part in lead.open_parts]
    return f"Its open {'parts are' if names[1:] else 'part is'} {done} with it: {listing(names)}." if names else ""


def stranded(dependants: Iterable[str]) -> str:
    """What a discard means for the tasks, by name, that were to start after the discarded one."""
    names = list(dependants)
    were = "were" if names[1:] else "was"
    return f"{listing(names)} {were} to start after it, and will fail until it is restored." if names else ""


def asking(lead: Task, tasks: Tasks) -> list[Task]:
    return [part for part in parts_of(lead, tasks) if part.pending]


def in_need(lead: Task, tasks: Tasks) -> list[Task]:
    """The parts that only the user can move on."""
    if (found := asking(lead, tasks)) or not (lead.waits_for_parts and lead.needs_user):
        return found
    return [part for part in parts_of(lead, tasks) if not (part.closed or part.under_way)]


def name(task: Task) -> str:
    return task.part_name or task.id


def awaited(task: Task, tasks: Tasks) -> list[Task]:
    return [tasks[other] for other in task.depends_on if other in tasks and task.awaits(tasks[other])]


def queued_for(task: Task, tasks: Tasks, *, titled: bool = True) -> str:
    """What keeps a queued task from starting. Tasks of no team go by their titles, or else by their ids."""
    if others := awaited(task, tasks):
        names = [f"“{other.title}”" if titled and not other.part_name else name(other) for other in others]
        return f"after {listing(names, _MOST_NAMES)}"
    lead = lead_of(task, tasks)
    if lead and lead.pending and lead.pending.kind == "limit":
        return "waits for its lead's limit"
    return task.activity or "waits for a free place"


def standing(part: Part, tasks: Tasks) -> str:
    """A few words, which do not change with each step."""
    if (task := tasks.get(part.id)) is None:
        return part.stage
    if task.pending:
        return "needs you"
    return queued_for(task, tasks) if task.state == "queued" else labels.state(task)


def cost(task: Task, tasks: Tasks) -> str:
    """For a list, where a team has one cost."""
    return "" if lead_of(task, tasks) else labels.cost(task.spent.cost)


def landed(lead: Task) -> str:
    return "{} of {} landed".format(*lead.team.progress) if lead.team else ""


def summary(lead: Task, tasks: Tasks) -> str:
    """Such as "api needs you · 2 of 6 landed · 2 running · 1 queued"."""
    if not lead.team:
        return ""
    wanting = in_need(lead, tasks)
    others = (part for part in parts_of(lead, tasks) if not part.closed and part not in wanting)
    counted = Counter(labels.state(part) for part in others)
    verb = "need" if wanting[1:] else "needs"
    need = f"{listing([name(part) for part in wanting], _MOST_NAMES)} {verb} you" if wanting else ""
    rest = (f"{counted[word]} {word}" for word in sorted(counted, key=lambda word: word == "queued"))
    return " · ".join(filter(None, (need, landed(lead), *rest)))


def borrowed(task: Task, tasks: Tasks) -> tuple[str, ...]:
    """The words about it that come from other tasks, and so can change while it does not."""
    lead = lead_of(task, tasks)
    return lead.title if lead else "", queued_for(task, tasks) if task.state == "queued" else "", summary(task, tasks)
