"""The Timeline tab: a task's checkpoints, and going back to one."""

import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message
from textual.widgets import Static

from agent_view import labels
from agent_view.blocking import call
from agent_view.tui.panes.review.base import LineList, TaskPane
from agent_view.tui.support import keys
from agent_view.tui.support.text import spread
from agent_view.tui.support.toasts import reported, tell
from agent_view.tui.widgets.dialog import Confirm
from agent_view.views.phrases import diff_figures
from agent_view.views.wording import caution, heading, lines, muted, paragraphs
from sessions.client import Client
from sessions.events import Checkpoint
from sessions.task import Task
from sessions.text import count, one_line


class TimelinePane(TaskPane):
    DEFAULT_CSS = """
    TimelinePane {
        LineList { height: auto; max-height: 60%; }
        #then { margin-top: 1; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }
        &.-empty #then { margin: 0; text-wrap: wrap; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "rewind", "Rewind to here", id="rewind"),
        Binding("f", "fork", "Fork from here", id="fork"),
        Binding("j,down", "move(1)", "Earlier checkpoint", show=False, id="down"),
        Binding("k,up", "move(-1)", "Later checkpoint", show=False, id="up"),
        Binding("pagedown,ctrl+d", "move(10)", "Ten earlier", show=False, id="page_down"),
        Binding("pageup,ctrl+u", "move(-10)", "Ten later", show=False, id="page_up"),
    ]

    @dataclass
    class Rewound(Message):
        task_id: str
        undo: int  # rewinding to this checkpoint takes the rewind back

    @dataclass
    class Forked(Message):
        task_id: str  # of the new task

    def __init__(self, client: Client, *, id: str | None = None) -> None:
        super().__init__(client, id=id)
        self._checkpoints: list[Checkpoint] = []  # the latest first
        self._present: Checkpoint | None = None
        self._list = LineList(self._draw_checkpoint)
        self._then = Static(id="then")

    def compose(self) -> ComposeResult:
        yield self._list
        yield self._then

    def relevant(self, task: Task) -> Hashable:
        return task.tree, task.state

    def clear(self, note: Content) -> None:
        self._display(None, [])
        self._then.update(note)

    async def load(self, task: Task) -> Callable[[], None]:
        return partial(self._display, task.tree, (await call(self.client.checkpoints, task.id))[::-1])

    def _display(self, tree: str | None, checkpoints: list[Checkpoint]) -> None:
        cursor = self._list.cursor and self._list.cursor + len(checkpoints) - len(self._checkpoints)
        self._checkpoints = checkpoints
        self._present = next((checkpoint for checkpoint in checkpoints if checkpoint.tree == tree), None)
        self._list.fill(len(checkpoints), cursor)
        self.set_class(not checkpoints, "-empty")
        self._show_chosen()

    def _draw_checkpoint(self, index: int, width: int) -> Content:
        checkpoint = self._checkpoints[index]
        present = checkpoint is self._present
        left = Content.assemble(
            ("● ", "$primary") if present else ("○ ", "$text-muted"),
            muted(f"{checkpoint.number:>{len(str(self._checkpoints[0].number))}}  "),
            one_line(checkpoint.label),
            ("  now" * present, "$primary"),
        )
        clock = time.strftime("  %H:%M", time.localtime(checkpoint.at))
        return spread(left, diff_figures(checkpoint.diff) + muted(clock), width)

    def _show_chosen(self) -> None:
        nothing = muted("No checkpoint yet. One is taken whenever the task's files change.")
        self._then.update(_describe(self._checkpoints[self._list.cursor]) if self._checkpoints else nothing)

    def on_line_list_clicked(self) -> None:
        self._show_chosen()

    def action_move(self, step: int) -> None:
        self._list.move_to(self._list.cursor + step)
        self._show_chosen()

    @work(group="rewind")
    async def action_rewind(self) -> None:
        if not (task := self.subject) or not self._checkpoints:
            return
        if why := keys.why_not("rewind", task):
            tell(self.app, why, "warning")
            return
        checkpoint = self._checkpoints[self._list.cursor]
        body = paragraphs(
            Content("The files, the Goal and the conversation return to this point."),
            _describe(checkpoint),
            caution("The task is at work, and will be stopped.") if task.active else Content(),
            caution("The task is being merged. That will be called off.") if task.merging else Content(),
            muted("How things stand now is saved first, so undo takes this back."),
        )
        if await self.app.push_screen_wait(Confirm(f"Rewind “{one_line(task.title, 50)}”?", body, verb="Rewind")):
            with reported(self.app):
                undo = await call(self.client.rewind, task.id, checkpoint.number)
                self.post_message(self.Rewound(task.id, undo.number))
                self.reload()

    @work(group="fork")
    async def action_fork(self) -> None:
        if self.subject and self._checkpoints:
            with reported(self.app):
                fork = await call(self.client.fork, self.subject.id, self._checkpoints[self._list.cursor].number)
                self.post_message(self.Forked(fork.id))


def _describe(checkpoint: Checkpoint) -> Content:
    items = (
        Content.styled(f"{labels.ITEM_GLYPHS[item.status]} ", "$success" if item.status == "done" else "$text-muted")
        + one_line(item.text)
        for item in checkpoint.goal.items[:12]
    )
    changed = muted(f" · {count(checkpoint.diff.files, 'file')} changed")
    return lines(heading(f"Checkpoint {checkpoint.number}: {checkpoint.label}") + changed, *items)
