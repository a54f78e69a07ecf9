"""A digit means something else on each kind of card, so it counts only for a choice that the user has been shown."""

import math
import time
from collections.abc import Iterable

from agent_view.views.resting import Choice
from sessions.task import Task

_SECONDS_OF_RHYTHM = 1.0  # the same digit within this is pressed by habit, before the card has been read


def card_of(task: Task) -> str:
    """Tells what the task waits for from all else that it, or any other, has waited for."""
    return f"{task.id} {task.pending.id if task.pending else task.changed_at}"


class Digits:
    def __init__(self) -> None:
        self.typed_at = -math.inf  # the key that is acting, which may have waited behind others
        self._in_sight: tuple[str | None, float] = (None, math.inf)  # the card, and since when
        self._last: tuple[Choice, str, float] | None = None  # what was taken, on what kind of card, and when
        self._read_in_rows: set[str] = set()

    def see(self, task: Task | None, *, afresh: bool = False) -> None:
        """The task whose card is in sight."""
        card = card_of(task) if task else None
        if afresh or card != self._in_sight[0]:
            self._in_sight = card, time.monotonic()

    def admit(self, task: Task, choice: Choice, spelled_out: Iterable[Task]) -> bool:
        """Typed ahead of its card, a digit may only repeat the last choice, on a request that a row had spelled out."""
        card, since = self._in_sight
        kind = task.pending.kind if task.pending else task.state
        last, last_kind, last_at = self._last or (choice, kind, -math.inf)
        if last_kind != kind and last.key == choice.key and self.typed_at - last_at < _SECONDS_OF_RHYTHM:
            return False
        if card == card_of(task) and since <= self.typed_at:
            self._read_in_rows = set(map(card_of, spelled_out))
        elif (last, last_kind) != (choice, kind) or card_of(task) not in self._read_in_rows:
            return False
        self._last = choice, kind, self.typed_at
        return True
