"""What the review panes share: following the selected task, and a list that draws only what is in view."""

from collections.abc import Callable, Hashable

from textual import events
from textual.content import Content
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.style import Style
from textual.widget import Widget

from agent_view.views.wording import muted, problem
from sessions.client import Client
from sessions.errors import AgentViewError
from sessions.task import Task


class TaskPane(Widget, can_focus=True):
    """Loads one thing at a time, and again only when `relevant` changes. An answer that came too late is dropped."""

    DEFAULT_CSS = "TaskPane { height: 1fr; }"

    def __init__(self, client: Client, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.client = client
        self.subject: Task | None = None
        self._wanted: Hashable = None
        self._stale = self._busy = False

    def relevant(self, task: Task) -> Hashable:
        raise NotImplementedError

    async def load(self, task: Task) -> Callable[[], None]:
        """Fetch what there is to show, and return the function that shows it."""
        raise NotImplementedError

    def clear(self, note: Content) -> None:
        """Show nothing but the note."""
        raise NotImplementedError

    def show(self, task: Task | None) -> None:
        if task is None or self.subject is None or task.id != self.subject.id:
            self._wanted = None
            self.clear(Content() if task else muted("No task is selected. Press n to start one."))
        self.subject = task
        if task and self.relevant(task) != self._wanted:
            self._wanted = self.relevant(task)
            self.reload()

    def reload(self) -> None:
        self._stale = True
        if not self._busy:
            self._busy = True
            self.run_worker(self._catch_up)  # type: ignore[arg-type]

    async def _catch_up(self) -> None:
        while self._stale and (task := self.subject):
            self._stale = False
            try:
                display = await self.load(task)
            except AgentViewError as error:
                if not self._stale:
                    self._wanted = None  # so that the next `show` tries again
                    self.clear(problem(str(error)))
            else:
                if self.subject and self.subject.id == task.id:
                    display()
        self._busy = False


def to_strip(line: Content, base: Style, width: int) -> Strip:
    return Strip(line.render_segments(base)).adjust_cell_length(width, base.rich_style)


class LineList(ScrollView, can_focus=False):
    """Rows of one line each, with a cursor. `draw` makes a row from its index and the width."""

    DEFAULT_CSS = "LineList { overflow-x: hidden; scrollbar-size: 1 1; }"
    ALLOW_SELECT = False

    class Clicked(Message):
        pass

    def __init__(self, draw: Callable[[int, int], Content]) -> None:
        super().__init__()
        self._draw = draw
        self.cursor = 0

    def fill(self, rows: int, cursor: int = 0) -> None:
        self.virtual_size = Size(0, rows)
        self.move_to(cursor)

    def move_to(self, index: int) -> None:
        self.cursor = max(min(index, self.virtual_size.height - 1), 0)
        self.scroll_to_region(Region(0, self.cursor, 1, 1), animate=False, immediate=True)
        self.refresh()

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) and offset.y + self.scroll_offset.y < self.virtual_size.height:
            self.move_to(offset.y + self.scroll_offset.y)
            self.post_message(self.Clicked())

    def render_line(self, y: int) -> Strip:
        index, width = y + self.scroll_offset.y, self.scrollable_content_region.width
        if index >= self.virtual_size.height:
            return Strip.blank(width, self.visual_style.rich_style)
        chosen = index == self.cursor
        row = Content.assemble(("▎" if chosen else " ", "$primary"), self._draw(index, width - 2))
        return to_strip(row, self.visual_style + (Style.parse("on $primary 14%") if chosen else None), width)
