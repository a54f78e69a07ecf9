"""The middle pane: the selected task, one tab at a time. A tab is built when it is first shown."""

from collections.abc import Mapping
from typing import Literal, Protocol, cast

from textual.app import ComposeResult
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from agent_view import labels, teams
from agent_view.tui.main.bars import Bar
from agent_view.tui.panes.activity.pane import ActivityPane
from agent_view.tui.panes.goal import GoalPane
from agent_view.tui.support import keys
from agent_view.tui.support.session import Session
from agent_view.tui.support.text import badge, clickable, key_hint
from agent_view.tui.widgets.frames import Clear, Frame
from agent_view.views import groups
from agent_view.views.phrases import BLANK, MUTED, diff_figures, styled
from sessions.task import Task
from sessions.text import one_line

Tab = Literal["activity", "diff", "checks", "timeline", "goal", "app"]
_TABS: tuple[Tab, ...] = ("activity", "diff", "checks", "timeline", "goal", "app")


class _ShowsTask(Protocol):
    def show(self, task: Task | None) -> None: ...


class Detail(Frame):
    def __init__(self, session: Session) -> None:
        super().__init__(id="detail", classes="pane")
        self._session = session
        self.activity = ActivityPane(session.client, session.remapped)
        self.tab: Tab = "activity"
        self.has_goal_tab = False
        self._panes: dict[Tab, Widget] = {"activity": self.activity}
        self._tabs = Bar("tabs", keep_left=len(_TABS))
        self._body = Clear(self.activity, id="body")
        self._welcome = Static(id="welcome")
        self._shown: Task | None = None
        self._borrowed: tuple[str, ...] = ()
        self._tasks: Mapping[str, Task] = {}

    def compose(self) -> ComposeResult:
        yield from (self._tabs, self._body, self._welcome)

    def show(self, task: Task | None, tasks: Mapping[str, Task]) -> None:
        borrowed = teams.borrowed(task, tasks) if task else ()
        changed = task is not self._shown or borrowed != self._borrowed
        self._shown, self._borrowed, self._tasks = task, borrowed, tasks
        self.set_class(task is None, "empty")
        if changed:
            self._update()
        if task is None:
            self._welcome.update(self._greeting(), layout=False)

    async def open(self, tab: Tab) -> None:
        if tab not in self._panes:
            self._panes[tab] = self._build(tab)
            await self._body.mount(self._panes[tab])
        self.tab = tab
        for name, pane in self._panes.items():
            pane.display = name == tab
        self._update()

    def take_focus(self) -> None:
        inside = self._panes[self.tab].walk_children(Widget, with_self=True)
        self.screen.set_focus(next((widget for widget in inside if widget.can_focus and widget.display), None))

    def draw_tabs(self) -> None:
        task = self._shown
        optional = {"goal": self.has_goal_tab, "app": self.tab == "app" or bool(task and task.app)}
        tabs = [tab for tab in _TABS if optional.get(tab, True)]
        state = badge(labels.state(task), groups.tone(task)) if task else BLANK
        worker = styled(one_line(labels.worker(task), 30), MUTED) if task else BLANK
        self._tabs.show([clickable(self._tab_label(tab), f"screen.tab('{tab}')") for tab in tabs], [state, worker])

    def _update(self) -> None:
        task = self._shown
        self.activity.show(task, self._tasks)
        if isinstance(pane := self._panes[self.tab], GoalPane):
            pane.show(task, self._tasks)
        elif self.tab != "activity":
            cast(_ShowsTask, pane).show(task)
        self.draw_tabs()
        facts = (
            (
                f"{task.branch} → {task.target}" if task.target else task.branch,
                "auto-merge" * (task.auto_merge and not task.parent),
                labels.usage(task.spent),
            )
            if task
            else ()
        )
        title, subtitle = one_line(task.title) if task else "", one_line(" · ".join(filter(None, facts)))
        if task and (lead := teams.lead_of(task, self._tasks)):
            title = one_line(f"{one_line(lead.title, 30)} › {teams.name(task)}")
        self.set_titles(title, subtitle)

    def _tab_label(self, tab: Tab) -> Content:
        label = styled(tab.capitalize(), "bold underline $primary" if tab == self.tab else MUTED)
        task = self._shown
        if task and tab == "diff" and task.diff.files:
            return Content.assemble(label, " ", diff_figures(task.diff))
        if task and tab == "goal" and task.goal.items:
            return label + styled(f" {labels.progress(task)}", MUTED)
        return label

    def _build(self, tab: Tab) -> Widget:
        if tab == "diff":
            from agent_view.tui.panes.review.pane import DiffPane

            return DiffPane(self._session.client, self._session.remapped)
        if tab == "checks":
            from agent_view.tui.panes.review.checks import ChecksPane

            return ChecksPane(self._session.client)
        if tab == "timeline":
            from agent_view.tui.panes.review.timeline import TimelinePane

            return TimelinePane(self._session.client)
        if tab == "app":
            from agent_view.tui.panes.app import AppPane

            return AppPane(self._session.client)
        return GoalPane(self._session.client)

    def _greeting(self) -> Content:
        def hint(name: str, label: str) -> Content:
            return key_hint(f"{keys.key_or_palette(name, self._session.remapped):>2}", f" {label:<24}", "")

        lines = [
            styled("Hand a job to an agent", "bold"),
            styled("Each task gets its own worktree and branch,\nand goes on when you close this terminal.\n", MUTED),
            hint("new", "Start a task"),
            hint("everywhere", "See other repositories"),
            hint("command_palette", "Search all commands"),
            hint("help", "Show the keys"),
        ]
        if (here := self._session.repository) and not here.digest:
            lines.insert(2, hint("init", "Set up repository"))
        if problem := self._session.settings.problem:
            lines.append(styled(f"\n{one_line(problem, 400)}", "$warning"))
        return Content("\n").join(lines)
