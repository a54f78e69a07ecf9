"""The tasks, sorted into the kinds that a screen asks about, so that a change to one means no look at the others."""

from collections import Counter
from collections.abc import Callable, Iterable

from agent_view.views import folding, groups
from sessions.task import Task, Usage


class Subset(dict[str, Task]):
    """By id, the tasks of which something holds."""

    def __init__(self, holds: Callable[[Task], object]) -> None:
        super().__init__()
        self._holds = holds

    def review(self, task: Task) -> None:
        if self._holds(task):
            self[task.id] = task
        else:
            self.pop(task.id, None)


class Census:
    def __init__(self, tasks: Iterable[Task] = ()) -> None:
        self.tasks: dict[str, Task] = {}
        self.unread = Subset(lambda task: task.unread)
        self.merging = Subset(lambda task: task.merging)
        self.in_motion = Subset(groups.in_motion)
        self.leads = Subset(lambda task: task.team)
        self.parts = Subset(lambda task: task.parent)
        self.attempts = Subset(lambda task: task.group)
        self.landable = Subset(lambda task: task.ready and not (task.merging or task.parent or task.in_review))
        self.unpriced = Subset(lambda task: task.usage.cost is None and task.usage.input_tokens)
        self.uncounted = Subset(lambda task: not folding.counts(task, self.tasks))
        self.rows: dict[groups.Group, dict[str, Task]] = {group: {} for group in groups.GROUPS}  # not under a lead
        self._subsets = [subset for subset in vars(self).values() if isinstance(subset, Subset)]
        self._spent: dict[str, Usage] = {}
        self.update(tasks)

    def update(self, changed: Iterable[Task]) -> None:
        news = {task.id: task for task in changed}
        leads = {task.parent or task.id for task in news.values()}
        touched = self._teams(leads)  # as they were, since a part may have left its team
        self.tasks.update(news)
        for key in [*news, *((touched | self._teams(leads)) - news.keys())]:
            self._review(self.tasks[key])

    def tally(self) -> Counter[groups.Group]:
        """A team is one task."""
        counted = Counter({group: len(members) for group, members in self.rows.items()})
        for key, task in (self.uncounted | self.merging).items():
            if key in self.rows[group := groups.group(task)]:
                counted[group] -= 1
                if key not in self.uncounted:
                    counted[groups.MERGING if groups.is_merging(task) else group] += 1
        return counted

    def spent(self) -> Usage:
        each = [*self._spent.values(), *(part.spent for part in self.parts.values() if part.parent not in self.tasks)]
        costs = [usage.cost for usage in each if usage.cost is not None]
        return Usage(
            sum(usage.input_tokens for usage in each),
            sum(usage.cached_tokens for usage in each),
            sum(usage.output_tokens for usage in each),
            sum(costs) if costs else None,
        )

    def _teams(self, leads: Iterable[str]) -> set[str]:
        """How a lead and its parts are shown depends on one another."""
        known = [self.tasks[key] for key in leads if key in self.tasks]
        parts = {part.id for lead in known if lead.team for part in lead.team.parts if part.id in self.tasks}
        return parts | {lead.id for lead in known}

    def _review(self, task: Task) -> None:
        for subset in self._subsets:
            subset.review(task)
        own = None if folding.nested(task, self.tasks) else groups.group(task)
        for group, members in self.rows.items():
            if group is own:
                members[task.id] = task
            else:
                members.pop(task.id, None)
        self._spent[task.id] = Usage() if task.parent else task.spent  # a lead's includes its parts'
