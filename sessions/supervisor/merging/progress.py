"""Shows on each task of a batch where it stands."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.merging.members import Member
from sessions.task import BatchPlace, BatchStage
from sessions.text import one_line
from sessions.workspace.merging.stack import Layer

WAITING = "Waiting to merge"


@dataclass
class Progress:
    tasks: TaskRegistry
    members: Mapping[str, Member]
    layers: Sequence[Layer]
    _passed: int = 0  # how many from the bottom
    _bisecting: bool = False

    def bisect(self, passed: int) -> None:
        self._passed, self._bisecting = passed, True

    def check(self, layers: Sequence[Layer], activity: str) -> None:
        """These, the lowest of the batch, are in the tree that is being checked. With none, it is the bare target."""
        for number, layer in enumerate(self.layers, 1):
            stage: BatchStage = (
                "passed" if number <= self._passed else "waiting" if number > len(layers) else "checking"
            )
            place = BatchPlace(number=number, size=len(self.layers), stage=stage, bisecting=self._bisecting)
            self._show(layer, place, one_line(activity) if stage == "checking" else WAITING)

    def commit(self, layers: Sequence[Layer]) -> None:
        self._passed = len(layers)
        self.check([], WAITING)
        self._passed = 0

    def clear(self) -> None:
        for layer in self.layers:
            self._show(layer, None, WAITING)

    def _show(self, layer: Layer, place: BatchPlace | None, activity: str) -> None:
        task = self.tasks.get(layer.task_id)
        if self.members[task.id].open and task.merging and not task.active:
            self.tasks.record(task.id, batch=place if len(self.layers) > 1 else None, activity=activity)
