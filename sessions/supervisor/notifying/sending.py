"""Hands a notification to a courier, and tells how the notifiers have fared."""

import asyncio
import contextlib
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Coroutine, Sequence
from pathlib import Path
from typing import IO, Any

import msgspec
from msgspec.structs import replace

from goals import Goal
from sessions.config import Config, load_config
from sessions.errors import AgentViewError
from sessions.home import Home
from sessions.reports import Finding
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.supervisor.core.environments import Env, without_keys
from sessions.supervisor.notifying import courier
from sessions.task import Task
from sessions.text import count

_AGENTS_KEYS = {"CLAUDE_CODE_OAUTH_TOKEN", "CODEX_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY"}
_SAMPLE = Task(
    id="test", title="A test", goal=Goal("A test"), repo="", git_dir="", worktree="", branch="", target=None, base=""
)


class Sender:
    def __init__(self, home: Home, env: Env) -> None:
        self._home, self._env = home, env

    def send(self, config: Config, title: str, text: str, tasks: Sequence[Task]) -> Coroutine[Any, Any, list[Finding]]:
        """On return it will be delivered, whatever becomes of us. Await the result to learn how that went."""
        parcel = courier.Parcel(
            title=title,
            text=text,
            json_lines=msgspec.json.Encoder().encode_lines(tasks),
            command=config.notify.command,
            urls=config.notify.urls,
            seconds=config.notify.timeout,
            failures_file=str(_failures_file(self._home)),
        )
        keys = config.key_variables.union(_AGENTS_KEYS, *(agent.keys for agent in config.agents.values()))
        with tempfile.TemporaryFile() as given, contextlib.ExitStack() as unless_started:
            given.write(msgspec.json.encode(parcel))
            given.seek(0)
            output = unless_started.enter_context(tempfile.TemporaryFile())
            process = subprocess.Popen(
                [sys.executable, "-E", "-P", "-m", courier.__name__],
                stdin=given,
                stdout=output,
                stderr=subprocess.DEVNULL,  # a library's warning may quote a URL
                cwd=self._home.config_file.parent,
                env=without_keys(keys, self._env),
                start_new_session=True,
            )
            unless_started.pop_all()
        return _outcome(process, output, _failures_file(self._home))

    @calls.TryNotifiers.handler
    async def try_notifiers(self, call: calls.TryNotifiers, caller: Caller) -> AsyncIterator[list[Finding]]:
        """A subscription with one answer, so that a supervisor that is ending does not wait for it."""
        config = load_config(self._home, caller.env)
        if not config.notify.is_set:
            raise AgentViewError(
                f"No notifier is set. Add `command` or `urls` under [notify] in {self._home.config_file}."
            )
        findings = await self.send(config, "Agent View", "This is a test. Notifications reach you here.", [_SAMPLE])
        if all(finding.level == "ok" for finding in findings):
            _failures_file(self._home).unlink(missing_ok=True)
        yield findings


def examine_notifiers(home: Home, config: Config) -> list[Finding]:
    """For `doctor`. It sends nothing."""
    if not (notify := config.notify).is_set:
        return []
    with contextlib.suppress(OSError, msgspec.DecodeError):
        at, failures = msgspec.json.decode(_failures_file(home).read_bytes(), type=tuple[float, list[Finding]])
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(at))
        advice = "A test that succeeds clears this: agent-view notify"
        return [replace(each, level="warning", text=f"At {when}, {each.text} {advice}") for each in failures]
    ways = [f"`{Path(notify.command[0]).name}`"] if notify.command else []
    ways += [count(len(notify.urls), "URL")] if notify.urls else []
    return [Finding("notify", "ok", f"By {' and '.join(ways)}. Send a test with: agent-view notify")]


async def _outcome(process: "subprocess.Popen[bytes]", output: IO[bytes], failures_file: Path) -> list[Finding]:
    with output:
        while process.poll() is None:
            await asyncio.sleep(0.1)
        output.seek(0)
        with contextlib.suppress(msgspec.DecodeError):
            return msgspec.json.decode(output.read(), type=list[Finding])
    findings = [Finding("notify", "error", "Agent View's sending process ended before its work was done.")]
    courier.keep_failures(failures_file, findings)
    return findings


def _failures_file(home: Home) -> Path:
    return home.state / "notify-failures.json"
