"""Finding and ending the processes that commands started. Everything here blocks.

A process is ours if it carries our mark in its environment, if we noted its pid and start time, or if it descends
from or shares a session with one of those. So a pid that has passed to another program is never signalled.
A shared server is spared, with whatever runs under it.
"""

import contextlib
import os
import signal
import time
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

from sessions.home import Home
from sessions.workspace.execution.shared_servers import SharedServer, as_shared, host_of

MARK = "AGENT_VIEW_COMMAND"  # the task's folder, "/", and a token of the command's own
NOTES = ".running"  # beside the tasks' folders: a file for each noted process, which holds its command's session
CONFINED = "-confined"  # ends the mark of a command in the sandbox

_GRACE = 1.0  # seconds between asking and forcing
_EXEC_SECONDS = 0.5
_PATIENCE = 10.0  # a process stuck in the kernel ends when it can


class Identity(NamedTuple):
    pid: int
    started: int  # in hundredths of a second

    @classmethod
    def of(cls, process: psutil.Process) -> "Identity":
        return cls(process.pid, round(process.create_time() * 100))

    @property
    def note(self) -> str:
        return f"{self.pid}-{self.started}"


class Ownership(NamedTuple):
    """What tells the processes of some commands from all others."""

    has_mark: Callable[[str], bool]
    noted: Collection[Identity]
    sessions: Collection[int]  # in which the commands began; a process in any other has detached
    folders: Collection[Path]  # a socket in one of these serves the task alone
    foreign: Collection[int] = ()  # the sessions of other shells' running commands, which need not be read


class _Seen(NamedTuple):
    process: psutil.Process
    parent: int
    session: int
    mark: str
    host: int | None


def session_members(session: int) -> list[Identity]:
    return [Identity.of(seen.process) for seen in _survey(session)]


def started_for(task_folder: Path | None) -> list[psutil.Process]:
    """With None, for any task of any home."""
    everyone = list(_survey())
    marked = [seen for seen in everyone if seen.mark.startswith(f"{task_folder or ''}/")]
    return [seen.process for seen in _with_kin(marked, everyone)]


def end(ours: Ownership) -> list[SharedServer]:
    """End our processes and their kin. On return they are gone, but for the servers that are returned."""
    began = time.monotonic()
    asked: set[Identity] = set()
    while True:
        found, servers = _find(ours, asked)
        if not found or (waited := time.monotonic() - began) >= _PATIENCE:
            return servers
        for process in found:
            with contextlib.suppress(psutil.Error):
                if waited > _GRACE:
                    process.kill()
                elif Identity.of(process) not in asked:
                    asked.add(Identity.of(process))
                    process.send_signal(signal.SIGTERM)
        time.sleep(min(0.005 + waited / 2, 0.1))


def end_leftovers(home: Home) -> list[SharedServer]:
    """End what the commands of a killed supervisor left running. Returns the servers that were spared."""
    notes = list((home.tasks / NOTES).glob("[0-9]*-[0-9]*"))
    noted = [Identity(*map(int, note.name.split("-"))) for note in notes]
    sessions = {int(note.read_text() or identity.pid) for note, identity in zip(notes, noted, strict=True)}
    folders = (home.worktrees, home.tasks)
    servers = end(Ownership(lambda mark: mark.startswith(f"{home.tasks}/"), set(noted), sessions, folders))
    for note in notes:
        note.unlink()
    return servers


def _find(ours: Ownership, asked: Collection[Identity]) -> tuple[list[psutil.Process], list[SharedServer]]:
    """The processes to end, and the servers to spare."""
    everyone, known = list(_survey(passing_over=ours.foreign)), {*ours.noted, *asked}
    found = _with_kin(
        [one for one in everyone if ours.has_mark(one.mark) or Identity.of(one.process) in known], everyone
    )
    # What was asked to end stays doomed, though the end of its parent may make it look detached.
    unasked = [seen for seen in found if Identity.of(seen.process) not in asked]
    parents = {seen.process.pid for seen in found} | ({os.getpid()} - {1})  # process 1 is given every orphan
    detached = (seen for seen in unasked if seen.session not in ours.sessions and seen.parent not in parents)
    free = (seen for seen in detached if not seen.mark.endswith(CONFINED))
    servers = [server for seen in free if (server := as_shared(seen.process, seen.mark, ours.folders))]
    hosts = {(server.pid, server.mark) for server in servers}
    hosted = [seen for seen in unasked if hosts & {(seen.process.pid, seen.mark), (seen.host, seen.mark)}]
    spared = {seen.process.pid for seen in _with_kin(hosted, unasked)}
    return [seen.process for seen in found if seen.process.pid not in spared], servers


def _with_kin(found: list[_Seen], everyone: list[_Seen]) -> list[_Seen]:
    while True:
        pids, sessions = {seen.process.pid for seen in found}, {seen.session for seen in found}
        kin = [seen for seen in everyone if seen.parent in pids or seen.session in sessions]
        if len(kin) == len(found):
            return found
        found = kin


def _survey(only_session: int | None = None, passing_over: Collection[int] = ()) -> Iterator[_Seen]:
    """The live processes outside our own session."""
    skipped = {0, os.getsid(0), *passing_over}
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            if (session := os.getsid(pid)) in skipped or only_session not in (None, session):
                continue
            process = psutil.Process(pid)
            with process.oneshot():
                if process.status() != psutil.STATUS_ZOMBIE:
                    process.create_time()  # psutil remembers it, for when the process has gone
                    env = _environment_of(process)
                    yield _Seen(process, process.ppid(), session, env.get(MARK, ""), host_of(env))


def _environment_of(process: psutil.Process) -> dict[str, str]:
    """In the middle of an `exec`, a process shows neither an environment nor arguments, so that is waited out."""
    deadline = time.monotonic() + _EXEC_SECONDS
    with contextlib.suppress(psutil.AccessDenied, psutil.NoSuchProcess):  # one that is exiting still holds its ports
        while not (env := process.environ()) and time.monotonic() < deadline:
            if process.cmdline() and not process.environ() and process.cmdline():  # it truly has none
                break
            time.sleep(0.001)
        return env
    return {}
