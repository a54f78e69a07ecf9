"""What worktrees, trash and stored output take, and freeing what is no longer needed."""

from collections.abc import Sequence
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Static

from agent_view import labels
from agent_view.blocking import call
from agent_view.tui.support.toasts import reported, tell
from agent_view.tui.widgets.dialog import Confirm, Dialog, DialogHint
from agent_view.views.wording import caution, heading, lines, muted, paragraphs, problem
from sessions.client import Client
from sessions.errors import AgentViewError
from sessions.reports import DiskEntry
from sessions.text import one_line

_KINDS = {
    "worktree": "Worktrees",
    "trash": "Trash",
    "output": "Command output",
    "sandbox": "Sandbox caches",
    "team": "Teams' folders",
    "spare": "Spare worktrees, kept warm for checks",
    "checkpoints": "Earlier checkpoints, in the repository",
}


class DiskDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("c", "clean", "Clean")]

    def __init__(self, client: Client) -> None:
        super().__init__("Disk")
        self._client = client
        self._freeable: list[DiskEntry] = []
        self._text = Static(muted("Measuring…"))

    def body(self) -> ComposeResult:
        yield self._text

    def hints(self) -> Sequence[DialogHint]:
        return [*([("c", f"Clean {_total(self._freeable)}")] if self._freeable else []), ("escape", "Close")]

    def on_mount(self) -> None:
        self._measure()

    @work(exclusive=True)
    async def _measure(self) -> None:
        try:
            entries = await call(self._client.disk)
        except AgentViewError as error:
            self._text.update(problem(str(error)))
            return
        self._freeable = [entry for entry in entries if entry.freeable]
        self._text.update(_table(entries) or muted("No task takes any room."))
        self.refresh_hints()

    @work(exclusive=True, group="clean")
    async def action_clean(self) -> None:
        if not (doomed := self._freeable):
            return
        body = paragraphs(caution("This cannot be undone."), _table(doomed))
        if await self.ask(Confirm(f"Delete {_total(doomed)} for good?", body, verb="Delete")):
            with reported(self.app):
                freed = await call(self._client.clean, sorted({entry.task for entry in doomed}))
                tell(self.app, labels.freed(freed, doomed))
            self._measure()


def _table(entries: Sequence[DiskEntry]) -> Content:
    largest_first = sorted(entries, key=lambda entry: -entry.bytes)
    groups = {title: [entry for entry in largest_first if entry.kind == kind] for kind, title in _KINDS.items()}
    return paragraphs(
        *(
            lines(heading(title) + muted(f" · {_total(group)}"), *map(_row, group))
            for title, group in groups.items()
            if group
        )
    )


def _row(entry: DiskEntry) -> Content:
    title = Content(one_line(entry.title)).truncate(46, ellipsis=True, pad=True)
    return Content.assemble(f"{labels.size(entry.bytes):>8}  ", title, ("  can be freed" * entry.freeable, "$success"))


def _total(entries: Sequence[DiskEntry]) -> str:
    return labels.size(sum(entry.bytes for entry in entries))
