"""The merging tasks, in the order that they are to land."""

from collections.abc import Iterable

from agent_view import teams
from sessions.task import Task


class LandingQueue:
    def __init__(self) -> None:
        self.several = False  # then they have a group; a task that merges alone keeps its place
        self._order: dict[str, None] = {}

    def update(self, changed: Iterable[Task], tasks: teams.Tasks, lingering: str | None) -> None:
        """Orders arrive as they were given. A batch, once all of it is known, goes before those that it left out."""
        self._order.update(dict.fromkeys(task.id for task in changed if task.merging and not task.parent))
        self._order = {
            key: None
            for key in self._order
            if (task := tasks.get(key)) and (task.merging or (task.closed and key == lingering))
        }
        places = {key: place for key in self._order if (place := tasks[key].batch)}
        if any(place.size == len(places) for place in places.values()):
            self._order = dict.fromkeys(sorted(places, key=lambda key: places[key].number)) | self._order
        waiting = sum(tasks[key].merging is not None for key in self._order)
        self.several = waiting > (0 if self.several else 1)

    def in_order(self, members: Iterable[Task]) -> list[Task]:
        places = {key: place for place, key in enumerate(self._order)}
        return sorted(members, key=lambda task: places.get(task.id, 0))
