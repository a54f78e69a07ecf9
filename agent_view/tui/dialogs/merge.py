"""What a merge would land, and how."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from textual import work
from textual.binding import Binding, BindingType
from textual.content import Content

from agent_view.tui.dialogs.preview import Preview
from agent_view.tui.support import wording
from agent_view.tui.support.calls import call
from agent_view.tui.support.text import first_lines, led
from agent_view.tui.support.wording import caution, heading, lines, muted, paragraphs, problem
from agent_view.tui.widgets.dialog import DialogHint, Pick, Prompt
from sessions.client import Client
from sessions.errors import AgentViewError
from sessions.reports import MergePreview
from sessions.task import Strategy, Task
from sessions.text import one_line, printable

_STRATEGIES: dict[Strategy, str] = {
    "squash": "one new commit",
    "merge": "the task's commits and a merge commit",
    "rebase": "the task's commits, in a straight line",
}
_MESSAGE_LINES, _MESSAGE_CHARACTERS = 10, 20_000  # shown; editing it shows the rest


@dataclass(frozen=True)
class MergeChoice:
    """The arguments for `Client.merge`. None leaves each task its own target or message."""

    into: str | None = None
    strategy: Strategy = "squash"
    message: str | None = None
    resolve: bool = False


class MergeDialog(Preview[MergeChoice | None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("r", "resolve", "Resolve and merge"),
        Binding("s", "strategy", "Strategy"),
        Binding("t", "target", "Target"),
        Binding("e", "message", "Message"),
    ]

    def __init__(self, client: Client, tasks: Sequence[Task]) -> None:
        super().__init__("Merge" if len(tasks) == 1 else f"Merge {len(tasks)} tasks, in this order")
        self._client, self._tasks = client, tasks
        self._choice = MergeChoice()
        self._previews: list[MergePreview] = []

    async def load(self) -> None:
        self._previews = await asyncio.gather(*map(self._preview, self._tasks))

    async def _preview(self, task: Task) -> MergePreview:
        try:
            return await call(self._client.preview_merge, task.id, into=self._choice.into)
        except AgentViewError as error:
            return MergePreview(into=self._choice.into or task.target, message="", obstacle=str(error))

    @property
    def possible(self) -> bool:
        return any(not (preview.obstacle or preview.conflicts) for preview in self._previews)

    @property
    def clear(self) -> bool:
        return not (self._resolvable or any(preview.obstacle for preview in self._previews))

    @property
    def _resolvable(self) -> bool:
        with_target = any(preview.conflicts and not preview.obstacle for preview in self._previews)
        return with_target or any(self._clashes(task) for task in self._tasks)

    @property
    def _has_message(self) -> bool:
        return len(self._tasks) == 1 and self._choice.strategy != "rebase"

    @property
    def _message(self) -> str:
        return self._choice.message or self._previews[0].message

    def _clashes(self, task: Task) -> list[tuple[Task, tuple[str, ...]]]:
        """The task's forecast conflicts with those that would land before it."""
        earlier = {other.id: other for other in self._tasks[: self._tasks.index(task)]}
        return [(earlier[conflict.other], conflict.files) for conflict in task.conflicts if conflict.other in earlier]

    def offers(self) -> Sequence[DialogHint]:
        resolve = [("r", "Resolve and merge")] if self._resolvable else []
        message = [("e", "Message")] if self._has_message else []
        return [("y", "Merge"), *resolve, ("s", "Strategy"), ("t", "Target"), *message]

    def describe(self) -> Content:
        each = map(self._describe_task, self._tasks, self._previews)
        return paragraphs(self._describe_troubles(), *each, self._describe_how())

    def _describe_troubles(self) -> Content:
        """First, since a long list may hide them below the fold."""
        pairs = zip(self._tasks, self._previews, strict=True)
        stuck = [task.title for task, preview in pairs if preview.obstacle or preview.conflicts or self._clashes(task)]
        if len(self._tasks) == 1 or not stuck:
            return Content()
        return caution(f"{len(stuck)} of these cannot land yet: {wording.some(stuck)}")

    def _describe_task(self, task: Task, preview: MergePreview) -> Content:
        route = Content.assemble(muted(f"{one_line(task.branch)} → "), (one_line(preview.into or "?"), "$primary"))
        parts = (
            lines(heading(task.title), route),
            lines(*self._findings(task, preview)),
            wording.file_table(preview.files, self.columns),
        )
        return paragraphs(*parts) if len(self._tasks) == 1 else lines(*parts)

    def _findings(self, task: Task, preview: MergePreview) -> Iterator[Content]:
        if preview.obstacle:
            yield problem(preview.obstacle)
        if preview.conflicts:
            yield problem(f"Conflicts with {preview.into} in {wording.some(preview.conflicts)}")
        for other, files in self._clashes(task):
            yield caution(f"Will conflict with “{one_line(other.title, 40)}” in {wording.some(files)}")
        if (preview.conflicts or self._clashes(task)) and not preview.obstacle:
            yield muted("  Press r: the task's agent resolves it in its worktree, then it lands.")
        if task.pending:
            yield caution("It is waiting for you. Merging stops it.")
        yield wording.verdict(task)
        if preview.will_check:
            yield muted("  The check runs first, on exactly what would land.")
        yield from wording.loose_ends(task)

    def _describe_how(self) -> Content:
        strategy = self._choice.strategy
        how = Content.assemble((strategy.capitalize(), "bold"), muted(f" · {_STRATEGIES[strategy]}"))
        if not (self._has_message and self._message):
            return how
        message = Content(printable(self._message[:_MESSAGE_CHARACTERS]).strip()).wrap(max(self.columns - 2, 2))
        return lines(how, *led(first_lines(message, _MESSAGE_LINES), bar := muted("│ "), bar))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Keys typed ahead for a target's name or a message are no commands."""
        editing = any(worker.group == "edit" and not worker.is_finished for worker in self.workers)
        return action == "cancel" or not editing

    def go_ahead(self) -> None:
        self.answer(self._choice if self._has_message else replace(self._choice, message=None))

    def action_resolve(self) -> None:
        if self.loaded and self._resolvable:
            self._choice = replace(self._choice, resolve=True)
            self.go_ahead()

    def action_strategy(self) -> None:
        names = list(_STRATEGIES)
        self._choice = replace(self._choice, strategy=names[(names.index(self._choice.strategy) + 1) % len(names)])
        self.redraw()

    @work(exclusive=True, group="edit")
    async def action_target(self) -> None:
        try:
            repository = await call(Client(self._tasks[0].repo, self._client.env).repository)
        except AgentViewError as error:
            self.fail(error)
            return
        own = {task.branch for task in self._tasks}
        branches = [branch for branch in repository.branches if branch not in own]
        if into := await self.ask(Pick("Merge into", branches, any_text=True)):
            self._choice = replace(self._choice, into=into)
            self.reload()

    @work(exclusive=True, group="edit")
    async def action_message(self) -> None:
        if not (self.loaded and self._has_message):
            return
        if message := await self.ask(Prompt("Commit message", self._message, lines=True)):
            self._choice = replace(self._choice, message=message)
            self.redraw()
