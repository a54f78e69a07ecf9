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

    @property
    def row(self):
        verdict = f"{self.goal:g} | {'met' if self.ratio <= self.goal else 'MISSED'}" if self.goal else "|"
        value, floor = (f"{_rounded(number)} {self.unit}" for number in (self.value, self.floor))
        return f"| {self.name} | {value} | {floor} | {self.ratio:.2f} | {verdict} |"


def _rounded(number):
    return f"{number:,.{0 if number >= 100 or isinstance(number, int) else 2}f}"
