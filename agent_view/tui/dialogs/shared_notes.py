"""The notes that this repository's tasks share: to read, write and delete."""

from collections.abc import Sequence
from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import OptionList, Static

from agent_view import labels
from agent_view.blocking import call
from agent_view.tui.dialogs.note_editor import NoteEditor
from agent_view.tui.support.text import spread
from agent_view.tui.support.toasts import reported
from agent_view.tui.widgets.dialog import Confirm, Dialog, DialogHint
from agent_view.views.wording import muted, paragraphs, problem
from sessions.client import AgentViewError, Client
from sessions.reports import SharedNote
from sessions.text import head_and_tail, one_line, printable

_EMPTY = "No notes yet. Tasks leave what they learn here, and each new task is shown the keys."
_ROW = 72  # cells
_AROUND = 9  # of a row: the frame, the padding and the scroll bars


class SharedNotesDialog(Dialog[None]):
    AUTO_FOCUS = "OptionList"
    DEFAULT_CSS = """
    SharedNotesDialog #frame { height: 24; }  /* so that the list stays still over long and short notes */
    SharedNotesDialog #frame OptionList { max-height: 8; margin-bottom: 1; text-wrap: nowrap; }
    SharedNotesDialog #note { padding: 0 1; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "new", "New"),
        Binding("x,delete", "delete", "Delete"),
        Binding("j", "move(1)", show=False),
        Binding("k", "move(-1)", show=False),
        Binding("ctrl+d", "scroll_body(10)", show=False),
        Binding("ctrl+u", "scroll_body(-10)", show=False),
    ]

    def __init__(self, client: Client) -> None:
        super().__init__("Shared notes")
        self._client = client
        self._notes: list[SharedNote] = []
        self._list, self._text = OptionList(), Static(muted("Reading…"), id="note")

    @property
    def _selected(self) -> SharedNote | None:
        return None if self._list.highlighted is None else self._notes[self._list.highlighted]

    def body(self) -> ComposeResult:
        yield from (self._list, self._text)

    def hints(self) -> Sequence[DialogHint]:
        more = [("enter", "Edit"), ("x", "Delete"), ("down", "Move"), ("ctrl+d", "Scroll")] if self._notes else []
        return [("n", "New"), *more, ("escape", "Close")]

    def on_mount(self) -> None:
        self._read()

    @work(exclusive=True)
    async def _read(self, select: SharedNote | None = None) -> None:
        try:
            notes = await call(self._client.shared_notes)
        except AgentViewError as error:
            self._text.update(problem(str(error)))
            return
        place = next((at for at, note in enumerate(notes) if select and note.key == select.key), self._list.highlighted)
        width = min(_ROW, self.app.size.width - _AROUND)
        self._notes = notes
        self._list.set_options(spread(Content(one_line(note.key)), _written(note), width) for note in notes)
        self._list.display, self._list.highlighted = bool(notes), place or 0
        self.set_focus(self._list if notes else None, scroll_visible=False)
        self._show()
        self.refresh_hints()

    @on(OptionList.OptionHighlighted)
    def _show(self) -> None:
        self._text.update(Content(printable(note.text)) if (note := self._selected) else muted(_EMPTY))

    def action_move(self, step: int) -> None:
        self._list.highlighted = (self._list.highlighted or 0) + step

    async def action_new(self) -> None:
        await self.app.push_screen(NoteEditor(self._client, None), self._edited)

    @on(OptionList.OptionSelected)
    async def _edit(self) -> None:
        await self.app.push_screen(NoteEditor(self._client, self._selected), self._edited)

    def _edited(self, saved: SharedNote | None) -> None:
        self._read(saved or self._selected)

    @work(exclusive=True, group="delete")
    async def action_delete(self) -> None:
        if not (note := self._selected):
            return
        body = paragraphs(Content(printable(head_and_tail(note.text, 600))), muted("This cannot be undone."))
        if await self.ask(Confirm(f"Delete “{note.key}”?", body, verb="Delete")):
            with reported(self.app):
                await call(self._client.delete_shared_note, note.key, version=note.version)
            self._read()


def _written(note: SharedNote) -> Content:
    return Content.styled(labels.written(note), "dim")
