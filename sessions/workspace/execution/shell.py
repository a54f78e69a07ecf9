"""The one process launcher. Whatever it starts, it can end."""

import asyncio
import contextlib
import os
import secrets
import shlex
import shutil
import time
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import IO, Any
from weakref import WeakSet

import psutil

from sessions.masking import Mask
from sessions.task import TEAM_FOLDER_VARIABLE
from sessions.workspace.execution import processes
from sessions.workspace.execution.executor import Ended, Finished
from sessions.workspace.execution.output import Output
from sessions.workspace.execution.processes import Identity, Ownership, end_leftovers
from sessions.workspace.execution.sandbox import Sandbox

__all__ = ["Finished", "Shell", "at_low_priority", "end_leftovers"]

_UNATTENDED = {
    **dict.fromkeys(("PAGER", "GIT_PAGER", "GH_PAGER", "MANPAGER"), "cat"),
    **dict.fromkeys(("EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR"), "true"),
    "GIT_TERMINAL_PROMPT": "0",
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PYTHONUNBUFFERED": "1",
}
_CANNOT_START = 127
_STARTS_AT_ONCE = 8
_MAX_LINE_BYTES = 64_000_000  # of a message from a spawned program
_leaders: WeakSet[Process] = WeakSet()  # of every shell's commands


@dataclass(eq=False)
class _Launched:
    mark: str
    output: Output | None  # a spawned program has pipes instead
    process: Process | None = None
    noted: list[Identity] = field(default_factory=list)
    in_background: str | None = None  # its text, until its end has been reported
    doomed: bool = False  # it is being ended, perhaps before its turn to start has come


class Shell:
    """The `Executor` for this machine.

    A shared server, such as tmux, is never ended. `on_spared` hears of each once, in a sentence for the user.
    """

    def __init__(
        self,
        folder: Path,
        env: Mapping[str, str],
        task_folder: Path,
        sandbox: Sandbox | None,
        *,
        on_spared: Callable[[str], None] | None = None,
    ) -> None:
        self.folder = folder
        self.mask = Mask()
        self.tap: Callable[[Path, bytes], None] | None = None  # hears all that goes to each output, and b"" at its end
        self.sandbox: Sandbox | None = None
        self.adopt(env, sandbox)
        self._marks = f"{task_folder}/{secrets.token_hex(4)}"
        self._notes = task_folder.parent / processes.NOTES
        self._commands: set[_Launched] = set()  # those that may still have a process
        self._started = 0
        self._task_folder = task_folder
        self._on_spared = on_spared
        self._spared: set[int] = set()

    async def run(
        self,
        command: str | Sequence[str],
        *,
        output: Path,
        timeout: float,
        on_output: Callable[[str], None] | None = None,
        confined: bool = True,
        background: bool = False,
        env: Mapping[str, str] | None = None,
        team_folder: bool = True,
        installs: bool = False,
    ) -> Finished:
        began = time.monotonic()
        argv = _in_a_shell(command) if isinstance(command, str) else list(command)
        sandbox = self.sandbox if env is None else None
        if sandbox:
            launch = partial(sandbox.confine, team_folder=team_folder) if confined else sandbox.let_out
            argv, env = await asyncio.to_thread(launch, argv) or (argv, None)
        env = self.env if env is None else {"PWD": str(self.folder), **env, **_UNATTENDED}
        env = {name: value for name, value in env.items() if team_folder or name != TEAM_FOLDER_VARIABLE}
        sink = Output(output, on_output, self.mask, self.tap and partial(self.tap, output))
        started = self._register(sink, confined=bool(sandbox) and confined)
        try:
            try:
                process = await self._start(started, argv, env, stdin=DEVNULL, stdout=sink.writer, stderr=sink.writer)
            except (OSError, ValueError) as error:
                self._forget(started)
                return Finished(_CANNOT_START, False, f"The command could not start: {error}", 0.0)
            finally:
                sink.let_go()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(timeout):
                    await process.wait()
        except asyncio.CancelledError:
            await self._end([started])
            raise
        unfinished = process.returncode is None
        if not unfinished:
            await self._note_survivors(started, process.pid)
        elif background:
            started.in_background = command if isinstance(command, str) else shlex.join(command)
        else:
            await self._end([started])
        timed_out, text = unfinished and not background, sink.excerpt()
        status = _status(process) or (124 if timed_out else 0)
        blocked = sandbox.explain(text) if sandbox and confined and status else None
        return Finished(status, timed_out, text, time.monotonic() - began, unfinished and background, blocked)

    async def run_here(self, argv: Sequence[str], *, output: Path, timeout: float) -> Finished:
        return await Shell.run(self, argv, output=output, timeout=timeout)

    async def catch_up(self) -> None:
        """They write to the folder itself."""

    @property
    def may_have_processes(self) -> bool:
        return bool(self._commands)

    def newly_ended(self) -> list[Ended]:
        ended = []
        for each in self._commands:
            if each.in_background and each.output and each.process and each.process.returncode is not None:
                ended.append(Ended(each.in_background, _status(each.process), each.output.excerpt()))
                each.in_background = None
        return ended

    async def spawn(
        self, argv: Sequence[str], env: Mapping[str, str] | None = None, stderr: int | IO[bytes] = PIPE
    ) -> Process:
        streams = {"stdin": PIPE, "stdout": PIPE, "stderr": stderr}
        env = {**self.env, **(env or {})}
        command = self._register(None)
        try:
            return await self._start(command, argv, env, limit=_MAX_LINE_BYTES, **streams)
        except asyncio.CancelledError:
            await self._end([command])
            raise

    @contextlib.asynccontextmanager
    async def marked(self) -> AsyncIterator[dict[str, str]]:
        command = self._register(None)
        try:
            yield {**self.env, processes.MARK: command.mark}
        finally:
            await self._end([command])

    async def end(self, process: Process) -> None:
        await self._end([command for command in self._commands if command.process is process])

    async def end_background(self) -> None:
        await self._end([command for command in self._commands if command.output])

    async def close(self) -> None:
        if self._started:
            await self._end(list(self._commands), lambda mark: mark.startswith(self._marks))
        if self.sandbox:
            await asyncio.to_thread(self.sandbox.close)

    def adopt(self, env: Mapping[str, str], sandbox: Sandbox | None) -> None:
        if self.sandbox:
            self.sandbox.close()
        self.sandbox = sandbox
        self.env: dict[str, str] = {**env, **_UNATTENDED, "PWD": str(self.folder)}

    def _register(self, output: Output | None, *, confined: bool = False) -> _Launched:
        self._started += 1
        command = _Launched(f"{self._marks}-{self._started}{processes.CONFINED if confined else ''}", output)
        self._commands.add(command)
        return command

    async def _start(self, command: _Launched, argv: Sequence[str], env: Mapping[str, str], **streams: Any) -> Process:
        """A start is seen through even if this is cancelled, or nothing would tell its session from any other."""
        async with _turns_to_start(asyncio.get_running_loop()):
            starting = asyncio.create_task(self._launch(command, argv, env, **streams))
            try:
                return await asyncio.shield(starting)
            except asyncio.CancelledError:
                await asyncio.gather(starting, return_exceptions=True)
                raise

    async def _launch(self, command: _Launched, argv: Sequence[str], env: Mapping[str, str], **streams: Any) -> Process:
        if command.doomed:
            raise OSError("its task's commands were being ended")
        env = {**env, processes.MARK: command.mark}
        command.process = await asyncio.create_subprocess_exec(
            *argv, cwd=self.folder, env=env, start_new_session=True, **streams
        )
        _leaders.add(command.process)
        with contextlib.suppress(psutil.Error):  # it may be over already
            self._note(command, Identity.of(psutil.Process(command.process.pid)))
        return command.process

    def _note(self, command: _Launched, identity: Identity) -> None:
        command.noted.append(identity)
        with contextlib.suppress(OSError):  # on a full disk, its mark still finds it
            self._notes.mkdir(parents=True, exist_ok=True)
            (self._notes / identity.note).write_text(str(command.process.pid) if command.process else "")

    async def _note_survivors(self, command: _Launched, leader: int) -> None:
        """Once the leader has gone its pid proves nothing, so note who is left in its session."""
        survivors = await asyncio.to_thread(processes.session_members, leader) if _has_members(leader) else []
        for survivor in survivors:
            self._note(command, survivor)
        if not survivors and command.output and not command.output.held:
            self._forget(command)

    async def _end(self, commands: Sequence[_Launched], is_ours: Callable[[str], bool] | None = None) -> None:
        for command in commands:
            command.doomed = True
        marks = {command.mark for command in commands}
        noted = {identity for command in commands for identity in command.noted}
        sessions = {command.process.pid for command in commands if command.process}
        own = {command.process for command in (*commands, *self._commands)}
        foreign = [leader.pid for leader in _leaders if leader.returncode is None and leader not in own]
        ours = Ownership(is_ours or marks.__contains__, noted, sessions, (self.folder, self._task_folder), foreign)
        servers = await asyncio.to_thread(processes.end, ours)
        for command in commands:
            if command.process and command.process.stdin:
                command.process.stdin.close()
            self._forget(command)
        for server in servers:
            if self._on_spared and server.pid not in self._spared:
                self._spared.add(server.pid)
                self._on_spared(server.sentence)

    def _forget(self, command: _Launched) -> None:
        self._commands.discard(command)
        if command.output:
            command.output.close()
        for identity in command.noted:
            (self._notes / identity.note).unlink(missing_ok=True)


@lru_cache(maxsize=1)
def _turns_to_start(_: asyncio.AbstractEventLoop) -> asyncio.Semaphore:
    """Starting a process blocks the loop, and a thousand in a row would keep every client from its greeting."""
    return asyncio.Semaphore(_STARTS_AT_ONCE)


def at_low_priority(command: str) -> list[str]:
    nice = shutil.which("nice")
    return [*([nice, "-n", "10"] if nice else []), *_in_a_shell(command)]


def _in_a_shell(command: str) -> list[str]:
    return [shutil.which("bash") or "/bin/sh", "-c", command]


def _status(process: Process) -> int:
    status = process.returncode or 0
    return 128 - status if status < 0 else status  # as a shell reports a signal


def _has_members(group: int) -> bool:
    try:
        os.killpg(group, 0)
    except OSError:
        return False
    return True
