"""The tasks, grouped by what the user should do about them."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message

from agent_view import teams
from agent_view.tui.panes.tasks import rows
from agent_view.tui.panes.tasks.landing_queue import LandingQueue
from agent_view.tui.panes.tasks.painter import SPINS_PER_SECOND, RowPainter
from agent_view.tui.support.text import wrapped
from agent_view.tui.widgets.lines import GAP, Block, LineView, block, caption
from agent_view.views import folding, groups, standing
from agent_view.views.census import Census
from agent_view.views.phrases import BLANK, MUTED, styled
from sessions.task import Task

_FOLD = "(history)"  # the key of the heading that folds
_SECONDS_BETWEEN_AGES = 20
_IN_NEED = (groups.NEEDS_YOU, groups.READY, groups.TO_REVIEW)


class TaskListView(LineView):
    CURSOR_OUTLASTS_FOCUS = True
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open", "Open the task", show=False, id="open"),
        Binding("l,right", "inward", "Unfold the team, or open the task", show=False, id="inward"),
        Binding("h,left", "outward", "Fold the team", show=False, id="outward"),
        Binding("slash", "screen.filter", "Filter", tooltip="Filter as you type", id="filter", priority=True),
        Binding("space", "mark", "Mark", tooltip="Mark, to merge, stop or discard several", id="mark"),
    ]

    class Changed(Message):
        """The selection, the marks, or which rows are listed."""

    class Opened(Message):
        pass

    def __init__(self) -> None:
        super().__init__()
        self.census = Census()
        self.tasks = self.census.tasks
        self.marks: list[str] = []  # in the order marked
        self.filter = ""
        self.unfolded = False  # the history
        self._unfolded_teams: set[str] = set()  # by lead
        self._under: dict[str, list[Task]] = {}  # the parts in sight, by lead
        self.everywhere = False
        self.loaded = False
        self.stacked = False  # above the task, where lines are scarce
        self.longest_title = 0  # it only grows, so that the panes stay put as tasks are filtered, folded and closed
        self._stood: dict[groups.Group, groups.Rank] = {}  # the selected task, since the cursor came to it
        # A selected task that closes keeps its place until the cursor leaves it.
        self._last_open: tuple[str, groups.Group] | None = None
        self._queue = LandingQueue()
        self._attempts: dict[str | None, list[str]] = {}
        self._painter = RowPainter(self)
        self._plain_rows: dict[str, Block] = {}  # kept until the task changes, or all rows change their height
        self._plain_rows_are_one = False

    @property
    def selected(self) -> Task | None:
        return self.tasks.get(self.cursor or "")

    @property
    def landing_several(self) -> bool:
        return self._queue.several

    @property
    def selected_lead(self) -> Task | None:
        """Of the team that the cursor is in."""
        task = self.selected
        return task if task is None or task.team else teams.lead_of(task, self.tasks)

    @property
    def listed(self) -> list[Task]:
        """Those that the filter lets through, oldest first."""
        return sorted((self.tasks[key] for key in self.choices if key != _FOLD), key=lambda task: task.created_at)

    @property
    def marked(self) -> list[Task]:
        """Less those that the filter hides."""
        return [self.tasks[key] for key in self.marks if key in self._places]

    @property
    def targets(self) -> list[Task]:
        """The marked tasks, or else the selected one."""
        return self.marked or ([self.selected] if self.selected else [])

    @property
    def one_row(self) -> bool:
        """Whether a task takes one line."""
        return self.stacked and self.columns >= rows.ONE_LINE_FROM

    @property
    def spelled_out(self) -> list[Task]:
        """The tasks whose rows are in sight, with the whole of anything that they ask."""
        shown = ((self.tasks[key], self._blocks[self._places[key]]) for key in self._in_view() if key != _FOLD)
        return [
            task
            for task, row in shown
            if self.region and (not task.pending or any(task.pending.text in line.plain for line in row.draw()))
        ]

    def attempts_with(self, task: Task) -> list[Task]:
        """The open tasks in this one's group."""
        siblings = (self.tasks[task_id] for task_id in self._attempts.get(task.group, ()))
        return [sibling for sibling in siblings if not sibling.closed]

    def on_mount(self) -> None:
        self._spinner = self.set_interval(1 / SPINS_PER_SECOND, self.repaint, pause=True)
        self.set_interval(_SECONDS_BETWEEN_AGES, self.repaint)

    def update(self, changed: Iterable[Task], *, complete: bool = False) -> None:
        """Take in new versions of tasks. If they are `complete`, all other tasks go."""
        if complete:
            self.census, self._painter, self._plain_rows, self.loaded = Census(), RowPainter(self), {}, True
            self.tasks, self._attempts = self.census.tasks, {}
        news = {task.id: task for task in changed}
        attempts = len(self.census.attempts)
        self.census.update(news.values())
        for key in news:
            self._plain_rows.pop(key, None)
        if len(self.census.attempts) != attempts:
            self._attempts = standing.attempts(self.census.attempts)
        self.marks = [key for key in self.marks if key in self.tasks and not self.tasks[key].closed]
        self._queue.update(news.values(), self.tasks, self._last_open[0] if self._last_open else None)
        if self.selected and not self.selected.closed:
            self._last_open = self.selected.id, self._group(self.selected)
            self._stood[self._last_open[1]] = groups.rank(self.selected)
        moving = self.landing_several or self.census.in_motion
        (self._spinner.resume if moving else self._spinner.pause)()
        self.rebuild()

    def rebuild(self) -> None:
        watched, longest = self.cursor_in_view(), self.longest_title
        super().rebuild()
        if self.longest_title != longest:
            self._announce()
        if self.cursor not in self.choices:
            self.move_cursor(next(iter(self.choices), None))
        elif watched:
            self.reveal_cursor()

    def on_resize(self) -> None:
        self.call_next(self.reveal_cursor)

    def select(self, task: Task) -> None:
        self.cursor = task.id
        self.update([] if task.id in self.tasks else [task])
        self.cursor_moved()
        self.reveal_cursor()

    def next_in_need(self, decided: Callable[[Task], bool] = lambda _: False) -> Task | None:
        """The next task that needs the user or, failing that, the next that is ready to merge or review.

        It counts from where the selected task stood in that group, even if an answer has since moved it.
        """
        for group in _IN_NEED:
            if members := list(self._waiting_in(group, decided)):
                members.sort(key=lambda task: self._places[task.id])
                stood = self._stood.get(group)
                return next((task for task in members if stood and groups.rank(task) >= stood), members[0])
        return None

    @property
    def another_is_in_need(self) -> bool:
        return any(any(self._waiting_in(group, lambda _: False)) for group in _IN_NEED)

    def _waiting_in(self, group: groups.Group, decided: Callable[[Task], bool]) -> Iterator[Task]:
        for key, task in self.census.rows[group].items():
            listed = key in self._places and key != self.cursor and key not in self.census.uncounted
            if listed and self._group(task) is group and not decided(task):
                yield task

    def fold(self) -> None:
        self.unfolded = not self.unfolded
        if not self.unfolded and self.selected and self.selected.closed:
            self.move_cursor(_FOLD)
        self.rebuild()

    def is_unfolded(self, lead: Task) -> bool:
        return lead.id in (self._under if self.filter else self._unfolded_teams)

    def fold_team(self, lead: Task) -> None:
        """Or unfold it."""
        self._unfolded_teams ^= {lead.id}
        if not self.is_unfolded(lead):
            self.move_cursor(lead.id)
        self.rebuild()
        if parts := self._under.get(lead.id):  # as many as fit, with the cursor
            self.reveal(parts[-1].id)
            self.reveal_cursor()
        self._announce()

    def filter_by(self, text: str) -> None:
        self.filter = text
        self.rebuild()
        self._announce()

    def clear_marks(self, only: Collection[str] | None = None) -> None:
        self.marks = [key for key in self.marks if only is not None and key not in only]
        self.repaint()
        self._announce()

    def cursor_moved(self) -> None:
        left, task = self.tasks.get(self._last_open[0]) if self._last_open else None, self.selected
        self._last_open = (task.id, self._group(task)) if task and not task.closed else None
        self._stood = {self._group(task): groups.rank(task)} if task else {}
        if (left and left.closed) or self._under.keys() - self._unfolded_teams:
            super().rebuild()
        self._announce()

    def _announce(self) -> None:
        # A message rises no further than its sender, which would be the pane whose handler moved the cursor.
        self.post_message(self.Changed().set_sender(self))

    def clicked(self, times: int) -> None:
        if times == 2 or self.cursor == _FOLD:
            self.action_open()

    def action_open(self) -> None:
        if self.cursor == _FOLD:
            self.fold()
        elif self.selected:
            self.post_message(self.Opened())

    def action_inward(self) -> None:
        if (task := self.selected) and task.team and not (self.filter or self.is_unfolded(task)):
            self.fold_team(task)
        else:
            self.action_open()

    def action_outward(self) -> None:
        if lead := self.selected_lead:
            self._unfolded_teams.discard(lead.id)
            self.select(lead)

    def action_mark(self) -> None:
        if (task := self.selected) and not task.closed:
            (self.marks.remove if task.id in self.marks else self.marks.append)(task.id)
            self._announce()
            self.repaint()
        self.action_step(1)

    def blocks(self) -> list[Block]:
        blocks: list[Block] = []
        if self.one_row != self._plain_rows_are_one:
            self._plain_rows, self._plain_rows_are_one = {}, self.one_row
        self._under = folding.parts_in_sight(self.census.leads.values(), self.tasks, self.filter, self._shows_part)
        for group, (members, number) in self._grouped().items():
            if blocks and not self.one_row:
                blocks.append(GAP)
            heading = Content.assemble((group.heading, f"bold {group.tone}"), (f" {number or ''}", MUTED))
            if group is groups.MERGING:
                blocks += self._painter.batch(heading if number else None, members)
                continue
            if group is groups.HISTORY and not self.filter:
                blocks.append(block(_FOLD, [styled("▾ " if self.unfolded else "▸ ", MUTED) + heading]))
                within = self.selected_lead or self.selected
                members = [task for task in members if self.unfolded or task.unread or task is within]
            else:
                blocks.append(caption(heading))
            for task in members:
                if row := self._plain_rows.get(task.id):
                    blocks.append(row)
                else:
                    blocks += self._rows(task)
        if blocks or not self.loaded:
            return blocks
        nothing = styled("No task matches." if self.filter else "No tasks yet.", MUTED)
        return [caption(BLANK, *wrapped(nothing, self.columns))]

    def _rows(self, task: Task) -> list[Block]:
        tag = self._tag(task)
        self.longest_title = max(self.longest_title, rows.title_width(task, tag))
        row = self._painter.task(task, tag, unfolded=self.is_unfolded(task))
        if not (task.team or task.group):
            self._plain_rows[task.id] = row
        return [row, *self._painter.parts(self._under.get(task.id, []))]

    def _shows_part(self, part: Task) -> bool:
        return part.parent in self._unfolded_teams or part.id == self.cursor or part.id in self.marks

    def _group(self, task: Task) -> groups.Group:
        return groups.MERGING if self.landing_several and groups.is_merging(task) else groups.group(task)

    def _grouped(self) -> dict[groups.Group, tuple[list[Task], int]]:
        """Each group that shows, with its tasks and the number in its heading."""
        own = {group: dict(members) for group, members in self.census.rows.items()}
        moves = {key: self._group(task) for key, task in self.census.merging.items()}
        lingering, lingers = self._last_open or ("", groups.HISTORY)
        uncounted = set(self.census.uncounted)
        if lingering in self.tasks and self._group(self.tasks[lingering]) is not lingers:
            moves[lingering] = lingers
            uncounted.add(lingering)
        for key, group in moves.items():
            if task := own[groups.group(self.tasks[key])].pop(key, None):
                own[group][key] = task
        grouped = {}
        for group, rows_of_group in own.items():
            if members := folding.filtered(rows_of_group.values(), self.tasks, self.filter, self._under):
                number = len(members) - (sum(task.id in uncounted for task in members) if uncounted else 0)
                members = groups.in_order(group, members)
                grouped[group] = self._queue.in_order(members) if group is groups.MERGING else members, number
        return grouped

    def _tag(self, task: Task) -> str:
        return standing.tag(task, self._attempts, everywhere=self.everywhere)
