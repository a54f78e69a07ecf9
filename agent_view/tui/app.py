"""The dashboard: its settings, themes and palette, and the commands that concern no single task."""

import asyncio
import contextlib
from concurrent.futures import Future
from functools import partial

from rich.console import RenderableType
from textual import events, work
from textual.app import App

from agent_view.blocking import call
from agent_view.tui.main.screen import MainScreen
from agent_view.tui.main.typeahead import Typeahead, Typed
from agent_view.tui.support import keys
from agent_view.tui.support.serving import PageServing
from agent_view.tui.support.session import Session
from agent_view.tui.support.toasts import reported, tell
from agent_view.views.theme import DARK, LIGHT, THEMES
from sessions.client import AgentViewError, Client, Subscription
from sessions.text import printable

_SIGNS_OF_LIFE = (events.Key, events.MouseDown, events.MouseScrollDown, events.MouseScrollUp, events.AppFocus)
_DAILY_COST_SECONDS = _HOST_SECONDS = 2


class Dashboard(App[str]):
    """`show()` returns "demo" if the user asked for the demo."""

    TITLE = "Agent View"
    CSS_PATH = "dashboard.tcss"
    ENABLE_COMMAND_PALETTE = False  # Textual's own

    def __init__(
        self, client: Client, *, banner: str | None = None, watching: Future[Subscription] | None = None
    ) -> None:
        super().__init__()
        self.session = Session(client, watching)
        self.typeahead = Typeahead(self, self._route)
        self._banner = banner
        self.page = PageServing(client, banner)
        self._crashed = False
        self.animation_level = "none"
        for theme in THEMES:
            self.register_theme(theme)
        self.theme = self._saved_theme = DARK.name

    def show(self) -> str | None:
        """Like `run`, which prints a crash and then returns as if all were well."""
        outcome = self.run()
        if self._crashed or self.return_code:
            raise AgentViewError("The dashboard crashed. Start it again, and please report the error above.")
        return outcome

    def refresh_css(self, animate: bool = True) -> None:
        if self.screen_stack:
            super().refresh_css(animate)
        else:  # the first theme, for which Textual would parse the styles twice
            self.stylesheet.set_variables(self.get_css_variables())

    def panic(self, *renderables: RenderableType) -> None:
        self._crashed = True  # a fault in the thread that reads keys sets no return code
        super().panic(*renderables)

    @property
    def clipboard(self) -> str:
        """What Ctrl+V puts in a field. It may have been copied from a model's output."""
        return printable(super().clipboard)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, Typed) and not event.is_forwarded:
            self.typeahead.held.put_nowait(event)
        else:
            await super().on_event(event)
        if isinstance(event, _SIGNS_OF_LIFE) and self.screen_stack:
            self.main.gaze.stir()
        elif isinstance(event, events.AppBlur) and self.screen_stack:
            self.main.gaze.follow()  # so that coming back from an editor is a new look

    async def _route(self, event: Typed) -> None:
        await super().on_event(event)

    def on_key(self, event: events.Key) -> None:
        self.main.panes.digits.typed_at = event.time  # just before its binding acts

    def get_default_screen(self) -> MainScreen:
        self.main = MainScreen(self.session, self._banner)
        return self.main

    def on_mount(self) -> None:
        self.theme_changed_signal.subscribe(self, lambda theme: self._save_theme(theme.name))
        self.run_worker(self.typeahead.hand_on)
        self._follow_host()
        self._settle_in()

    async def on_unmount(self) -> None:
        if self.page.server:
            await call(self.page.stop)

    def on_main_screen_reconnected(self) -> None:
        self._look_around()

    def on_app_focus(self) -> None:
        self._look_around()  # the user may have switched branch, or changed the config

    @work(exclusive=True, group="surroundings")
    async def _look_around(self) -> None:
        await self._read_surroundings()

    @work
    async def _settle_in(self) -> None:
        await self._read_surroundings()
        if not (self.session.repository or self.session.host):
            with contextlib.suppress(AgentViewError):  # the feed reports it
                # Only a supervisor can tell that this is no repository.
                if await call(self.session.client.supervisor_pid) and not self.main.list.everywhere:
                    self.main.action_everywhere()
        if self.session.settings.problem and self.screen is self.main:
            await self.set_up()

    async def _read_surroundings(self) -> None:
        # Calls made together would each start a supervisor.
        await self.main.answered.wait()
        if self.main.link_is_down:
            return
        await asyncio.gather(self._read_repository(), self._read_settings())
        self._follow_daily_cost()

    @work(exclusive=True, group="daily cost")
    async def _follow_daily_cost(self) -> None:
        """Only while there is a limit. Other repositories' tasks and the turn of the day change it unannounced."""
        while True:
            with contextlib.suppress(AgentViewError):  # the feed reports it
                if (today := await call(self.session.client.daily_cost)) != self.session.today:
                    self.session.today = today
                    self.main.redraw()
            if not (self.session.today and self.session.today.limit):
                return
            await asyncio.sleep(_DAILY_COST_SECONDS)

    @work(exclusive=True, group="host")
    async def _follow_host(self) -> None:
        """A command in another terminal may add or remove one."""
        session = self.session
        while True:
            with contextlib.suppress(AgentViewError):  # the feed reports it
                if (host := session.client.host()) != session.host:
                    session.host, session.repository = host, None
                    self.main.watch_tasks()
                    self._look_around()
                status = await call(session.client.host_status, refresh=False) if host else None
                if (held := status.held if status else {}) != session.held:
                    for text in set(held.values()) - set(session.held.values()):
                        tell(self, text, "warning")
                    session.held = held
                    self.main.redraw()
            await asyncio.sleep(_HOST_SECONDS)

    async def _read_repository(self) -> None:
        try:
            self.session.repository = await call(self.session.client.repository)
        except AgentViewError:
            return  # the feed and the composer each report this where it matters
        self.main.redraw()

    async def _read_settings(self) -> None:
        try:
            settings = self.session.settings = await call(self.session.client.settings)
        except AgentViewError as error:
            if str(error) != self.main.trouble:  # the feed has reported that
                tell(self, error, "error")
            return
        if settings.theme in self.available_themes and self.theme == self._saved_theme != settings.theme:
            self.theme = self._saved_theme = settings.theme
        if settings.keys != self.session.remapped:
            self._remap(settings.keys)
        self.main.redraw()

    def _remap(self, remapped: dict[str, str]) -> None:
        self.session.remapped.clear()
        self.session.remapped.update(remapped)
        self.set_keymap(remapped)
        self.main.follow_bindings()
        if unknown := sorted(remapped.keys() - self.main.remappable()):
            tell(self, f"[dashboard.keys] names no command: {', '.join(unknown)}. See docs/dashboard.md.", "warning")

    @work(exclusive=True, group="theme")
    async def _save_theme(self, name: str) -> None:
        if name != self._saved_theme:
            with reported(self):
                await call(self.session.client.save_settings, theme=name)
                self._saved_theme = name

    async def set_up(self) -> bool:
        """Whether a model or an agent was chosen."""
        from agent_view.tui.dialogs.setup import SetupDialog

        outcome = await self.push_screen_wait(SetupDialog(self.session.client))
        if outcome == "demo":
            self.exit("demo")
        elif outcome == "saved":
            await self._read_settings()
        return outcome == "saved"

    def action_command_palette(self) -> None:
        from agent_view.tui.main.palette import Palette

        palette = Palette(self.main.list.selected, self.main.list.marked, self.session.remapped)
        self.push_screen(palette, partial(self._run_command, self._selection()))

    def _selection(self) -> list[str | None]:
        return [self.main.list.cursor, *(task.id for task in self.main.list.marked)]

    async def _run_command(self, meant_for: list[str | None], name: str | None) -> None:
        if name is None:
            return
        if keys.COMMANDS[name].on_task and self._selection() != meant_for:
            tell(self, "The selection changed meanwhile, so nothing was done. Look at it, and try again.", "warning")
        else:
            await self.run_action(keys.COMMANDS[name].action)

    async def action_new(self) -> None:
        from agent_view.tui.composer.dispatch import ComposerFlow

        self._look_around()
        await ComposerFlow(self, self.session, self.main.list, self.set_up).compose()

    def action_from_issues(self) -> None:
        from agent_view.tui.dialogs.issues import IssuesDialog

        self.push_screen(IssuesDialog(self.session.client), self._compose_for)

    async def _compose_for(self, issues: list[int] | None) -> None:
        if issues:
            self.session.draft.fields["issues"] = " ".join(f"#{number}" for number in issues)
            await self.action_new()

    def action_light_or_dark(self) -> None:
        self.theme = LIGHT.name if self.current_theme.dark else DARK.name

    def action_change_theme(self) -> None:
        from agent_view.tui.widgets.dialog import Pick

        self.push_screen(Pick("Theme", sorted(self.available_themes)), self._take_theme)

    def _take_theme(self, name: str | None) -> None:
        self.theme = name or self.theme

    def action_setup(self) -> None:
        self.run_worker(self.set_up())

    def action_init(self) -> None:
        from agent_view.tui.dialogs.project import ProjectDialog

        self.push_screen(ProjectDialog(self.session.client), self._after_init)

    def _after_init(self, _: None) -> None:
        self._look_around()

    def action_trust(self) -> None:
        from agent_view.tui.dialogs.trust import TrustDialog

        self.push_screen(TrustDialog(self.session.client))

    def action_doctor(self) -> None:
        from agent_view.tui.dialogs.doctor import DoctorDialog

        self.push_screen(DoctorDialog("Doctor", self.session.client.doctor))

    def action_try_notifiers(self) -> None:
        from agent_view.tui.dialogs.doctor import DoctorDialog

        self.push_screen(DoctorDialog("Test notifications", self.session.client.try_notifiers))

    def action_shared_notes(self) -> None:
        from agent_view.tui.dialogs.shared_notes import SharedNotesDialog

        self.push_screen(SharedNotesDialog(self.session.client))

    def action_host(self) -> None:
        from agent_view.tui.dialogs.host import HostDialog

        self.push_screen(HostDialog(self.session.client), self._after_host)

    def _after_host(self, _: None) -> None:
        self._follow_host()

    def action_page(self) -> None:
        from agent_view.tui.dialogs.page import PageDialog

        self.push_screen(PageDialog(self.page))

    def action_disk(self) -> None:
        from agent_view.tui.dialogs.disk import DiskDialog

        self.push_screen(DiskDialog(self.session.client))
