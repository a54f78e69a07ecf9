"""A large dialog whose lines are tasks. It answers with the one that is chosen."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content

from agent_view import labels
from agent_view.tui.support.text import spread
from agent_view.tui.widgets.dialog import Dialog
from agent_view.tui.widgets.lines import Block, LineView
from agent_view.views import groups
from agent_view.views.phrases import MUTED, styled
from sessions.task import Task


class TaskLines(LineView):
    CURSOR_OUTLASTS_FOCUS = True
    DEFAULT_CSS = "TaskLines { background: $surface; scrollbar-background: $surface; }"

    def __init__(self, lay_out: Callable[[int], list[Block]], chosen: Callable[[], None]) -> None:
        super().__init__()
        self._lay_out, self._chosen = lay_out, chosen

    def blocks(self) -> list[Block]:
        return self._lay_out(self.columns)

    def clicked(self, times: int) -> None:
        if times == 2:
            self._chosen()


class TaskLinesDialog(Dialog[Task | None]):
    """Subclasses give `lay_out`, and call `show` when they have other tasks."""

    DEFAULT_CSS = """
    TaskLinesDialog #frame { width: 110; height: 90%; min-height: 24; padding: 0; scrollbar-gutter: auto; }
    TaskLinesDialog #hints { padding: 1 0 0 1; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "choose", "Go to the task", priority=True)]

    def __init__(self, title: str) -> None:
        super().__init__(title)
        self.lines = TaskLines(self.lay_out, self.action_choose)
        self._tasks: dict[str, Task] = {}

    def lay_out(self, width: int) -> list[Block]:
        raise NotImplementedError

    def show(self, tasks: Sequence[Task]) -> None:
        self._tasks = {task.id: task for task in tasks}
        self.lines.rebuild()
        self.lines.jump(0)
        self.lines.move_cursor(next(iter(self._tasks), None), reveal=False)

    def action_choose(self) -> None:
        if task := self._tasks.get(self.lines.cursor or ""):
            self.answer(task)


def task_block(task: Task, title: Content, facts: Content, below: Sequence[Content], width: int) -> Block:
    tone = groups.tone(task)
    word = styled(labels.state(task), MUTED if task.closed or labels.state(task) == "claimed" else tone)

    @cache
    def draw() -> list[Content]:
        left = Content.assemble((labels.glyph(task), f"bold {tone}"), " ", title)
        right = Content.assemble(word, "  ", facts)
        return [spread(left, right, width), *(line.pad_left(2).truncate(width, ellipsis=True) for line in below)]

    return Block(task.id, 1 + len(below), draw, unread=task.unread)
