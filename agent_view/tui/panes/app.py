"""The App tab: where the task's app can be tried, and what it prints."""

import contextlib
import os
import sys
from collections.abc import Callable, Hashable
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.style import Style
from textual.widgets import Log, Static

from agent_view.blocking import call
from agent_view.tui.panes.review.base import TaskPane
from agent_view.tui.support.toasts import tell
from agent_view.views.wording import caution, lines, muted, problem
from sessions.client import AgentViewError, Client
from sessions.task import APP_OUTPUT, Task
from sessions.text import as_displayed, one_line, printable

_POLL_SECONDS = 0.5
_SHOWN_CHARACTERS = 100_000


class AppPane(TaskPane):
    DEFAULT_CSS = """
    AppPane {
        Static { padding: 0 1; }
        Log { height: 1fr; margin: 1 1 0 1; padding: 0 1; overflow: auto auto; scrollbar-size: 1 1; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "browse", "Browser", id="open_app"),
        Binding("y", "copy", "Copy address", id="copy_address"),
        Binding("s", "screen.act('stop_app')", "Stop app", id="stop_app"),
        Binding("j,down", "move(1)", "Down", show=False, id="down"),
        Binding("k,up", "move(-1)", "Up", show=False, id="up"),
        Binding("pagedown,ctrl+d,space", "turn_page(1)", "Next page", show=False, id="page_down"),
        Binding("pageup,ctrl+u", "turn_page(-1)", "Previous page", show=False, id="page_up"),
    ]

    def __init__(self, client: Client) -> None:
        super().__init__(client)
        self._standing, self._log, self._printed = Static(), Log(), ""
        self._log.can_focus = False

    def compose(self) -> ComposeResult:
        yield from (self._standing, self._log)

    def on_mount(self) -> None:
        self._poll = self.set_interval(_POLL_SECONDS, self._look_again, pause=True)

    def relevant(self, task: Task) -> Hashable:
        return task.app, task.tree

    def clear(self, note: Content) -> None:
        self._display(note, "")

    async def load(self, task: Task) -> Callable[[], None]:
        printed = ""
        if task.app:
            self._poll.resume()
            with contextlib.suppress(AgentViewError):  # it has yet to start
                printed = (await call(self.client.output, task.id, APP_OUTPUT))[-_SHOWN_CHARACTERS:]
        return partial(self._display, _standing(task, has_output=bool(printed)), printed)

    def _look_again(self) -> None:
        if self.display and self.subject and self.subject.app and not self.subject.app.error:
            self.reload()
        else:
            self._poll.pause()

    def on_show(self) -> None:
        self.reload()

    def _display(self, standing: Content, printed: str) -> None:
        if self._standing.content != standing:
            self._standing.update(standing)
        self._log.display = bool(printed)
        reading = not self._log.is_vertical_scroll_end and printed  # lines must not move under a reader
        if printed != self._printed and not reading:
            self._printed = printed
            self._log.clear().write_lines([printable(as_displayed(printed))])

    @property
    def _url(self) -> str | None:
        return self.subject.app.url if self.subject and self.subject.app else None

    def action_browse(self) -> None:
        if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
            self.action_copy()  # or a browser for the terminal would take this one over
        elif self._url:
            self.app.open_url(self._url)

    def action_copy(self) -> None:
        if self._url:
            self.app.copy_to_clipboard(self._url)
            tell(self.app, f"Copied {self._url}")

    def action_move(self, step: int) -> None:
        self._log.scroll_relative(y=step, animate=False)

    def action_turn_page(self, pages: int) -> None:
        self.action_move(pages * (self._log.size.height - 1))


def _standing(task: Task, *, has_output: bool) -> Content:
    if not (app := task.app):
        return muted("Its app is not running.")
    if app.error:
        return problem(app.error.partition("\n")[0] if has_output else app.error)
    if not app.url:
        return muted(f"{one_line(app.activity or '')}…")
    address = Content(app.url).stylize("bold $primary").stylize(Style(link=app.url))
    confined = "It is in the sandbox. Use this address, whatever it prints." if task.permissions == "sandbox" else ""
    return lines(
        Content.assemble(("▶ ", "$primary"), address),
        muted(f"{one_line(app.command)} · on a copy of the task's files"),
        muted(confined),
        caution(app.warning) if app.warning else Content(),
        caution("Its files have changed since. It starts again when the agent rests.")
        if app.tree != task.tree
        else Content(),
    )
