"""The repository's open issues, to pick some for new tasks."""

from collections.abc import Sequence
from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Input, OptionList, Static

from agent_view.blocking import call
from agent_view.tui.support.text import spread
from agent_view.tui.widgets.dialog import Dialog, DialogHint
from agent_view.views.phrases import joined, styled
from agent_view.views.wording import muted, problem
from sessions.client import AgentViewError, Client
from sessions.reports import OpenIssue
from sessions.text import count, one_line


class IssuesDialog(Dialog[list[int]]):
    AUTO_FOCUS = "Input"
    DEFAULT_CSS = """
    IssuesDialog #frame { width: 92; }
    IssuesDialog #frame OptionList { height: 12; text-wrap: nowrap; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "move(1)", show=False),
        Binding("up", "move(-1)", show=False),
        Binding("tab", "mark", priority=True),
        Binding("ctrl+a", "mark_all", priority=True),
    ]

    def __init__(self, client: Client) -> None:
        super().__init__("Start from issues")
        self._client = client
        self._issues: list[OpenIssue] = []
        self._matches: list[OpenIssue] = []
        self._marked: set[int] = set()
        self._filter = Input(placeholder="Type a label, a number or words of the title")
        self._note, self._list = Static(muted("Asking GitHub…"), classes="gap"), OptionList()
        self._list.can_focus = False

    def body(self) -> ComposeResult:
        yield from (self._filter, self._note, self._list)

    def hints(self) -> Sequence[DialogHint]:
        choose = ("enter", f"Choose {count(len(self._marked), 'issue')}" if self._marked else "Choose")
        return [*([choose, ("tab", "Mark"), ("ctrl+a", "Mark all new")] if self._issues else []), ("escape", "Cancel")]

    def on_mount(self) -> None:
        self._load()

    @work
    async def _load(self) -> None:
        try:
            self._issues = await call(self._client.issues)
        except AgentViewError as error:
            self._note.update(problem(str(error)))
            self._list.display = False
        else:
            self._narrow()

    def on_input_changed(self) -> None:
        if self._issues:
            self._narrow()

    def on_resize(self) -> None:
        self.call_after_refresh(self._draw)

    def action_move(self, step: int) -> None:
        self._list.highlighted = (self._list.highlighted or 0) + step

    def action_mark(self) -> None:
        self._marked ^= set(self._highlighted())
        self._draw()
        self.action_move(1)

    def action_mark_all(self) -> None:
        new = {issue.number for issue in self._matches if not issue.task}
        self._marked = self._marked - new if new <= self._marked else self._marked | new
        self._draw()

    @on(Input.Submitted)
    @on(OptionList.OptionSelected)
    def _choose(self) -> None:
        if chosen := sorted(self._marked) or self._highlighted():
            self.answer(chosen)

    def _highlighted(self) -> list[int]:
        return [] if self._list.highlighted is None else [self._matches[self._list.highlighted].number]

    def _narrow(self) -> None:
        """A label's whole name means that label, and not the titles that have the word."""
        typed = self._filter.value.strip().casefold()
        self._matches = [issue for issue in self._issues if typed in map(str.casefold, issue.labels)] or [
            issue for issue in self._issues if all(word in _words(issue) for word in typed.split())
        ]
        part = f"{len(self._matches)} of " if typed else ""
        self._note.update(muted(part + count(len(self._issues), "open issue")))
        self._list.highlighted = None
        self._draw()

    def _draw(self) -> None:
        at, width = self._list.highlighted, self._frame.scrollable_content_region.width - 3
        self._list.set_options(self._row(issue, width) for issue in self._matches)
        self._list.highlighted = at or 0
        self.refresh_hints()

    def _row(self, issue: OpenIssue, width: int) -> Content:
        mark = ("● " if issue.number in self._marked else "  ", "$accent")
        digits = len(str(self._issues[0].number))
        title = Content.assemble(mark, muted(f"#{issue.number:<{digits}} "), one_line(issue.title))
        had = styled(f"has task {issue.task}" if issue.task else "", "$secondary")
        return spread(title, joined((muted(one_line(", ".join(issue.labels), 24)), had)), width)


def _words(issue: OpenIssue) -> str:
    return " ".join([f"#{issue.number}", issue.title, *issue.labels]).casefold()
