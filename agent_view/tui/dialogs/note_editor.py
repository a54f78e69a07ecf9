"""Writing one shared note. It stays open until the note is saved, so a refusal costs no text."""

from collections.abc import Sequence

from textual import on, work
from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import Input, Static

from agent_view import labels
from agent_view.blocking import call
from agent_view.tui.widgets.dialog import Dialog, DialogHint
from agent_view.tui.widgets.editor import Editor
from agent_view.views.wording import caution, problem
from sessions.client import AgentViewError, Client
from sessions.errors import StaleNoteError
from sessions.reports import SharedNote


class NoteEditor(Dialog[SharedNote | None]):
    AUTO_FOCUS = "Input, TextArea"
    DEFAULT_CSS = """
    NoteEditor Editor { padding: 0 1; background: $panel; }
    NoteEditor Editor TextArea, NoteEditor Editor TextArea:focus { min-height: 6; max-height: 50vh; }
    NoteEditor #frame Input { margin-bottom: 1; }
    NoteEditor #remark { display: none; }
    """

    def __init__(self, client: Client, note: SharedNote | None) -> None:
        super().__init__(note.key if note else "New shared note")
        self._client, self._note = client, note
        self._versions = {note.key: note.version} if note else {}  # those whose text has been in the editor
        self._key = Input(note.key if note else "", placeholder="A key, such as test-fixtures")
        self._editor = Editor(note.text if note else "", "What should every task here be able to look up?")
        self._remark = Static(id="remark", classes="gap")
        self._saving = False

    def body(self) -> ComposeResult:
        yield from ([] if self._note else [self._key])
        yield from (self._editor, self._remark)

    def hints(self) -> Sequence[DialogHint]:
        return [("enter", "Save"), ("escape", "Cancel"), ("ctrl+j", "New line"), ("ctrl+g", "$EDITOR")]

    def on_input_submitted(self) -> None:
        self._editor.take_focus()

    @on(Editor.Submitted)
    def _submit(self) -> None:
        if not self._saving:
            self._saving = True
            self._save(self._key.value)

    @work
    async def _save(self, key: str) -> None:
        text, version = self._editor.text, self._versions.get(key, 0)
        try:
            self.answer(await call(self._client.write_shared_note, key, text, version=version))
        except StaleNoteError:
            await self._join(key)
        except AgentViewError as error:
            self._say(problem(str(error)))
        self._saving = False

    async def _join(self, key: str) -> None:
        try:
            theirs = await call(self._client.shared_note, key)
        except AgentViewError:
            self._versions.pop(key, None)
            self._say(caution("Not saved: the note was deleted meanwhile. Save again to bring it back."))
            return
        self._versions[key] = theirs.version
        self._editor.replace(f"{self._editor.text.rstrip()}\n\n{theirs.text}")
        written = f"Not saved: this note was written {labels.written(theirs)}."
        self._say(caution(f"{written} That text now follows yours. Keep what you want of both, then save again."))

    def _say(self, remark: Content) -> None:
        self._remark.update(remark)
        self._remark.display = True
