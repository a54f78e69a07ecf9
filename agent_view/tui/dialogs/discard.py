"""What a discard would remove, and what could be had back."""

import asyncio
from collections.abc import Iterator, Sequence

from textual.content import Content

from agent_view import teams
from agent_view.tui.dialogs.preview import Preview
from agent_view.tui.support.calls import call
from agent_view.tui.support.wording import caution, file_table, heading, lines, muted, paragraphs, problem, some
from agent_view.tui.widgets.dialog import DialogHint
from sessions.client import Client
from sessions.errors import AgentViewError
from sessions.reports import DiscardPreview
from sessions.task import Task
from sessions.text import one_line


class DiscardDialog(Preview[bool]):
    def __init__(self, client: Client, tasks: Sequence[Task]) -> None:
        super().__init__("Discard" if len(tasks) == 1 else f"Discard {len(tasks)} tasks", cancelled=False)
        self._client, self._tasks = client, tasks
        self._previews: list[DiscardPreview] = []

    async def load(self) -> None:
        self._previews = await asyncio.gather(*map(self._preview, self._tasks))

    async def _preview(self, task: Task) -> DiscardPreview:
        try:
            return await call(self._client.preview_discard, task.id)
        except AgentViewError as error:
            return DiscardPreview(obstacle=str(error))

    @property
    def possible(self) -> bool:
        return not all(preview.obstacle for preview in self._previews)

    @property
    def clear(self) -> bool:
        return not any(preview.obstacle for preview in self._previews)

    def offers(self) -> Sequence[DialogHint]:
        return [("y", "Discard")]

    def describe(self) -> Content:
        tasks = (lines(*_describe(*pair, self.columns)) for pair in zip(self._tasks, self._previews, strict=True))
        way_back = muted("The work is saved first: undo brings it back, with its ignored files.")
        return paragraphs(*tasks, way_back if self.possible else Content())

    def go_ahead(self) -> None:
        self.answer(True)


def _describe(task: Task, preview: DiscardPreview, width: int) -> Iterator[Content]:
    yield heading(task.title)
    if preview.obstacle:
        yield problem(preview.obstacle)
        return
    yield muted(f"Removes its worktree and the branch {one_line(task.branch)}")
    if task.active:
        yield caution("It is still at work, and will be stopped.")
    if carried := teams.carried(task, "discarded"):
        yield caution(carried)
    if task.merging:
        yield caution("It is being merged. That will be called off.")
    yield file_table(preview.files, width) or muted("It has changed no file.")
    if preview.ignored:
        yield Content.assemble(muted("Ignored files, moved to the trash: "), some(preview.ignored))
    if preview.caches:
        yield Content.assemble(muted("Caches, deleted for good: "), some(preview.caches))
