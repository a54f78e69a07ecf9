"""The main screen: joins the supervisor's feed to the panes, and the keys to the commands."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from textual import events, on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.screen import Screen
from textual.signal import Signal

from agent_view.feed import feed
from agent_view.tui.main import bars
from agent_view.tui.main.actions import DECIDE_AT_ONCE, TAKE_SEVERAL, Actions
from agent_view.tui.main.detail import Tab
from agent_view.tui.main.digits import card_of
from agent_view.tui.main.footer import Footer
from agent_view.tui.main.layout import Panes
from agent_view.tui.main.reading import Gaze
from agent_view.tui.panes.activity.cards import keyed_choices
from agent_view.tui.panes.activity.view import TranscriptView
from agent_view.tui.panes.tasks.list import TaskListView
from agent_view.tui.support import keys
from agent_view.tui.support.session import Session
from agent_view.tui.support.toasts import news, reported, ring, tell
from agent_view.tui.support.undo import Undoable
from agent_view.tui.widgets.canvas import Kept
from agent_view.views import resting, totals
from agent_view.views.phrases import styled
from agent_view.views.wording import quoted
from sessions.errors import AgentViewError, DisconnectedError, LinkDownError
from sessions.events import TaskChanged, TaskList, Update
from sessions.task import Task
from sessions.text import one_line

if TYPE_CHECKING:
    from agent_view.tui.composer.reply import ReplyEditor
    from agent_view.tui.panes.review.timeline import TimelinePane

_SECONDS_FOR_FIRST_ANSWER = 0.1


class MainScreen(Screen[None], Kept):
    DEFAULT_CLASSES = "roomy"  # as it nearly always is; a change of class restyles every widget
    AUTO_FOCUS = "TaskListView"
    VERTICAL_BREAKPOINTS = [(0, "tiny"), (9, "roomy")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings()

    class Reconnected(Message):
        """News arrives again, from the supervisor or the host."""

    def __init__(self, session: Session, banner: str | None) -> None:
        super().__init__()
        self._session, self._banner = session, banner
        self.panes = Panes(session)
        self.list = self.panes.list
        self._actions = Actions(self.app, session, self.list)
        self._header = bars.Bar("header", between=("  ", " · "), keep_left=2)
        self._landing = bars.Bar("landing", between=(" · ", "  "), keep_left=3, keep_right=1)
        self._footer = Footer(session, self.panes)
        self.gaze = Gaze(session.client, self._in_sight)
        self._reply: ReplyEditor | None = None
        self.trouble: str | None = None  # why no news arrives
        self.link_is_down = False
        self._decided: set[str] = set()  # cards, which stay until the supervisor's news arrives
        self.answered = asyncio.Event()  # the supervisor has, or cannot be reached
        self.tasks_changed = Signal[None](self, "tasks_changed")

    def compose(self) -> ComposeResult:
        yield self._header
        if self._banner:
            yield (banner := bars.Bar("banner"))
            banner.show([styled(one_line(self._banner))])
        yield from (self._landing, self.panes, self._footer)

    async def on_mount(self) -> None:
        self.watch_tasks()
        # A supervisor that is running answers sooner than an empty frame could be drawn.
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.answered.wait(), _SECONDS_FOR_FIRST_ANSWER)

    # What the supervisor says

    @work(exclusive=True, group="watch")
    async def watch_tasks(self) -> None:
        await feed(partial(self._session.watch, everywhere=self.list.everywhere), self._take, self._lost)

    def _take(self, updates: Sequence[Update]) -> None:
        if self.trouble:
            self.post_message(self.Reconnected())
        self.trouble, self.link_is_down = None, False
        known = dict(self.list.tasks)
        changed: dict[str, Task] = {}
        for update in updates:
            if isinstance(update, TaskList):
                changed = {task.id: task for task in update.tasks}
            elif isinstance(update, TaskChanged):
                changed[update.task.id] = update.task
        self.list.update(changed.values(), complete=isinstance(updates[0], TaskList))
        if items := [item for task in changed.values() if (item := news(known.get(task.id), task, self.list.tasks))]:
            ring(self.app, ", ".join(items))
        self.redraw()
        self.answered.set()
        self.tasks_changed.publish(None)

    def _lost(self, error: AgentViewError) -> None:
        trouble = "reconnecting…" if isinstance(error, DisconnectedError) else str(error)
        if isinstance(error, LinkDownError):
            trouble = "link down, reconnecting…"
            if not self.link_is_down:
                tell(self.app, f"{error} Tasks there go on.", "warning")
            self.link_is_down = True
        elif trouble != self.trouble and not isinstance(error, DisconnectedError):
            tell(self.app, trouble, "error")
        self.trouble = trouble
        self.redraw()
        self.answered.set()

    def redraw(self) -> None:
        census = self.list.census
        place = bars.place(self._session.repository, self._session.host, everywhere=self.list.everywhere)
        held = bars.held(self._session.held, keys.key_or_palette("host", self._session.remapped))
        trouble = styled(one_line(self.trouble), "bold $warning") if self.trouble else held
        offer = bars.offer_to_init(self._session.repository, keys.key_or_palette("init", self._session.remapped))
        unread = bars.unread(len(census.unread), keys.key_or_palette("report", self._session.remapped))
        self._header.show([place, trouble, offer, unread], totals.totals(census, self._session.today))
        self._landing.display = self.list.landing_several
        call_off = bars.Hint(keys.key_or_palette("call_off", self._session.remapped), "Call off", "screen.call_off")
        self._landing.show(totals.landing(census.merging.values()), [call_off.drawn()])
        self._show_selected()

    @on(TaskListView.Changed)
    def _show_selected(self) -> None:
        if self._reply and self._reply.addressee.id != self.list.cursor:
            self._close_reply()
        if self.list.loaded:
            self.panes.show_selected()
        self._footer.update()
        self.gaze.follow()

    def _in_sight(self) -> Task | None:
        return self.list.selected if self.is_active and self.app.app_focus and self.panes.detail.display else None

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        event.refresh_styles &= self.stack_updates > 0  # at first they are fresh
        self.gaze.follow()

    def on_unmount(self) -> None:
        self.gaze.close()

    def on_descendant_focus(self) -> None:
        self.follow_bindings()
        self.gaze.follow()

    def follow_bindings(self) -> None:
        self._footer.follow_focus(self)

    def remappable(self) -> set[str | None]:
        """The names that `[dashboard.keys]` may use."""
        from agent_view.tui.panes.app import AppPane
        from agent_view.tui.panes.review import checks, pane, timeline

        kinds = {kind for node in self.walk_children(with_self=True) for kind in type(node).__mro__}
        kinds |= {pane.DiffPane, checks.ChecksPane, timeline.TimelinePane, AppPane}  # which are built when first shown
        bindings = (binding for kind in kinds for binding in vars(kind).get("BINDINGS", ()))
        return {binding.id for binding in bindings if isinstance(binding, Binding)}

    # Commands that act on tasks

    async def action_act(self, name: str) -> None:
        tasks = self.list.targets if name in TAKE_SEVERAL else list(filter(None, [self.list.selected]))
        obstacles = [keys.obstacle_to(name, task, self._session.remapped) for task in tasks]
        able = [task for task, obstacle in zip(tasks, obstacles, strict=True) if not obstacle]
        if not able:
            tell(self.app, next(filter(None, obstacles), "Select a task first."), "warning")
            return
        if len(able) < len(tasks):
            tell(self.app, f"Left out {len(tasks) - len(able)} of the marked tasks. {next(filter(None, obstacles))}")
        await self._perform(name, *able)

    async def action_choose(self, number: str) -> None:
        task = self.list.selected
        choices = [it for it in keyed_choices(task, self._session.remapped) if it.key == number] if task else []
        if not (task and choices):
            tell(self.app, f"There is no choice {number} here.", "warning")
        elif not self.panes.card_in_sight:
            await self.panes.show_card()
        elif self.panes.digits.admit(task, choices[0], self.list.spelled_out):
            await self._choose(task, choices[0])
        else:
            tell(self.app, f"{number} came too soon for {quoted(task)}. Read its card, then choose.", "warning")

    @on(TranscriptView.Chosen)
    async def _chosen(self, event: TranscriptView.Chosen) -> None:
        await self._choose(event.task, event.choice)

    async def _choose(self, task: Task, choice: resting.Choice) -> None:
        if choice.command in DECIDE_AT_ONCE:
            self._decided.add(card_of(task))
            self._run(partial(self._decide, task, choice))
        else:
            await self._perform(choice.command, task, *choice.arguments)

    async def _decide(self, task: Task, choice: resting.Choice) -> None:
        try:
            await getattr(self._actions, choice.command)(task, *choice.arguments)
        except AgentViewError:
            self._decided.discard(card_of(task))
            raise

    async def action_merge_ready(self) -> None:
        if self.list.marked:
            await self.action_act("merge")
        else:
            self._run(self._actions.merge_ready)

    def action_mark_read(self) -> None:
        self._run(self._actions.mark_read)

    def action_call_off(self) -> None:
        self._run(self._actions.call_off)

    def action_sync(self) -> None:
        self._run(self._actions.sync)

    def action_import_tasks(self) -> None:
        self._run(self._actions.import_tasks)

    def action_undo(self) -> None:
        self._run(self._actions.undo)

    async def _perform(self, name: str, task: Task, *more: object) -> None:
        if name == "reply":
            await self._open_reply(task)
        elif name in ("diff", "goal"):
            await self.panes.open("diff" if name == "diff" else "goal")
        else:
            self._run(partial(getattr(self._actions, name), task, *more))
            if name == "try_app":
                await self.panes.open("app")

    @work
    async def _run(self, action: Callable[[], Awaitable[None]]) -> None:
        with reported(self.app):
            await action()
        self._footer.update()

    async def _open_reply(self, task: Task) -> None:
        from agent_view.tui.composer.reply import ReplyEditor

        self._close_reply()
        self._reply = ReplyEditor(self._session, task, back_to=self.focused or self.list)
        await self.panes.detail.mount(self._reply)
        if self._reply:  # the selection may have moved meanwhile
            self._reply.editor.take_focus()

    def _close_reply(self) -> None:
        if self._reply and self._reply.is_attached:
            self._reply.close()
        self._reply = None

    @on(Undoable)
    def _remember(self, event: Undoable) -> None:
        with self._session.undo.recording() as steps:
            steps.append(event.step)
        self._actions.announce(event.done)
        self._footer.update()

    def on_timeline_pane_rewound(self, event: "TimelinePane.Rewound") -> None:
        back = partial(self._session.client.rewind, event.task_id, event.undo)
        self._remember(Undoable("Rewound.", "The rewind is undone.", back))

    def on_timeline_pane_forked(self, event: "TimelinePane.Forked") -> None:
        self._run(partial(self._actions.go_to, event.task_id))

    # Commands that change the view

    async def action_tab(self, tab: Tab) -> None:
        if self.list.selected:
            await self.panes.open(tab)
        else:
            tell(self.app, "Select a task first.", "warning")

    @on(TaskListView.Opened)
    async def _opened(self) -> None:
        await self.action_tab(self.panes.detail.tab)

    async def action_zoom(self) -> None:
        if self.list.selected:
            await self.panes.zoom()

    async def action_back(self) -> None:
        if self._reply and self._reply.has_focus_within:
            self._close_reply()
        else:
            await self.panes.back()

    async def action_filter(self) -> None:
        await self.panes.filter()

    async def action_next(self) -> None:
        if task := self.list.next_in_need(lambda task: card_of(task) in self._decided):
            self.list.select(task)
            if task.state != "done":
                await self.panes.open("activity", focus=False)
        else:
            tell(self.app, "No other task needs you.")

    def action_history(self) -> None:
        self.list.fold()

    def action_team(self) -> None:
        if (lead := self.list.selected_lead) is None:
            tell(self.app, "Select a lead that has parts first.", "warning")
        elif self.list.filter:
            tell(self.app, "The filter chooses which parts show. Clear it first.", "warning")
        else:
            self.list.fold_team(lead)

    def action_everywhere(self) -> None:
        self.list.everywhere = not self.list.everywhere
        self.watch_tasks()

    async def action_report(self) -> None:
        from agent_view.tui.dialogs.report import ReportDialog

        await self.app.push_screen(ReportDialog(self._session.client, everywhere=self.list.everywhere), self._go_to)

    async def action_find(self) -> None:
        from agent_view.tui.dialogs.find import FindDialog

        await self.app.push_screen(FindDialog(self._session.client, everywhere=self.list.everywhere), self._go_to)

    def _go_to(self, task: Task | None) -> None:
        if task:
            if self.list.filter:
                self.panes.close_filter()
            self.list.select(task)

    def action_help(self) -> None:
        from agent_view.tui.main.help import HelpScreen

        self.app.push_screen(HelpScreen(self, self._session.remapped))
