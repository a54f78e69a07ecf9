"""Where the repository's tasks run: how its host stands, and adding or removing one."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Input, Static

from agent_view.blocking import call
from agent_view.tui.widgets.dialog import Confirm, Dialog, DialogHint
from agent_view.views.wording import caution, lines, muted, paragraphs, problem
from sessions.client import AgentViewError, Client
from sessions.hosts import HostStatus
from sessions.text import one_line

_HERE = "Tasks run on this machine. On a host, they go on while this one sleeps. It needs Agent View, and your ssh key."


class HostDialog(Dialog[None]):
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("r", "refresh", show=False),
        Binding("p", "push", show=False),
        Binding("x", "remove", show=False),
    ]

    def __init__(self, client: Client) -> None:
        super().__init__("Host")
        self._client, self._busy = client, False
        self._held: list[str] = []
        self._text = Static()
        self._destination = Input(placeholder="What you give ssh, such as me@box", classes="gap")
        self._path = Input(placeholder="The folder there, if not ~/agent-view/NAME", classes="gap")

    def body(self) -> ComposeResult:
        yield from (self._text, self._destination, self._path)

    def hints(self) -> Sequence[DialogHint]:
        if self._busy:
            return super().hints()
        if self._destination.display:
            return [("enter", "Add host"), ("tab", "Next field"), *super().hints()]
        return [("r", "Look again"), *[("p", "Push mine")] * bool(self._held), ("x", "Remove host"), *super().hints()]

    def on_mount(self) -> None:
        self.action_refresh()

    def action_refresh(self) -> None:
        self._begin("Looking…", self._client.host_status)

    def on_input_submitted(self) -> None:
        if destination := self._destination.value.strip():
            add = partial(self._client.add_host, destination, self._path.value.strip() or None)
            self._begin("Connecting, and sending your commits…", add)

    @work
    async def action_push(self) -> None:
        if self._held and not self._busy:
            question = f"Replace the host's {self._held[0]} with yours? What only it has will be on no branch."
            push = partial(self._client.push_to_host, self._held[0])
            if await self.ask(Confirm("Push to the host", question, verb="Replace")):
                self._begin("Sending your commits…", push)

    @work
    async def action_remove(self) -> None:
        question = "New tasks will run on this machine. Those on the host stay there, and go on."
        if not self._busy and await self.ask(Confirm("Remove the host", question, verb="Remove")):
            self._begin("Removing…", self._client.remove_host)

    def _begin(self, activity: str, action: Callable[[], HostStatus | None]) -> None:
        if not self._busy:
            self._show(muted(activity), busy=True)
            self.run_worker(self._finish(action))

    async def _finish(self, action: Callable[[], HostStatus | None]) -> None:
        try:
            status = await call(action)
            self._held = list(status.held) if status else []
            hosted = self._client.host() is not None
            notes = lines(*map(caution, (*status.held.values(), *status.notes))) if status else Content()
            self._show(paragraphs(_standing(status) if status and hosted else muted(_HERE), notes), form=not hosted)
        except AgentViewError as error:
            self._show(problem(str(error)), form=bool(self._destination.value))

    def _show(self, text: Content, *, busy: bool = False, form: bool = False) -> None:
        self._busy = busy
        self._destination.display = self._path.display = form
        self._text.update(text)
        self.set_focus(self._destination if form else None)
        self.refresh_hints()


def _standing(status: HostStatus) -> Content:
    where = Content.assemble("Tasks run on ", (one_line(status.destination), "bold"), f", in {one_line(status.path)}.")
    link = muted(f"Connected. It has Agent View {status.version}.") if status.connected else Content()
    return lines(where, link, problem(status.problem) if status.problem else Content())
