"""The Checks tab: what is proven, what is only claimed, and what stands in the way of landing."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Log, Static

from agent_view.blocking import call
from agent_view.tui.panes.review.base import LineList, TaskPane
from agent_view.tui.support.text import spread
from agent_view.tui.support.toasts import reported
from agent_view.tui.widgets.dialog import Dialog
from agent_view.views import wording
from agent_view.views.evidence import forecast, item_checks, run_line, why_no_runs
from agent_view.views.wording import lines, muted, paragraphs
from sessions.client import Client
from sessions.events import CheckRan
from sessions.task import Task
from sessions.text import printable


class ChecksPane(TaskPane):
    DEFAULT_CSS = """
    ChecksPane {
        VerticalScroll { scrollbar-size: 1 1; }
        #findings { padding: 0 1; margin-bottom: 1; }
        LineList { height: auto; max-height: 6; }
        #output { margin: 1 1 0 1; padding: 0 1; background: $surface; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open_output", "Whole output", id="whole_output"),
        Binding("j,down", "move(1)", "Earlier run", show=False, id="down"),
        Binding("k,up", "move(-1)", "Later run", show=False, id="up"),
        Binding("pagedown,ctrl+d,space", "turn_page(1)", "Next page", show=False, id="page_down"),
        Binding("pageup,ctrl+u", "turn_page(-1)", "Previous page", show=False, id="page_up"),
    ]

    def __init__(self, client: Client, *, id: str | None = None) -> None:
        super().__init__(client, id=id)
        self._runs: list[CheckRan] = []  # the latest first
        self._findings, self._output = Static(id="findings"), Static(id="output")
        self._list = LineList(self._draw_run)
        self._page = VerticalScroll(self._findings, self._list, self._output, can_focus=False)

    def compose(self) -> ComposeResult:
        yield self._page

    def relevant(self, task: Task) -> Hashable:
        proof = task.verified, task.proven
        return task.state, task.activity, task.tree, task.check, proof, task.left_out, task.conflicts, task.goal

    def clear(self, note: Content) -> None:
        self._display(note, [])
        self._page.scroll_home(animate=False)

    async def load(self, task: Task) -> Callable[[], None]:
        runs = [event for event in reversed(await call(self.client.checks, task.id)) if isinstance(event, CheckRan)]
        others = [conflict.other for conflict in task.conflicts if conflict.other != task.target]
        titles = {other: (await call(self.client.task, other)).title for other in others}
        findings = paragraphs(
            lines(wording.verdict(task), *item_checks(task), *wording.loose_ends(task)),
            lines(*forecast(task, titles)),
            muted("" if runs else why_no_runs(task)),
        )
        return partial(self._display, findings, runs)

    def _display(self, findings: Content, runs: list[CheckRan]) -> None:
        self._findings.update(findings)
        self._list.refresh()
        if runs != self._runs or not runs:
            # A reader who has gone down to an earlier run stays on it.
            cursor = self._list.cursor and self._list.cursor + len(runs) - len(self._runs)
            self._runs = runs
            self._list.fill(len(runs), cursor)
            self._show_output()

    def _draw_run(self, index: int, width: int) -> Content:
        run = self._runs[index]
        return spread(*run_line(run, self.subject.tree if self.subject else run.tree), width)

    def _show_output(self) -> None:
        self._output.display = bool(self._runs)
        if self.subject and self._runs:
            text = printable(self._runs[self._list.cursor].text).replace(f"{self.subject.worktree}/", "").strip("\n")
            self._output.update(Content(text) or muted("It printed nothing."))

    def on_line_list_clicked(self) -> None:
        self._show_output()

    def action_move(self, step: int) -> None:
        """Through the runs, and past either end of them, through the page."""
        if 0 <= self._list.cursor + step < len(self._runs):
            self._list.move_to(self._list.cursor + step)
            self._show_output()
        else:
            self._page.scroll_relative(y=step, animate=False)

    def action_turn_page(self, pages: int) -> None:
        self._page.scroll_relative(y=pages * (self.size.height - 1), animate=False)

    @work(exclusive=True, group="output")
    async def action_open_output(self) -> None:
        if self.subject and self._runs:
            run = self._runs[self._list.cursor]
            with reported(self.app):
                text = await call(self.client.output, self.subject.id, run.output) if run.output else run.text
                self.app.push_screen(_Pager(run.command, await call(printable, text)))


class _Pager(Dialog[None]):
    AUTO_FOCUS = "Log"
    DEFAULT_CSS = """
    _Pager #frame { width: 140; height: 100%; padding: 0 1; }
    _Pager Log, _Pager Log:focus { height: 1fr; overflow: auto auto; background: $surface; scrollbar-size: 1 1; }
    """

    def __init__(self, title: str, text: str) -> None:
        super().__init__(title)
        self._text = text

    def body(self) -> ComposeResult:
        yield Log()

    def on_mount(self) -> None:
        log = self.query_one(Log).write_lines([self._text])
        self.call_after_refresh(log.scroll_end, animate=False)  # where the verdict is

    def action_scroll_body(self, lines: int) -> None:
        self.query_one(Log).scroll_relative(y=lines, animate=False)
