"""The list's rows as blocks, each with its mark or its spinner."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

from rich.cells import cell_len
from textual.content import Content

from agent_view import labels, teams
from agent_view.tui.panes.tasks import rows
from agent_view.tui.support.text import KEY, led
from agent_view.tui.widgets.lines import Block
from agent_view.views import groups, standing
from agent_view.views.phrases import BLANK, MUTED, styled
from sessions.task import Task

SPINS_PER_SECOND = 3
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"


class _Listing(Protocol):
    tasks: dict[str, Task]
    marks: list[str]
    columns: int
    longest_title: int

    @property
    def one_row(self) -> bool: ...


class RowPainter:
    def __init__(self, listing: _Listing) -> None:
        self._list = listing
        self._drawn: dict[str, tuple[object, list[Content]]] = {}

    def task(self, task: Task, tag: str, *, unfolded: bool) -> Block:
        draw = partial(self._draw, task, tag, unfolded)
        return Block(task.id, 1 if self._list.one_row else rows.height(task), draw, unread=task.unread)

    def parts(self, parts: Sequence[Task]) -> list[Block]:
        names = max((cell_len(teams.name(part)) for part in parts), default=0)
        return [Block(part.id, 1, partial(self._draw_part, part, names, part is parts[-1])) for part in parts]

    def batch(self, heading: Content | None, members: Sequence[Task]) -> list[Block]:
        """Only the heading spins. With none, the batch is over, and its selected task lingers."""
        over = styled(members[0].state.upper(), f"bold {groups.tone(members[0])}")
        top = Block("", 1, lambda: [heading + " " + _spin() if heading else over], selectable=False)
        return [top, *(Block(task.id, 1, partial(self._draw_in_batch, task)) for task in members)]

    def _draw(self, task: Task, tag: str, unfolded: bool) -> list[Content]:
        titles = self._list.longest_title if self._list.one_row else 0
        row = partial(rows.row, task, self._list.tasks, self._list.columns - 2, tag, unfolded=unfolded, titles=titles)
        first, *rest = self._kept(task, (tag, unfolded, titles), lambda: led(row(), BLANK, Content("  ")))
        return [self._glyph(task) + first, *rest]

    def _draw_part(self, task: Task, names: int, last: bool) -> list[Content]:
        (line,) = self._kept(
            task, names, lambda: [rows.part_row(task, self._list.tasks, self._list.columns - 6, names)]
        )
        return [Content.assemble(("  └ " if last else "  ├ ", MUTED), self._glyph(task), line)]

    def _draw_in_batch(self, task: Task) -> list[Content]:
        line = rows.batch_row(task, self._list.tasks, self._list.columns)
        return [self._glyph(task) + line[2:] if task.id in self._list.marks else line]

    def _kept(self, task: Task, manner: object, draw: Callable[[], list[Content]]) -> list[Content]:
        """A row is drawn again only when something that it tells of has changed."""
        moment = (standing.age(task), standing.countdown(task), teams.borrowed(task, self._list.tasks))
        look = (task, manner, self._list.columns, moment, standing.worst_conflict(task, self._list.tasks))
        if task.id not in self._drawn or self._drawn[task.id][0] != look:
            self._drawn[task.id] = (look, draw())
        return self._drawn[task.id][1]

    def _glyph(self, task: Task) -> Content:
        """Two columns. A marked task has its place in the order marked."""
        if task.id in self._list.marks:
            place = str(self._list.marks.index(task.id) + 1)
            return styled(place, f"reverse {KEY}") + " " * (2 - len(place))
        return (_spin() if groups.in_motion(task) else styled(labels.glyph(task), f"bold {groups.tone(task)}")) + " "


def _spin() -> Content:
    return styled(_SPINNER[int(time.monotonic() * SPINS_PER_SECOND) % len(_SPINNER)], "$primary")
