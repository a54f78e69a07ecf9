"""A measurement beside its floor, both from the same run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    floor: float
    unit: str
    goal: float | None  # the most that value / floor should be

    @property
    def ratio(self):
        return self.value / self.floor


def row_of(runs):
    """The run with the median ratio, and the range of all."""
    ranked = sorted(runs, key=lambda figure: figure.ratio)
    median = ranked[len(ranked) // 2]
    value, floor = (f"{_rounded(number)} {median.unit}" for number in (median.value, median.floor))
    spread = f" ({ranked[0].ratio:.2f}–{ranked[-1].ratio:.2f})" if len(ranked) > 1 else ""
    verdict = f"{median.goal:g} | {'met' if median.ratio <= median.goal else 'MISSED'}" if median.goal else "|"
    return f"| {median.name} | {value} | {floor} | {median.ratio:.2f}{spread} | {verdict} |"


def _rounded(number):
    return f"{number:,.{0 if number >= 100 or isinstance(number, int) else 2}f}"
