"""When each pull request is next looked at. It does no I/O, and is told the time."""

from dataclasses import dataclass, field

from sessions.supervisor.github.gh import Trouble

SOONEST, LATEST = 30.0, 600.0  # seconds between looks at one pull request
WHILE_CHECKING = 120.0  # the most, while its checks run
GAP = 5.0  # between any two looks, so that a hundred pull requests use under a third of GitHub's hourly limit
_FIRST_AND_LONGEST_PAUSE: dict[Trouble, tuple[float, float]] = {
    "limit": (300, 3600),
    "offline": (60, 900),
    "log-in": (300, 3600),
    "missing": (300, 3600),
}


@dataclass
class Pacing:
    _due: dict[str, float] = field(default_factory=dict)
    _intervals: dict[str, float] = field(default_factory=dict)
    _pauses: dict[str, tuple[float, float]] = field(default_factory=dict)  # by host: its length, and its end
    _last_look: float = float("-inf")

    def due(self, task_id: str, host: str, *, urgent: bool = False) -> float:
        return max(0 if urgent else self._due.get(task_id, 0), self._pauses.get(host, (0, 0))[1], self._last_look + GAP)

    def began(self, now: float) -> None:
        self._last_look = now

    def hurry(self, task_id: str, when: float) -> None:
        self._due[task_id] = when
        self._intervals.pop(task_id, None)

    def looked(self, task_id: str, host: str, now: float, *, changed: bool, checking: bool) -> None:
        """The longer nothing happens, the less often it is asked."""
        self._pauses.pop(host, None)
        self._wait(task_id, now, SOONEST if changed else WHILE_CHECKING if checking else LATEST)

    def failed(self, task_id: str, host: str, now: float, trouble: Trouble) -> None:
        """Unless the trouble is with this pull request alone, the whole host is left in peace."""
        self._wait(task_id, now, LATEST)
        if pause := _FIRST_AND_LONGEST_PAUSE.get(trouble):
            length = min(max(2 * self._pauses.get(host, (0, 0))[0], pause[0]), pause[1])
            self._pauses[host] = length, now + length

    def _wait(self, task_id: str, now: float, at_most: float) -> None:
        self._intervals[task_id] = min(max(self._intervals.get(task_id, 0) * 1.5, SOONEST), at_most)
        self._due[task_id] = now + self._intervals[task_id]
