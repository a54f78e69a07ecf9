"""What a list in the composer would start."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content

from agent_view.blocking import call
from agent_view.tui.dialogs.preview import Preview
from agent_view.tui.support.draft import StartAs, TaskDraft
from agent_view.tui.support.text import first_lines, spread
from agent_view.tui.widgets.dialog import DialogHint
from agent_view.views.phrases import BLANK
from agent_view.views.wording import heading, lines, muted, paragraphs
from sessions.client import Client
from sessions.reports import Backlog, BacklogItem
from sessions.text import count, one_line

_MOST_SKIPPED = 5  # lines for each reason


class BacklogDialog(Preview[StartAs]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("c", "checklist"), Binding("a", "again")]
    DEFAULT_CSS = "BacklogDialog #frame { width: 92; }"  # as the composer under it

    def __init__(self, client: Client, draft: TaskDraft) -> None:
        super().__init__("A task for each item")
        self._client, self._draft = client, draft
        self._backlog, self._again, self._attempts = Backlog(), False, 1

    async def load(self) -> None:
        options, text = self._draft.options(), self._draft.prompt
        self._backlog = await call(self._client.batch, None, options, text=text, dry_run=True, again=self._again)
        self._attempts = options.attempts

    @property
    def possible(self) -> bool:
        return bool(self._backlog.new)

    def offers(self) -> Sequence[DialogHint]:
        tasks = count(len(self._backlog.new) * self._attempts, "task") if self.loaded else "them"
        again = [("a", "Discarded too")] if any(item.discarded for item in self._backlog.items) else []
        return [("y", f"Start {tasks}"), ("c", "One task, with a checklist"), *again]

    def describe(self) -> Content:
        skipped = (
            lines(muted(f"Skipped: {why}"), *first_lines([self._skipped(item) for item in items], _MOST_SKIPPED))
            for why, items in self._backlog.skipped.items()
        )
        return paragraphs(lines(*self._new()) or Content("Nothing new to start."), *skipped)

    def _new(self) -> Iterator[Content]:
        for group, items in groupby(self._backlog.new, lambda item: item.group):
            yield heading(group) if group else BLANK
            for item in items:
                steps = len(item.goal.open_items) if item.goal else 0
                checklist = muted(count(steps, "item") if steps else "")
                yield spread(Content(f"○ {one_line(item.title)}"), checklist, self.columns)

    def _skipped(self, item: BacklogItem) -> Content:
        return spread(muted(f"– {item.title}"), muted(item.earlier or ""), self.columns)

    def go_ahead(self) -> None:
        self.answer("tasks_again" if self._again else "tasks")

    def action_checklist(self) -> None:
        self.answer("checklist")

    def action_again(self) -> None:
        self._again = not self._again
        self.reload()
