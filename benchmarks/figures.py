"""A measurement beside its floor, both from the same run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    floor: float
    unit: str
    goal: float  # the most that value / floor should be

    @property
    def ratio(self):
        return self.value / self.floor

    @property
    def row(self):
        verdict = "met" if self.ratio <= self.goal else "MISSED"
        value, floor = (f"{number:,.{0 if number >= 100 else 2}f} {self.unit}" for number in (self.value, self.floor))
        return f"| {self.name} | {value} | {floor} | {self.ratio:.2f} | {self.goal:g} | {verdict} |"
