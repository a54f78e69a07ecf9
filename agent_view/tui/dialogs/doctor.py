"""`doctor` in the dashboard: what works, and what tasks are given here."""

from collections.abc import Sequence

from textual.content import Content

from agent_view.tui.dialogs.preview import Preview
from agent_view.tui.dialogs.project import finding_lines
from agent_view.tui.support.calls import call
from agent_view.tui.support.wording import lines
from agent_view.tui.widgets.dialog import DialogHint
from sessions.client import Client
from sessions.reports import Finding


class DoctorDialog(Preview[None]):
    _findings: list[Finding]

    def __init__(self, client: Client) -> None:
        super().__init__("Doctor")
        self._client = client

    async def load(self) -> None:
        self._findings = await call(self._client.doctor)

    @property
    def possible(self) -> bool:
        return False  # it only reports

    def offers(self) -> Sequence[DialogHint]:
        return []

    def hints(self) -> Sequence[DialogHint]:
        return [("escape", "Close")]

    def describe(self) -> Content:
        return lines(*(finding_lines(finding, titled=True) for finding in self._findings))
