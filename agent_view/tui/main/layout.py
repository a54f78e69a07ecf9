"""The three panes, and which of them there is room for."""

from textual import on
from textual.app import ComposeResult

from agent_view import labels
from agent_view.tui.main import widths
from agent_view.tui.main.detail import Detail, Tab
from agent_view.tui.main.digits import Digits
from agent_view.tui.panes.goal import GoalPane
from agent_view.tui.panes.tasks.list import TaskListView
from agent_view.tui.support.session import Session
from agent_view.tui.widgets.frames import Clear, Frame
from agent_view.tui.widgets.search import SearchBar

_SIDE_BY_SIDE_FROM = 100  # columns
_STACKED_FROM = 16  # lines


class Panes(Clear):
    """Wide: list, detail and Goal. Less wide: the Goal is a tab. Narrow: the list is above, until a tab is entered."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.list = TaskListView()
        self.detail = Detail(session)
        self.digits = Digits()
        self._tasks = Frame(self.list, id="tasks", classes="pane")
        self._goal = GoalPane(session.client, id="goal").add_class("pane")
        self._filter: SearchBar | None = None
        self._zoomed = False
        self._inside = False  # the focus is in the detail or the Goal

    def compose(self) -> ComposeResult:
        yield from (self._tasks, self.detail, self._goal)

    def on_mount(self) -> None:
        self._tasks.set_titles("Tasks")
        self.arrange_panes()

    def on_resize(self) -> None:
        self.arrange_panes()

    def on_descendant_focus(self) -> None:
        self._inside = not self._tasks.has_focus_within
        self.arrange_panes()

    @property
    def card_in_sight(self) -> bool:
        return self._shows_activity and self.detail.activity.view.choices_in_view

    @property
    def _shows_activity(self) -> bool:
        return self.detail.display and self.detail.tab == "activity"

    @property
    def _has_room_for_goal(self) -> bool:
        return bool(widths.shared(self.app.size.width, self.list.longest_title).goal) and not self._zoomed

    async def show_card(self) -> None:
        await self.open("activity")
        self.detail.activity.view.action_last()
        self.digits.see(self.list.selected, afresh=True)

    def show_selected(self) -> None:
        task = self.list.selected
        self.detail.show(task, self.list.tasks)
        self._goal.show(task, self.list.tasks)
        self._goal.set_titles(f"Goal {labels.progress(task)}".strip() if task else "Goal")
        if task is None and self._inside:
            self.focus_list()
        self.arrange_panes()

    def arrange_panes(self) -> None:
        width, height = self.app.size
        stacked = width < _SIDE_BY_SIDE_FROM
        room = widths.shared(width, 0 if self.detail.tab == "diff" else self.list.longest_title)
        self.set_class(stacked, "stacked")
        self.list.stacked = stacked
        self._tasks.styles.width = None if stacked else room.tasks
        self._goal.styles.width = room.goal
        self._tasks.display = not (self._inside and (stacked or self._zoomed))
        self.detail.display = self._inside or not (stacked and height < _STACKED_FROM)
        self.set_class(not self.detail.display, "list-only")
        reading_goal = self._goal.has_focus_within
        self._goal.display = (
            self._has_room_for_goal and self.detail.tab not in ("diff", "goal") and bool(self.list.tasks)
        )
        if reading_goal and not self._has_room_for_goal and not self._zoomed:
            self.call_next(self.open, "goal")
        self.detail.has_goal_tab = not self._goal.display
        self.detail.draw_tabs()
        self.digits.see(self.detail.activity.view.shown if self._shows_activity else None)

    async def open(self, tab: Tab, *, focus: bool = True) -> None:
        if tab == "goal" and self._has_room_for_goal:
            await self.open("activity" if self.detail.tab in ("diff", "goal") else self.detail.tab, focus=False)
            self.screen.set_focus(self._goal.view)
            return
        await self.detail.open(tab)
        self._inside |= focus
        self.arrange_panes()
        if self._inside:
            self.detail.take_focus()

    def focus_list(self) -> None:
        self._inside = self._zoomed = False
        self.arrange_panes()
        self.screen.set_focus(self.list)

    async def zoom(self) -> None:
        self._zoomed = not self._zoomed
        await self.open("goal" if self._goal.has_focus_within else self.detail.tab)

    async def back(self) -> None:
        """One step at a time: to the list, then the marks, the filter, and the first tab."""
        if self._inside:
            self.focus_list()
        elif self.list.marks:
            self.list.clear_marks()
        elif self._filter:
            self.close_filter()
        else:
            await self.open("activity", focus=False)

    async def filter(self) -> None:
        if self._filter is None:
            self._filter = SearchBar("Title, branch or state")
            await self._tasks.mount(self._filter)
        if self._filter:  # an earlier key may have closed it meanwhile
            self._filter.take_focus()

    @on(SearchBar.Changed)
    def _filter_changed(self, event: SearchBar.Changed) -> None:
        self.list.filter_by(event.text.strip())

    @on(SearchBar.Stepped)
    def _step_through_matches(self, event: SearchBar.Stepped) -> None:
        if event.direction:
            self.list.action_step(event.direction)
        elif self.list.filter:
            self.focus_list()
        else:
            self.close_filter()

    @on(SearchBar.Closed)
    def close_filter(self) -> None:
        if self._filter:
            self.focus_list()
            self._filter.remove()
            self._filter = None
            self.list.filter_by("")
            self.list.reveal_cursor()
