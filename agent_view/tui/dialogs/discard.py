"""What a discard would remove, and what could be had back."""

import asyncio
from collections.abc import Iterator, Sequence

from textual.content import Content

from agent_view import teams
from agent_view.blocking import call
from agent_view.tui.dialogs.preview import Preview
from agent_view.tui.support.file_rows import file_table
from agent_view.tui.widgets.dialog import DialogHint
from agent_view.views import previews
from agent_view.views.diffs import unsent
from agent_view.views.wording import caution, heading, lines, muted, paragraphs, problem, quoted
from sessions.client import Client
from sessions.errors import AgentViewError
from sessions.reports import DiscardPreview
from sessions.task import Task


class DiscardDialog(Preview[bool]):
    def __init__(self, client: Client, tasks: Sequence[Task], known: teams.Tasks) -> None:
        super().__init__("Discard" if len(tasks) == 1 else f"Discard {len(tasks)} tasks", cancelled=False)
        self._client, self._tasks, self._known = client, tasks, known
        self._unsent = unsent.counts(client.home, tasks)
        self._previews: list[DiscardPreview] = []

    async def load(self) -> None:
        self._previews = await asyncio.gather(*map(self._preview, self._tasks))

    async def _preview(self, task: Task) -> DiscardPreview:
        try:
            return await call(self._client.preview_discard, task.id)
        except AgentViewError as error:
            return DiscardPreview(obstacle=str(error))

    @property
    def trees(self) -> list[str | None]:
        """Each task's files, as they were shown."""
        return [preview.tree for preview in self._previews]

    @property
    def possible(self) -> bool:
        return not all(preview.obstacle for preview in self._previews)

    @property
    def clear(self) -> bool:
        return not (self._unsent or any(preview.obstacle or self._stranded(preview) for preview in self._previews))

    def offers(self) -> Sequence[DialogHint]:
        return [("y", "Discard")]

    def describe(self) -> Content:
        tasks = (lines(*self._describe(*pair)) for pair in zip(self._tasks, self._previews, strict=True))
        way_back = muted(previews.WAY_BACK)
        return paragraphs(self._describe_left_behind(), *tasks, way_back if self.possible else Content())

    def go_ahead(self) -> None:
        self.answer(True)

    def _stranded(self, preview: DiscardPreview) -> list[str]:
        """By title, less those that are being discarded too."""
        going = {task.id for task in self._tasks}
        left = (other for other in preview.dependants if other not in going)
        return [quoted(self._known[other]) if other in self._known else other for other in left]

    def _describe_left_behind(self) -> Content:
        """First, since a long list may hide it below the fold."""
        if len(self._tasks) == 1:
            return Content()
        awaited = sum(bool(self._stranded(preview)) for preview in self._previews)
        waiting = caution(f"Other tasks were to start after {awaited} of these") if awaited else Content()
        return lines(waiting, unsent.of_several(self._unsent))

    def _describe(self, task: Task, preview: DiscardPreview) -> Iterator[Content]:
        yield heading(task.title)
        if preview.obstacle:
            yield problem(preview.obstacle)
            return
        yield from previews.discard_findings(task, self._stranded(preview), self._unsent.get(task.id, 0))
        yield file_table(preview.files, self.columns) or muted("It has changed no file.")
        yield from previews.discard_leftovers(preview)
