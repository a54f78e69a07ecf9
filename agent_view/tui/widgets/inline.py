"""An editor that opens inside a pane, so that what it is about stays in sight."""

from collections.abc import Callable, Sequence

from textual import on, work
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widget import Widget

from agent_view.blocking import call
from agent_view.tui.support.toasts import reported
from agent_view.tui.widgets.editor import Editor
from agent_view.views.phrases import styled
from sessions.task import Task


class InlineEditor(Vertical):
    """Closes once `save`, a client call, has accepted the text. After a refusal the text is still there."""

    DEFAULT_CSS = """
    InlineEditor { height: auto; padding: 0 1; border: round $border-blurred; border-title-color: $text-muted; }
    InlineEditor:focus-within { border: round $accent; border-title-color: $accent; }
    """

    def __init__(
        self,
        title: str,
        text: str,
        save: Callable[[str], object],
        *,
        back_to: Widget,
        placeholder: str = "",
        history: Sequence[str] = (),
        files: Callable[[], list[str]] = list,
        tasks: Callable[[], list[Task]] = list,
    ) -> None:
        super().__init__()
        self.border_title = styled(title)
        self.editor = Editor(text, placeholder, history=history, files=files, tasks=tasks)
        self._save, self._back_to = save, back_to
        self._saving = False

    def compose(self) -> ComposeResult:
        yield self.editor

    @on(Editor.Submitted)
    def submit(self) -> None:
        if not self._saving:
            self._saving = True
            self._send()

    @work
    async def _send(self) -> None:
        with reported(self.app):
            await call(self._save, self.editor.text)
            self.close()
            return
        self._saving = False

    @on(Editor.Left)
    def close(self) -> None:
        if self.has_focus_within:
            self.screen.set_focus(self._back_to)
        self.remove()
