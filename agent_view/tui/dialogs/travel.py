"""Where tasks are to go or come from, and what became of them."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import Static

from agent_view.tui.widgets.dialog import Dialog, DialogHint, Prompt
from agent_view.views.wording import heading, lines, muted, paragraphs
from sessions.reports import Carried
from sessions.text import printable


class PlacePrompt(Prompt):
    def __init__(self, verb: str, about: str, place: str) -> None:
        super().__init__(verb, place, about=muted(about))
        self._verb = verb

    def hints(self) -> Sequence[DialogHint]:
        return [("enter", self._verb), ("escape", "Cancel")]


class CarriedDialog(Dialog[None]):
    def __init__(self, title: str, carried: Sequence[Carried]) -> None:
        super().__init__(title)
        self._carried = carried

    def body(self) -> ComposeResult:
        yield Static(paragraphs(*map(_account, self._carried)))


def _account(carried: Carried) -> Content:
    notes = (Content(printable(f"· {note}")) for note in carried.notes)
    return lines(heading(carried.task.title), muted(printable(carried.place)), *notes)
