"""The Checks tab: what is proven, what is only claimed, and what stands in the way of landing."""

from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Log, Static

from agent_view.tui.panes.review.base import LineList, TaskPane
from agent_view.tui.support import wording
from agent_view.tui.support.calls import call
from agent_view.tui.support.text import spread
from agent_view.tui.support.toasts import reported
from agent_view.tui.support.wording import caution, lines, muted, paragraphs
from agent_view.tui.widgets.dialog import Dialog
from sessions.client import Client
from sessions.events import CheckRan
from sessions.task import Task
from sessions.text import one_line, printable

_PURPOSES = {
    "finish": "at finish",
    "item": "for an item",
    "merge": "at merge",
    "setup": "set-up",
    "teardown": "teardown",
}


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
            lines(wording.verdict(task), *_item_checks(task), *wording.loose_ends(task)),
            lines(*_forecast(task, titles)),
            muted("" if runs else _why_no_runs(task)),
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
        outcome = ("✓ passed  ", "$success") if run.passed else ("✗ failed  ", "$error")
        stale = run.purpose == "finish" and self.subject and run.tree != self.subject.tree
        when = "on earlier files" if stale else _PURPOSES[run.purpose]
        return spread(Content.assemble(outcome, one_line(run.command)), muted(f"{when} · {run.seconds:.1f}s"), width)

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


def _item_checks(task: Task) -> Iterator[Content]:
    for item in task.goal.items:
        if item.check:
            mark = ("✓ ", "$success") if item.checked else ("○ ", "$warning")
            yield Content.assemble(mark, one_line(item.text), "  ", (one_line(item.check), "$accent"))


def _forecast(task: Task, titles: dict[str, str]) -> Iterator[Content]:
    for conflict in task.conflicts:
        other = f"“{one_line(titles[conflict.other], 60)}”" if conflict.other in titles else conflict.other
        yield caution(f"Conflicts with {other}")
        yield muted(f"  in {wording.some(conflict.files)}")
    if task.diff.files and task.target and not task.conflicts and not task.closed:
        yield Content.assemble(
            ("✓ ", "$success"), f"No conflict is forecast with {one_line(task.target)} or another task"
        )


def _why_no_runs(task: Task) -> str:
    if task.check:
        return "The check runs when the agent says that it has finished."
    return "Give it a check, or set this repository up, and done has to be proven. Both are among the commands."
