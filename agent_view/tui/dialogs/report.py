"""`report` in the dashboard."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from agent_view import day
from agent_view.blocking import call
from agent_view.tui.dialogs.task_lines import TaskLinesDialog, task_block
from agent_view.tui.support.text import wrapped
from agent_view.tui.support.toasts import reported
from agent_view.tui.widgets.dialog import DialogHint, Prompt
from agent_view.tui.widgets.lines import GAP, Block, caption
from agent_view.views.phrases import MUTED, joined, styled
from agent_view.views.wording import muted, problem
from sessions.client import AgentViewError, Client, Task
from sessions.reports import DayReport, ReportLine

_TONES = {"waiting": "$warning", "failed": "$error", "landed": "$secondary", "working": "$primary", "set_aside": MUTED}
_EXAMPLES = "Such as 8h, 2d, friday, 18:00 or 2026-12-30. Leave it empty for yesterday, and all that is unread."


class ReportDialog(TaskLinesDialog):
    AUTO_FOCUS = "TaskLines"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("s", "since", "Since"), Binding("r", "mark_read", "Mark read")]

    def __init__(self, client: Client, *, everywhere: bool) -> None:
        super().__init__("Report")
        self._client, self._everywhere = client, everywhere
        self._since = ""
        self._report: DayReport | None = None
        self._instead = muted("Reading…")

    @property
    def _listed(self) -> list[Task]:
        return [line.task for section in day.sections(self._report) for line in section.lines] if self._report else []

    def body(self) -> ComposeResult:
        yield self.lines

    def hints(self) -> Sequence[DialogHint]:
        go = [("enter", "Go to the task")] if self._listed else []
        mark = [("r", "Mark these read")] if any(task.unread for task in self._listed) else []
        return [*go, ("s", "Since…"), *mark, ("escape", "Close")]

    def on_mount(self) -> None:
        self._read(self._since)

    @work(exclusive=True)
    async def _read(self, since: str) -> None:
        try:
            self._report = await call(self._client.report, since or None, everywhere=self._everywhere)
        except AgentViewError as error:
            self._report, self._instead = None, problem(str(error))
        self._since = since
        self.show(self._listed)
        self.refresh_hints()

    @work(exclusive=True, group="since")
    async def action_since(self) -> None:
        if (since := await self.ask(Prompt("Report since", self._since, about=muted(_EXAMPLES)))) is not None:
            self._read(since)

    @work(exclusive=True, group="mark")
    async def action_mark_read(self) -> None:
        if unread := [task.id for task in self._listed if task.unread]:
            with reported(self.app):
                await call(self._client.mark_read, *unread)
            self._read(self._since)

    def lay_out(self, width: int) -> list[Block]:
        return list(self._blocks(self._report, width)) if self._report else [caption(*wrapped(self._instead, width))]

    def _blocks(self, report: DayReport, width: int) -> Iterator[Block]:
        yield caption(joined((styled(day.period(report), "bold"), styled(day.cost(report.spent)))))
        if not (sections := day.sections(report)):
            yield from (GAP, caption(muted("Nothing has happened, and nothing waits.")))
        for name, heading, lines in sections:
            tone = _TONES.get(name, "$foreground")  # green is kept for proof
            yield from (GAP, caption(Content.assemble((heading.upper(), f"bold {tone}"), (f" {len(lines)}", MUTED))))
            yield from (self._line(line, width) for line in lines)
        if rows := day.day_rows(report):
            yield from (GAP, caption(styled("COST", "bold")))
            names, costs = (max(len(row[column]) for row in rows) for column in (0, 1))
            yield from (caption(styled(f"{name:<{names}}  {cost:>{costs}}  ") + muted(use)) for name, cost, use in rows)

    def _line(self, line: ReportLine, width: int) -> Block:
        task = line.task
        details = [styled(text, "" if task.pending else MUTED) for text in day.details(task)]
        if details and (task.pending or task.error):
            details[:1] = wrapped(details[0], width - 2)
        facts = muted("  ".join(filter(None, (day.task_cost(line), day.when(task)))))
        return task_block(task, styled(day.title(task, everywhere=self._everywhere)), facts, details, width)
