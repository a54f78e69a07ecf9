"""Serves the browser page, and shows its address beside a QR code."""

from collections.abc import Sequence
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.style import Style
from textual.widgets import Static

from agent_view.blocking import call
from agent_view.tui.support.external import open_browser
from agent_view.tui.support.serving import PageServing
from agent_view.tui.support.toasts import tell
from agent_view.tui.widgets.dialog import Dialog, DialogHint
from agent_view.views.wording import caution, muted, paragraphs, problem
from agent_view.web.qr import qr_lines
from agent_view.web.reach import advice
from sessions.errors import AgentViewError

_COLUMNS_BESIDE_CODE, _ROWS_BESIDE_CODE = 30, 3


class PageDialog(Dialog[None]):
    DEFAULT_CSS = """
    PageDialog {
        #frame { padding: 0 0 0 1; }
        #hints { padding: 0; }
        Horizontal { height: auto; }
        #code { width: auto; margin-right: 2; color: #000000; background: #ffffff; }
        #words { width: 1fr; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "browse", show=False),
        Binding("y", "copy", show=False),
        Binding("s", "stop", show=False),
    ]

    def __init__(self, serving: PageServing) -> None:
        super().__init__("Browser page")
        self._serving = serving
        self._code, self._words = Static(id="code"), Static(muted("Starting…"), id="words")
        self._code.display = False

    def body(self) -> ComposeResult:
        yield Horizontal(self._code, self._words)

    def hints(self) -> Sequence[DialogHint]:
        if not self._serving.server:
            return super().hints()
        return [("enter", "Open in browser"), ("y", "Copy address"), ("s", "Stop serving"), ("escape", "Keep serving")]

    def on_mount(self) -> None:
        self._start()

    @work
    async def _start(self) -> None:
        try:
            await call(self._serving.start)
        except AgentViewError as error:
            self._words.update(problem(str(error)))
        self._draw()

    def on_resize(self) -> None:
        self._draw()

    def _draw(self) -> None:
        if not (server := self._serving.server):
            return
        code = qr_lines(server.page, margin=2)
        columns, rows = min(self.app.size.width, 80), self.app.size.height
        fits = len(code[0]) + _COLUMNS_BESIDE_CODE <= columns and len(code) + _ROWS_BESIDE_CODE <= rows
        self._code.display = fits
        self._code.update(Content("\n".join(code)))
        self._words.update(
            paragraphs(
                Content(server.page).stylize("$primary").stylize(Style(link=server.page)),
                *map(caution, filter(None, (server.warning, self._serving.detour))),
                muted(advice(server.page)),
                muted("" if fits else "There is no room here for its QR code. `agent-view serve` prints one."),
            )
        )
        self.refresh_hints()

    def action_browse(self) -> None:
        if server := self._serving.server:
            open_browser(self.app, server.page)

    def action_copy(self) -> None:
        if server := self._serving.server:
            self.app.copy_to_clipboard(server.page)
            tell(self.app, "Copied the page's address.")

    async def action_stop(self) -> None:
        if self._serving.server:
            await call(self._serving.stop)
            tell(self.app, "Stopped serving. That address no longer works.")
            self.answer(None)
