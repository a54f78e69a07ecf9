"""The first run: find a model or an outside agent, try it, and save the choice."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import ClassVar, Literal
from urllib.parse import urlsplit

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Input, OptionList, Static

from agent_view.blocking import call
from agent_view.tui.dialogs.project import finding_lines
from agent_view.tui.widgets.dialog import Confirm, Dialog, DialogHint, Pick
from agent_view.views.wording import caution, lines, muted, problem
from sessions.client import Client
from sessions.errors import AgentViewError
from sessions.reports import Endpoint, Settings
from sessions.text import one_line

_WHAT = "Agent View runs your tasks on a coding agent or a model, each in its own git worktree.\n"
_HOW = (
    "Claude Code, Codex, Gemini CLI and opencode show here once installed. They use their own log-in, so you need no "
    "API key. If you have one, set OPENAI_API_KEY or ANTHROPIC_API_KEY and start again."
)
_AGAIN = "Use another terminal, then choose it again. Restart if you set a variable."


class SetupDialog(Dialog[Literal["saved", "demo"] | None]):
    AUTO_FOCUS = "OptionList"
    DEFAULT_CSS = "SetupDialog #frame OptionList { text-wrap: nowrap; text-overflow: ellipsis; }"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("j", "move(1)", show=False), Binding("k", "move(-1)", show=False)]

    def __init__(self, client: Client) -> None:
        super().__init__("Choose an agent or a model")
        self._client = client
        self._steps: list[Callable[[], Awaitable[None]]] = []
        self._typed: Endpoint | None = None
        self._list = OptionList(classes="gap")
        self._status = Static(classes="gap")

    def body(self) -> ComposeResult:
        yield Static(Content(_WHAT) + muted(_HOW))
        yield self._list
        yield self._status

    def hints(self) -> Sequence[DialogHint]:
        return [("enter", "Choose"), ("escape", "Not now"), ("down", "Move")]

    def on_mount(self) -> None:
        self._take(self._look_around)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self._take(self._steps[event.option_index])

    def action_move(self, step: int) -> None:
        self._list.highlighted = (self._list.highlighted or 0) + step

    @work(exclusive=True)
    async def _take(self, step: Callable[[], Awaitable[None]]) -> None:
        try:
            await step()
        except AgentViewError as error:
            self._status.update(problem(str(error)))

    async def _look_around(self) -> None:
        settings = Settings(config_file="")
        try:
            settings = await call(self._client.settings)
            saved = muted(f"Your choice is saved in {one_line(settings.config_file)}. Keys never are.")
            # That there is no model yet goes without saying; a broken config or a missing key does not.
            unusual = settings.problem and not settings.problem.startswith("No model is")
            self._status.update(problem(str(settings.problem)) if unusual else saved)
        finally:  # the demo needs no working config
            for endpoint in settings.endpoints:
                self._offer(endpoint.name, _where(endpoint), partial(self._choose_model, endpoint))
            for agent in settings.agents:
                self._offer(agent, "an agent, with its own log-in", partial(self._choose_agent, agent))
            for agent, command in settings.missing_adapters.items():
                self._offer(agent, "installed, but needs an adapter:", partial(self._choose_agent, agent), command)
            self._offer("Enter an endpoint…", "Ollama, llama.cpp, vLLM, OpenRouter and more", self._enter_endpoint)
            self._offer("Try the demo", "a scripted tour; no key, no network", self._choose_demo)
            self._list.highlighted = 0

    def _offer(self, name: str, about: str, step: Callable[[], Awaitable[None]], command: str = "") -> None:
        self._steps.append(step)
        row = Content.assemble((f"{one_line(name):20} ", "bold"), muted(one_line(about)))
        self._list.add_option(row + f"\n  {one_line(command)}" if command else row)

    async def _choose_demo(self) -> None:
        self.answer("demo")

    async def _choose_agent(self, agent: str) -> None:
        self._status.update(muted(f"Starting {one_line(agent)} to check its log-in. It is sent no prompt…"))
        found = await call(self._client.try_agent, agent)
        if found.level == "error":
            self._status.update(lines(finding_lines(found), muted(_AGAIN)))
            self.call_after_refresh(self._frame.scroll_end, animate=False)  # on a small screen it is below the list
            return
        self._status.update("")
        if found.level == "ok" or await self.ask(Confirm(f"Use {agent}?", caution(found.text), verb="Use it")):
            await call(self._client.save_settings, agent=agent)
            self.answer("saved")

    async def _enter_endpoint(self) -> None:
        if endpoint := await self.ask(_EndpointForm(self._typed)):
            self._typed = endpoint
            await self._choose_model(endpoint)

    async def _choose_model(self, endpoint: Endpoint) -> None:
        self._status.update(muted(f"Asking {one_line(endpoint.name)} for its models…"))
        try:
            picker = Pick(f"Models of {endpoint.name}", await call(self._client.list_models, endpoint), any_text=True)
        except AgentViewError as error:  # some servers answer requests and yet have no list
            picker = Pick("Name a model to try anyway", [], about=problem(str(error)), any_text=True)
        self._status.update("")
        if model := await self.ask(picker):
            self._status.update(muted(f"Trying {one_line(model)} with one small request…"))
            await call(self._client.try_model, endpoint, model)
            await call(self._client.save_settings, endpoint=endpoint, model=model)
            self.answer("saved")


class _EndpointForm(Dialog[Endpoint | None]):
    AUTO_FOCUS = "Input"

    def __init__(self, earlier: Endpoint | None) -> None:
        super().__init__("An endpoint that speaks Chat Completions")
        self._url = Input(earlier.base_url if earlier else None, placeholder="such as http://localhost:11434/v1")
        self._key = Input(earlier.key_variable if earlier else None, placeholder="such as OPENROUTER_API_KEY")
        self._status = Static()

    def body(self) -> ComposeResult:
        yield Static("Address")
        yield self._url
        yield Static(Content("Name of the variable that holds its key") + muted(", if it needs one"), classes="gap")
        yield self._key
        yield self._status

    def hints(self) -> Sequence[DialogHint]:
        return [("enter", "List its models"), ("escape", "Back"), ("tab", "Next field")]

    def on_input_submitted(self) -> None:
        url, variable = self._url.value.strip(), self._key.value.strip()
        if not (name := _name_for(url)):
            self._status.update(problem("The address starts with http:// or https://, and names a host."))
        elif variable and not (variable.isidentifier() and variable.isupper()):
            self._status.update(problem("Give the variable's name, not the key: keys are never saved."))
        else:
            self.answer(Endpoint(name=name, base_url=url, key_variable=variable or None))


def _name_for(url: str) -> str | None:
    """A short name for the config, such as "openrouter"; None unless this is a web address."""
    try:
        address = urlsplit(url)
    except ValueError:
        return None
    if address.scheme not in ("http", "https") or not address.hostname:
        return None
    *_, name, suffix = ["local", *address.hostname.split(".")]
    return name if suffix.isalpha() else "local"


def _where(endpoint: Endpoint) -> str:
    return " · ".join(filter(None, (endpoint.base_url, endpoint.key_variable and f"key in {endpoint.key_variable}")))
