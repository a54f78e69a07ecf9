"""Findings in the dashboard: those of `doctor`, or of a test of the notifiers."""

from collections.abc import Callable, Sequence

from textual.content import Content

from agent_view.blocking import call
from agent_view.tui.dialogs.preview import Preview
from agent_view.tui.dialogs.project import finding_lines
from agent_view.tui.widgets.dialog import DialogHint
from agent_view.views.wording import lines
from sessions.reports import Finding


class DoctorDialog(Preview[None]):
    _findings: list[Finding]

    def __init__(self, title: str, examine: Callable[[], list[Finding]]) -> None:
        super().__init__(title)
        self._examine = examine

    async def load(self) -> None:
        self._findings = await call(self._examine)

    @property
    def possible(self) -> bool:
        return False  # it only reports

    def offers(self) -> Sequence[DialogHint]:
        return []

    def hints(self) -> Sequence[DialogHint]:
        return [("escape", "Close")]

    def describe(self) -> Content:
        return lines(*(finding_lines(finding, titled=True) for finding in self._findings))
