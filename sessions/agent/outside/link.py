"""An outside agent's process and the ACP connection to it. All that it sends arrives through `receive`, in order."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar, cast

import acp
from acp import schema
from pydantic import ValidationError

from sessions.agent.pictures import Pictures, images_in, without
from sessions.config import BEARER_VARIABLE, AgentConfig
from sessions.errors import AgentViewError
from sessions.events import UserMessage
from sessions.text import one_line, well_formed
from sessions.tools.opening import replace_file
from sessions.tools.paths import explained, writable
from sessions.tools.round_context import RoundContext
from sessions.tools.tool import ToolError
from sessions.version import __version__

PermissionAnswer = Literal["allow", "reject", "cancelled"]

_T = TypeVar("_T")
_START_SECONDS = 120
_PARTING_SECONDS = 2
_REPLAY_GAP_SECONDS = 0.25
_NEEDS_LOG_IN = acp.RequestError.auth_required().code


@dataclass(frozen=True)
class PermissionRequest:
    call: schema.ToolCallUpdate
    verdict: asyncio.Future[PermissionAnswer]


class SilentError(Exception):
    """The agent has said nothing for longer than its config allows."""


class _Inbox:
    """Our side of the protocol: the methods that the agent calls."""

    def __init__(self, job: RoundContext) -> None:
        self._job = job
        self.queue: asyncio.Queue[object] = asyncio.Queue()

    async def session_update(self, update: object, **_: Any) -> None:
        self.queue.put_nowait(update)

    async def request_permission(
        self, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        request = PermissionRequest(tool_call, asyncio.Future())
        self.queue.put_nowait(request)
        verdict, offered = await request.verdict, {option.kind: option.option_id for option in reversed(options)}
        # "Always" is ours to remember: the agent would write it into its own settings.
        allow = offered.get("allow_once") or offered.get("allow_always")
        option = {"allow": allow, "reject": offered.get("reject_once"), "cancelled": None}[verdict]
        outcome = schema.AllowedOutcome(option_id=option) if option else schema.DeniedOutcome()
        return schema.RequestPermissionResponse(outcome=outcome)

    async def write_text_file(self, path: str, content: str, **_: Any) -> None:
        """We do not offer this, but opencode calls it all the same."""
        try:
            with explained(self._job, path):
                await asyncio.to_thread(replace_file, writable(self._job, path), well_formed(content).encode())
        except ToolError as error:
            raise acp.RequestError.invalid_params({"details": str(error)}) from error


class Link:
    """Whatever goes wrong with the agent is raised as an `AgentViewError` that says what to do."""

    def __init__(self, job: RoundContext, config: AgentConfig, process: asyncio.subprocess.Process) -> None:
        self._job, self._process = job, process
        self._name, self._silence = job.task.agent, config.silence_minutes * 60
        self._inbox = _Inbox(job)
        self._agent = acp.connect_to_agent(cast(acp.Client, self._inbox), process.stdin, process.stdout)
        self._turn: asyncio.Task[schema.PromptResponse] | None = None
        self._session = ""
        self._can_load = self._can_see = False
        self._watcher = asyncio.create_task(self._notice_exit())

    @classmethod
    @contextlib.asynccontextmanager
    async def start(cls, job: RoundContext, config: AgentConfig) -> AsyncIterator["Link"]:
        link = cls(job, config, await _spawn(job, config))
        try:
            await link._greet()
            yield link
        finally:
            await link._close()

    async def new_session(self) -> str:
        self._session = (await self._answer(self._agent.new_session(cwd=str(self._job.worktree)))).session_id
        return self._session

    async def load_session(self, session: str) -> bool:
        """Whether the agent still has it. The conversation that it replays is in our log already, and is dropped."""
        if not self._can_load:
            return False
        try:
            await self._answer(self._agent.load_session(cwd=str(self._job.worktree), session_id=session))
        except AgentViewError as error:
            if not isinstance(error.__cause__, acp.RequestError) or error.__cause__.code == _NEEDS_LOG_IN:
                raise
        else:
            self._session = session
        with contextlib.suppress(TimeoutError):  # some agents answer first and replay afterwards
            while True:
                await asyncio.wait_for(self._inbox.queue.get(), _REPLAY_GAP_SECONDS)
        return self._session == session

    def prompt(self, messages: Sequence[UserMessage]) -> None:
        """Begin a turn. The last thing that `receive` gives for it is a `PromptResponse`."""
        outputs = self._job.outputs
        if not self._can_see:
            messages = [without(each, lambda image: f"it is at {outputs / image.file}") for each in messages]
        sent, data = Pictures(outputs).load(messages, blind=False)
        text = schema.TextContentBlock(text="\n\n".join(each.text for each in sent))
        images = [schema.ImageContentBlock(data=data[each.file], mime_type=each.media_type) for each in images_in(sent)]
        self._turn = asyncio.create_task(self._agent.prompt(session_id=self._session, prompt=[text, *images]))
        self._turn.add_done_callback(self._inbox.queue.put_nowait)

    async def receive(self) -> object:
        """The next session update, `PermissionRequest` or `PromptResponse`."""
        try:
            async with asyncio.timeout(self._silence):
                item = await self._inbox.queue.get()
        except TimeoutError:
            raise SilentError from None
        return await self._answer(item) if isinstance(item, asyncio.Task) else item

    async def cancel(self) -> None:
        """Ask the agent to end its turn."""
        with contextlib.suppress(OSError):
            async with asyncio.timeout(_PARTING_SECONDS):
                await self._agent.cancel(session_id=self._session)

    async def _notice_exit(self) -> None:
        """A process that the agent left behind may hold its output open, and make a crash look like silence."""
        while self._process.returncode is None:  # `wait` also waits for the output to close
            await asyncio.sleep(_PARTING_SECONDS)
        await self._job.shell.end(self._process)

    async def _greet(self) -> None:
        us = schema.Implementation(name="agent-view", title="Agent View", version=__version__)
        hello = await self._answer(self._agent.initialize(protocol_version=acp.PROTOCOL_VERSION, client_info=us))
        if hello.protocol_version != acp.PROTOCOL_VERSION:
            raise AgentViewError(
                f"{self._name} speaks ACP version {hello.protocol_version}, and Agent View version "
                f"{acp.PROTOCOL_VERSION}. Upgrade the older of the two."
            )
        can = hello.agent_capabilities or schema.AgentCapabilities()
        self._can_load = bool(can.load_session)
        self._can_see = bool(can.prompt_capabilities and can.prompt_capabilities.image)

    async def _answer(self, request: Awaitable[_T]) -> _T:
        seconds = min(_START_SECONDS, self._silence)
        try:
            async with asyncio.timeout(seconds):
                return await request
        except (TimeoutError, ValidationError) as error:
            fault = f"no answer in {seconds:g} seconds" if isinstance(error, TimeoutError) else "a malformed answer"
            hint = f"Check that its command starts an ACP agent, and see {_log_of(self._job)}."
            raise AgentViewError(f"{self._name} gave {fault}. {hint}") from error
        except ConnectionError as error:
            raise AgentViewError(await self._last_words()) from error
        except acp.RequestError as error:
            raise AgentViewError(self._refusal(error)) from error

    def _refusal(self, error: acp.RequestError) -> str:
        details = error.data.get("message") or error.data.get("details") if isinstance(error.data, dict) else error.data
        said = one_line(f"{error}: {details}" if details else str(error), 500).rstrip(".")
        if error.code == _NEEDS_LOG_IN:
            return f"{self._name} needs a log-in ({said}). Log in to it in a terminal, then continue the task."
        return f"{self._name} reported an error: {said}. Continue the task to try again."

    async def _last_words(self) -> str:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._process.wait(), _PARTING_SECONDS)
        status, log = self._process.returncode, _log_of(self._job)
        how = "closed its output" if status is None else f"exited with status {status}"
        lines = (await asyncio.to_thread(log.read_text, errors="replace")).strip().splitlines()
        said = f" It last wrote: {one_line(lines[-1], 300)} (see {log})." if lines else ""
        return f"{self._name} {how} before it had finished.{said} Continue the task to start it again."

    async def _close(self) -> None:
        self._watcher.cancel()
        if turn := self._turn:
            if not turn.done():  # a moment to end its commands and save its session
                await self.cancel()
                await asyncio.wait([turn], timeout=_PARTING_SECONDS / 4)
            turn.cancel()
            await asyncio.gather(turn, return_exceptions=True)
        await self._agent.close()
        await self._job.shell.end(self._process)


async def _spawn(job: RoundContext, config: AgentConfig) -> asyncio.subprocess.Process:
    keys = (*config.keys, BEARER_VARIABLE)  # people set that one for Claude Code, whatever starts it
    env = {name: job.env[name] for name in keys if name in job.env} | config.env
    _log_of(job).parent.mkdir(parents=True, exist_ok=True)
    with _log_of(job).open("wb") as log:
        try:
            return await job.shell.spawn(config.command, env, stderr=log)
        except OSError as error:
            hint = f"Install it, or mend `command` under [agents.{job.task.agent}] in config.toml."
            raise AgentViewError(f"Cannot start `{config.command[0]}`: {error.strerror}. {hint}") from error


def _log_of(job: RoundContext) -> Path:
    return job.home.task_folder(job.task.id) / "agent.log"
