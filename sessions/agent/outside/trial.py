"""Starts an agent to see whether it could take a task. It is sent no prompt, so nothing is spent."""

import asyncio
import contextlib
import tempfile
from asyncio.subprocess import Process
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

import acp
from acp.connection import Connection

from sessions.agent.outside.profiles.gemini import unattended
from sessions.agent.outside.profiles.profile import Profile, dig
from sessions.agent.outside.protocol import NEEDS_LOG_IN, PARTING_SECONDS, START_SECONDS, US, in_full
from sessions.config import AgentConfig
from sessions.home import Home
from sessions.text import one_line
from sessions.workspace.execution.shell import Shell

_STATUS_SECONDS = 10  # Claude Code gives up on reading its own log-in after five


class AgentTrial(NamedTuple):
    state: Literal["logged_in", "logged_out", "untold", "outdated", "broken"]
    detail: str = ""  # the agent's words for its log-in, the model that it would use, or what it did wrong
    log: str = ""  # its standard error, if it is broken


async def try_agent(
    home: Home, agent: AgentConfig, profile: Profile, env: Mapping[str, str], *, trusted: bool
) -> AgentTrial:
    """`trusted` is whether it would trust a task's worktree."""
    more = unattended(trusted=trusted)  # Gemini CLI reads ~/.gemini/.env only in a folder that it trusts
    # Among the tasks' folders, so that the successor of a killed supervisor ends what is left running.
    home.tasks.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="trial-", dir=home.tasks, ignore_cleanup_errors=True) as name:
        folder, log = Path(name), Path(name, "agent.log")
        shell = Shell(folder, env, folder, None)
        try:
            with log.open("wb") as errors:
                process = await shell.spawn(agent.command, more, stderr=errors)
            outcome = await _Interview(process, profile).hold(folder, min(START_SECONDS, agent.silence_minutes * 60))
        except OSError as error:
            return AgentTrial("broken", f"cannot start: {error.strerror}")
        finally:
            await shell.close()
        if outcome.state == "logged_out" and (token := profile.token(env)):
            return AgentTrial("logged_in", token)
        return outcome._replace(log=log.read_text(errors="replace")) if outcome.state == "broken" else outcome


class _Interview:
    def __init__(self, process: Process, profile: Profile) -> None:
        self._process, self._profile = process, profile
        self._status: object = None
        self._has_status = asyncio.Event()

    async def hold(self, folder: Path, seconds: float) -> AgentTrial:
        assert self._process.stdin
        agent = Connection(self._hear, self._process.stdin, self._process.stdout)
        try:
            async with asyncio.timeout(seconds):
                return await self._ask(agent, folder)
        except acp.RequestError as error:
            said = _words(in_full(error))
            return (
                AgentTrial("logged_out", said)
                if error.code == NEEDS_LOG_IN
                else AgentTrial("broken", f"failed: {said}")
            )
        except (ConnectionError, TimeoutError) as error:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._process.wait(), PARTING_SECONDS)
            status = self._process.returncode
            if status is not None and status == self._profile.logged_out_status:
                return AgentTrial("logged_out")
            if status is not None:
                return AgentTrial("broken", f"exited with status {status} as it started")
            silent = isinstance(error, TimeoutError)
            return AgentTrial("broken", f"gave no answer in {seconds:g} seconds" if silent else "closed its output")
        finally:
            with contextlib.suppress(ConnectionError):
                await agent.close()

    async def _ask(self, agent: Connection, folder: Path) -> AgentTrial:
        ours, us = acp.PROTOCOL_VERSION, US.model_dump(exclude_none=True)
        hello = await agent.send_request(
            "initialize", {"protocolVersion": ours, "clientCapabilities": {}, "clientInfo": us}
        )
        if (theirs := dig(hello, "protocolVersion")) != ours:
            return AgentTrial("broken", f"speaks ACP version {_words(theirs)}, and Agent View version {ours}")
        if (older := self._profile.predecessor) and older.greeting == dig(hello, "agentInfo", "name"):
            return AgentTrial("outdated")
        session = await agent.send_request("session/new", {"cwd": str(folder), "mcpServers": []})
        if not dig(session, "sessionId"):
            return AgentTrial("broken", "gave a malformed answer")
        if dig(hello, "agentCapabilities", "_meta", "authStatus") is not None:  # it will tell, maybe after the session
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._has_status.wait(), _STATUS_SECONDS)
        if (kind := dig(self._status, "kind")) == "none":
            return AgentTrial("logged_out")
        if kind or self._profile.refuses_when_logged_out:
            return AgentTrial("logged_in", _words(dig(self._status, "label")))
        return AgentTrial("untold", _words(_model(session)))

    async def _hear(self, method: str, params: Any, is_notification: bool) -> None:
        if not is_notification:
            raise acp.RequestError.method_not_found(method)
        if method == "_auth/status_update":
            self._status = dig(params, "authStatus")
            self._has_status.set()


def _model(session: object) -> object:
    options = dig(session, "configOptions")
    models = (each for each in options if dig(each, "id") == "model") if isinstance(options, list) else ()
    return next((dig(each, "currentValue") for each in models), None)


def _words(said: object) -> str:
    return one_line(str(said or ""), 300).rstrip(".")
