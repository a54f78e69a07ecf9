"""What a merge would land, and how."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from textual import work
from textual.binding import Binding, BindingType
from textual.content import Content

from agent_view import labels
from agent_view.blocking import call
from agent_view.tui.dialogs import merge_list
from agent_view.tui.dialogs.merge_list import Prospect
from agent_view.tui.dialogs.preview import Preview
from agent_view.tui.support import file_rows
from agent_view.tui.support.text import first_lines, key_hint, led
from agent_view.tui.widgets.dialog import DialogHint, Pick, Prompt
from agent_view.views import previews, wording
from agent_view.views.diffs import unsent
from agent_view.views.wording import caution, heading, lines, muted, paragraphs
from sessions.client import Client
from sessions.errors import AgentViewError
from sessions.reports import MergePreview
from sessions.task import Strategy, Task
from sessions.text import one_line, printable

_WAYS = {
    False: ("As a batch", "checked together; a task that breaks it is found and left out"),
    True: ("One by one", "every commit is checked"),
}
_IN_FULL = 4  # tasks; more than that get a line each, at once
_MESSAGE_LINES, _MESSAGE_CHARACTERS = 10, 20_000  # shown; editing it shows the rest


@dataclass(frozen=True)
class MergeChoice:
    """The arguments for `Client.merge`. None leaves each task its own target or message."""

    into: str | None = None
    strategy: Strategy = "squash"
    message: str | None = None
    resolve: bool = False
    one_by_one: bool = False


class MergeDialog(Preview[MergeChoice | None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("r", "resolve", "Resolve and merge"),
        Binding("o", "one_by_one", "One by one"),
        Binding("a", "add", "Add the others"),
        Binding("s", "strategy", "Strategy"),
        Binding("t", "target", "Target"),
        Binding("e", "message", "Message"),
    ]

    def __init__(
        self,
        client: Client,
        tasks: Sequence[Task],
        others: Sequence[Task] = (),
        latest: Callable[[Task], Task] = lambda task: task,
    ) -> None:
        """`others` are finished but not ready. They go last, if the user adds them."""
        super().__init__(_title(tasks))
        self._client, self.tasks, self._others = client, list(tasks), others
        self._latest = latest
        self._choice = MergeChoice()
        self._previews: dict[str, MergePreview] = {}
        self._unsent: dict[str, int] = {}
        self._prospects: list[Prospect] = []

    def on_mount(self) -> None:
        self.set_interval(0.5, self._follow)

    def _follow(self) -> None:
        """What it says of a task's proof and rivals must not outlast them."""
        if self.loaded and (tasks := list(map(self._latest, self.tasks))) != self.tasks:
            self.tasks, self._prospects = tasks, merge_list.prospects(tasks, self._previews)
            self.redraw()

    async def load(self) -> None:
        self.workers.cancel_group(self, "closer")
        tasks = self.tasks
        self._unsent = unsent.counts(self._client.home, tasks)
        if len(tasks) <= _IN_FULL:
            found = await asyncio.gather(*map(self._preview, tasks))
        else:
            found = [merge_list.as_forecast(task, self._choice.into) for task in tasks]
            self.call_after_refresh(self._look_closer)
        self._previews = {task.id: preview for task, preview in zip(tasks, found, strict=True)}
        self._prospects = merge_list.prospects(tasks, self._previews)

    @work(exclusive=True, group="closer")
    async def _look_closer(self) -> None:
        """For what the forecast does not know, such as uncommitted changes in the way. Nothing waits for this."""
        for task in self.tasks:
            guess, found = self._previews.get(task.id), await self._preview(task)
            if guess and (guess.obstacle, guess.conflicts, guess.tree) != (found.obstacle, found.conflicts, found.tree):
                self._previews[task.id] = found
                self._prospects = merge_list.prospects(self.tasks, self._previews)
                self.redraw()

    async def _preview(self, task: Task) -> MergePreview:
        try:
            return await call(self._client.preview_merge, task.id, into=self._choice.into)
        except AgentViewError as error:
            return MergePreview(into=self._choice.into or task.target, message="", obstacle=str(error), tree=task.tree)

    @property
    def trees(self) -> list[str | None]:
        """Each task's files, as they were shown."""
        return [self._previews[task.id].tree for task in self.tasks]

    @property
    def possible(self) -> bool:
        return any(not (preview.obstacle or preview.conflicts) for preview in self._previews.values())

    @property
    def clear(self) -> bool:
        return self.possible and not (self._unsent or any(prospect.trouble for prospect in self._prospects))

    @property
    def _resolvable(self) -> bool:
        """Several tasks may fail together, which nothing foresees."""
        return any(not it.preview.obstacle and (it.preview.conflicts or self.tasks[1:]) for it in self._prospects)

    @property
    def _has_message(self) -> bool:
        return len(self.tasks) == 1 and self._choice.strategy != "rebase"

    @property
    def _message(self) -> str:
        return self._choice.message or self._prospects[0].preview.message

    def offers(self) -> Sequence[DialogHint]:
        offers = {
            ("y", "Merge"): True,
            ("r", "Resolve" if self.tasks[1:] else "Resolve and merge"): self._resolvable,
            ("o", "As a batch" if self._choice.one_by_one else "One by one"): self.tasks[1:],
            ("s", "Strategy"): self.tasks,
            ("t", "Target"): self.tasks,
            ("e", "Message"): self._has_message,
        }
        return [hint for hint, offered in offers.items() if offered]

    def describe(self) -> Content:
        every, width = self._prospects, self.columns
        if not every:
            return lines(Content("No task is ready to merge."), self._describe_others())
        comments = unsent.of_several(self._unsent)
        if len(every) <= _IN_FULL:
            each = (self._describe_task(*numbered) for numbered in enumerate(every, 1))
            first = lines(self._describe_troubles(), comments if every[1:] else Content())
            return paragraphs(first, *each, lines(self._describe_how(), self._describe_others()))
        top = lines(merge_list.overview(every), self._describe_how(), self._describe_others())
        return paragraphs(
            top, lines(merge_list.troubles(every, width), comments), merge_list.table(every, width, self._unsent)
        )

    def _describe_others(self) -> Content:
        words = Counter(map(labels.state, self._others))
        kinds = ", ".join(f"{number} {word}" for word, number in words.most_common())
        return muted(f"Not ready, so left out: {kinds}.  ") + key_hint("a", "Add them") if kinds else Content()

    def _describe_troubles(self) -> Content:
        """First, since a long list may hide them below the fold."""
        stuck = [prospect.task.title for prospect in self._prospects if prospect.trouble]
        if len(self.tasks) == 1 or not stuck:
            return Content()
        return caution(f"{len(stuck)} of these cannot land yet: {wording.some(stuck)}")

    def _describe_task(self, number: int, prospect: Prospect) -> Content:
        task, preview, _ = prospect
        route = Content.assemble(muted(f"{one_line(task.branch)} → "), (one_line(preview.into or "?"), "$primary"))
        parts = (
            lines(heading(f"{number}. {task.title}" if self.tasks[1:] else task.title), route),
            lines(*self._findings(prospect)),
            file_rows.file_table(preview.files, self.columns),
        )
        return paragraphs(*parts) if len(self.tasks) == 1 else lines(*parts)

    def _findings(self, prospect: Prospect) -> Iterator[Content]:
        task, preview, clashes = prospect
        yield from previews.merge_obstacles(preview)
        for other, files in clashes:
            yield caution(f"Will conflict with “{one_line(other.title, 40)}” in {wording.some(files)}")
        if (preview.conflicts or clashes) and not preview.obstacle:
            yield muted("  Press r: the task's agent resolves it in its worktree, then it lands.")
        yield from previews.merge_findings(task, preview, self._unsent.get(task.id, 0))

    def _describe_how(self) -> Content:
        strategy = self._choice.strategy
        how = _setting(strategy.capitalize(), previews.STRATEGIES[strategy])
        if self.tasks[1:]:
            return lines(how + muted(" for each task"), _setting(*_WAYS[self._choice.one_by_one]))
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

    def action_one_by_one(self) -> None:
        if self.tasks[1:]:
            self._choice = replace(self._choice, one_by_one=not self._choice.one_by_one)
            self.redraw()

    def action_add(self) -> None:
        if self._others:
            self.workers.cancel_group(self, "closer")
            self.tasks, self._others = [*self.tasks, *self._others], ()
            self._choice = replace(self._choice, message=None)
            self._frame.border_title = _title(self.tasks)
            self.reload()

    def action_strategy(self) -> None:
        names = list(previews.STRATEGIES)
        self._choice = replace(self._choice, strategy=names[(names.index(self._choice.strategy) + 1) % len(names)])
        self.redraw()

    @work(exclusive=True, group="edit")
    async def action_target(self) -> None:
        if not self.tasks:
            return
        try:
            # With a host, the task's checkout is no folder of this machine's.
            client = self._client if self._client.host() else Client(self.tasks[0].repo, self._client.env)
            repository = await call(client.repository)
        except AgentViewError as error:
            self.fail(error)
            return
        own = {task.branch for task in self.tasks}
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


def _title(tasks: Sequence[Task]) -> str:
    return f"Merge {len(tasks)} tasks, in this order" if tasks[1:] else "Merge"


def _setting(name: str, meaning: str) -> Content:
    return Content.assemble((name, "bold"), muted(f" · {meaning}"))
