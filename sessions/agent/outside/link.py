"""The ACP connection to an outside agent's process. All that it sends arrives through `receive`, in order."""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator, Awaitable, Sequence
from typing import Any, TypeVar, cast

import acp
from acp import schema
from pydantic import ValidationError

from sessions.agent.outside.incoming import Incoming
from sessions.agent.outside.launch import AgentLaunch
from sessions.agent.outside.profiles import SERVER_NAME
from sessions.agent.outside.profiles.claude import Claude
from sessions.agent.outside.protocol import NEEDS_LOG_IN, PARTING_SECONDS, START_SECONDS, US, in_full
from sessions.agent.pictures import Pictures, images_in, without
from sessions.errors import AgentViewError
from sessions.events import UserMessage
from sessions.text import listing, one_line

_T = TypeVar("_T")
_HEEDING_SECONDS = 20
_REPLAY_GAP_SECONDS = 0.25
# Without notices, Claude and Codex would put their warnings among the model's words.
_WE_CAN = schema.ClientCapabilities(session=schema.ClientSessionCapabilities(notices=schema.NoticeCapabilities()))


class SilentError(Exception):
    """The agent has said nothing for longer than its config allows."""


class UnheedingError(Exception):
    """The agent goes on with a turn that was cancelled."""


class Link:
    """Whatever goes wrong with the agent is raised as an `AgentViewError` that says what to do."""

    def __init__(self, launch: AgentLaunch, process: asyncio.subprocess.Process, incoming: Incoming) -> None:
        self._launch, self._job, self._process, self._inbox = launch, launch.job, process, incoming
        self._name, self._silence = launch.job.task.agent, launch.config.silence_minutes * 60
        self._agent = acp.connect_to_agent(cast(acp.Client, incoming), process.stdin, process.stdout)
        self._turn: asyncio.Task[schema.PromptResponse] | None = None
        self._greeting = self._session = self._model = ""
        self._choices: dict[str, schema.SessionConfigOptionSelect] = {}  # by what they choose
        self._can_load = self._can_see = False
        self._heed_by: float | None = None
        self._watcher = asyncio.create_task(self._notice_exit())

    @classmethod
    @contextlib.asynccontextmanager
    async def start(cls, launch: AgentLaunch, incoming: Incoming) -> AsyncIterator["Link"]:
        link = cls(launch, await launch.spawn(), incoming)
        try:
            await link._greet()
            yield link
        finally:
            await link._close()

    async def new_session(self) -> str:
        opened = await self._answer(self._agent.new_session(**self._setting))
        await self._enter(opened.session_id, opened)
        return self._session

    async def load_session(self, session: str) -> str | None:
        """The prompts that it replays, or None if the agent has lost it. The conversation is in our log already."""
        if not self._can_load:
            return None
        try:
            opened = await self._answer(self._agent.load_session(session_id=session, **self._setting))
        except AgentViewError as error:
            if not _was_refused(error):
                raise
        else:
            await self._enter(session, opened)
        prompts = []
        with contextlib.suppress(TimeoutError):  # some agents answer first and replay afterwards
            while True:
                item = await asyncio.wait_for(self._inbox.queue.get(), _REPLAY_GAP_SECONDS)
                if isinstance(item, schema.UserMessageChunk) and isinstance(item.content, schema.TextContentBlock):
                    prompts.append(item.content.text)
        return "".join(prompts) if self._session == session else None

    async def use_model(self, model: str | None) -> None:
        """A model that the agent refuses is taken off the task, which can then go on."""
        if not model or model == self._model:
            return
        choice = self._choices.get("model")
        if choice:
            asking = self._agent.set_config_option(config_id=choice.id, session_id=self._session, value=model)
        else:  # Gemini has only this older method, which the SDK has dropped
            asking = self._agent._conn.send_request("session/set_model", {"sessionId": self._session, "modelId": model})
        try:
            await self._answer(asking)
        except AgentViewError as error:
            if not _was_refused(error):
                raise
            self._job.record(model=None)
            others = f", or with --model and one of: {listing(_values(choice), 20)}" if choice else ""
            refused = f"{self._name} does not take --model {one_line(model)}."
            raise AgentViewError(f"{refused} Continue the task to use its own model{others}.") from error
        self._model = model

    @property
    def _setting(self) -> dict[str, Any]:
        program, *arguments = self._launch.server.command
        server = schema.McpServerStdio(name=SERVER_NAME, command=program, args=arguments, env=[])
        return {"cwd": str(self._job.worktree), "mcp_servers": [server], **self._launch.start.meta}

    async def _enter(self, session: str, opened: schema.NewSessionResponse | schema.LoadSessionResponse) -> None:
        self._session = session
        selects = [each for each in opened.config_options or () if isinstance(each, schema.SessionConfigOptionSelect)]
        self._choices = {each.category or each.id: each for each in reversed(selects)}
        choice = self._choices.get("mode")
        offered = [each.id for each in opened.modes.available_modes] if opened.modes else _values(choice)
        if mode := next((each for each in self._launch.start.modes if each in offered), None):
            await self._answer(self._agent.set_session_mode(session_id=session, mode_id=mode))

    def prompt(self, messages: Sequence[UserMessage]) -> None:
        """Begin a turn. The last thing that `receive` gives for it is a `PromptResponse`."""
        outputs = self._job.outputs
        if not self._can_see:
            messages = [without(each, lambda image: f"it is at {outputs / image.file}") for each in messages]
        sent, data = Pictures(outputs).load(messages, blind=False)
        words = "\n\n".join(each.text for each in sent)
        # Agents take "/login returns a 500" for a command of their own, and their model never sees it.
        text = schema.TextContentBlock(text=words if re.match(r"\w|\[", words) else f"The user says:\n{words}")
        images = [schema.ImageContentBlock(data=data[each.file], mime_type=each.media_type) for each in images_in(sent)]
        self._begin([text, *images])

    async def cost_so_far(self) -> float | None:
        """Claude reports none for a turn that was broken off, but has a command that tells, at no cost."""
        if self._greeting != Claude.package:
            return None
        self._begin([schema.TextContentBlock(text="/cost")])
        said = ""
        while not isinstance(item := await self.receive(), schema.PromptResponse):
            said += getattr(item.content, "text", "") if isinstance(item, schema.AgentMessageChunk) else ""
        found = re.search(r"Total cost: +\$(\d+\.\d+)", said)
        return float(found[1]) - 0.005 if found else None  # it may have rounded up

    def _begin(self, prompt: list[Any]) -> None:
        self._heed_by = None
        self._turn = asyncio.create_task(self._agent.prompt(session_id=self._session, prompt=prompt))
        self._turn.add_done_callback(self._inbox.queue.put_nowait)

    async def receive(self) -> object:
        """The next session update, `PermissionRequest`, `ToolRequest` or `PromptResponse`."""
        try:
            async with asyncio.timeout_at(self._heed_by or asyncio.get_running_loop().time() + self._silence):
                item = await self._inbox.queue.get()
        except TimeoutError:
            raise (UnheedingError if self._heed_by else SilentError) from None
        return await self._answer(item) if isinstance(item, asyncio.Task) else item

    async def cancel(self) -> None:
        """Ask the agent to end its turn."""
        self._heed_by = asyncio.get_running_loop().time() + min(_HEEDING_SECONDS, self._silence)
        with contextlib.suppress(OSError):
            async with asyncio.timeout(PARTING_SECONDS):
                await self._agent.cancel(session_id=self._session)

    async def turn_ends_soon(self) -> bool:
        assert self._turn
        ended, _ = await asyncio.wait([self._turn], timeout=PARTING_SECONDS)
        return bool(ended)

    async def _notice_exit(self) -> None:
        """A process that the agent left behind may hold its output open, and make a crash look like silence."""
        while self._process.returncode is None:  # `wait` also waits for the output to close
            await asyncio.sleep(PARTING_SECONDS)
        await self._job.shell.end(self._process)

    async def _greet(self) -> None:
        greeting = self._agent.initialize(acp.PROTOCOL_VERSION, client_capabilities=_WE_CAN, client_info=US)
        hello = await self._answer(greeting)
        if hello.protocol_version != acp.PROTOCOL_VERSION:
            raise AgentViewError(
                f"{self._name} speaks ACP version {hello.protocol_version}, and Agent View version "
                f"{acp.PROTOCOL_VERSION}. Upgrade the older of the two."
            )
        self._greeting = hello.agent_info.name if hello.agent_info else ""
        self._refuse_a_predecessor()
        can = hello.agent_capabilities or schema.AgentCapabilities()
        self._can_load = bool(can.load_session)
        self._can_see = bool(can.prompt_capabilities and can.prompt_capabilities.image)

    def _refuse_a_predecessor(self) -> None:
        """`run` has said so already, if npm installed it."""
        profile, terms = self._launch.profile, self._launch.terms
        if profile.predecessor and profile.predecessor.greeting == self._greeting:
            if terms.sandboxed or terms.planning:
                raise AgentViewError(f"{self._name} cannot be held to a plan or the sandbox. {profile.upgrade}")
            self._job.warn(f"{self._name}: {profile.upgrade}")

    async def _answer(self, request: Awaitable[_T]) -> _T:
        seconds = min(START_SECONDS, self._silence)
        try:
            async with asyncio.timeout(seconds):
                return await request
        except (TimeoutError, ValidationError) as error:
            fault = f"no answer in {seconds:g} seconds" if isinstance(error, TimeoutError) else "a malformed answer"
            hint = f"Check that its command starts an ACP agent, and see {self._launch.log}."
            raise AgentViewError(f"{self._name} gave {fault}. {hint}") from error
        except ConnectionError as error:
            raise AgentViewError(await self._last_words()) from error
        except acp.RequestError as error:
            raise AgentViewError(self._refusal(error)) from error

    def _refusal(self, error: acp.RequestError) -> str:
        said = one_line(in_full(error), 500).rstrip(".")
        if error.code == NEEDS_LOG_IN:
            return self._log_in(said)
        return f"{self._name} reported an error: {said}. Continue the task to try again."

    def _log_in(self, said: str) -> str:
        hidden = " The sandbox hides a log-in that is in a keyring." if self._launch.terms.sandboxed else ""
        return f"{self._name} needs a log-in ({said}). {self._launch.profile.log_in}, then continue the task.{hidden}"

    async def _last_words(self) -> str:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._process.wait(), PARTING_SECONDS)
        status, log = self._process.returncode, self._launch.log
        how = "closed its output" if status is None else f"exited with status {status}"
        if status is not None and status == self._launch.profile.logged_out_status:
            return self._log_in(f"it {how}")
        lines = (await asyncio.to_thread(log.read_text, errors="replace")).strip().splitlines()
        said = f" It last wrote: {one_line(lines[-1], 300)} (see {log})." if lines else ""
        return f"{self._name} {how} before it had finished.{said} Continue the task to start it again."

    async def _close(self) -> None:
        self._watcher.cancel()
        if turn := self._turn:
            if not turn.done():  # a moment to end its commands and save its session
                await self.cancel()
                await asyncio.wait([turn], timeout=PARTING_SECONDS / 4)
            turn.cancel()
            await asyncio.gather(turn, return_exceptions=True)
        await self._agent.close()
        await self._job.shell.end(self._process)


def _was_refused(error: AgentViewError) -> bool:
    return isinstance(error.__cause__, acp.RequestError) and error.__cause__.code != NEEDS_LOG_IN


def _values(choice: schema.SessionConfigOptionSelect | None) -> list[str]:
    entries = choice.options if choice else []
    groups = (each.options if isinstance(each, schema.SessionConfigSelectGroup) else [each] for each in entries)
    return [option.value for group in groups for option in group]
