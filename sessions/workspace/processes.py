"""Finding and ending the processes that commands started. Everything here blocks.

A process is ours if it carries our mark in its environment, if we noted its pid and start time, or if it descends
from or shares a session with one of those. So a pid that has passed to another program is never signalled.
"""

import contextlib
import os
import signal
import time
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

import psutil

from sessions.home import Home

MARK = "AGENT_VIEW_COMMAND"  # the task's folder, "/", and a token of the command's own
NOTES = ".running"  # beside the tasks' folders: an empty file for each noted process

_GRACE = 1.0  # seconds between asking and forcing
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


class _Seen(NamedTuple):
    process: psutil.Process
    parent: int
    session: int
    mark: str


def session_members(session: int) -> list[Identity]:
    return [Identity.of(seen.process) for seen in _survey(session)]


def end(is_ours: Callable[[str], bool], noted: Collection[Identity]) -> None:
    """End the processes with these marks or identities, and their kin. On return they are gone."""
    began = time.monotonic()
    asked: set[Identity] = set()
    while (found := _find(is_ours, {*noted, *asked})) and (waited := time.monotonic() - began) < _PATIENCE:
        for process in found:
            with contextlib.suppress(psutil.Error):
                if waited > _GRACE:
                    process.kill()
                elif Identity.of(process) not in asked:
                    asked.add(Identity.of(process))
                    process.send_signal(signal.SIGTERM)
        time.sleep(min(0.005 + waited / 2, 0.1))


def end_leftovers(home: Home) -> None:
    """End what the commands of a killed supervisor left running."""
    notes = list((home.tasks / NOTES).glob("[0-9]*-[0-9]*"))
    end(lambda mark: mark.startswith(f"{home.tasks}/"), {Identity(*map(int, note.name.split("-"))) for note in notes})
    for note in notes:
        note.unlink()


def _find(is_ours: Callable[[str], bool], noted: Collection[Identity]) -> list[psutil.Process]:
    everyone = list(_survey())
    found = [seen for seen in everyone if is_ours(seen.mark) or Identity.of(seen.process) in noted]
    while True:
        pids, sessions = {seen.process.pid for seen in found}, {seen.session for seen in found}
        kin = [seen for seen in everyone if seen.parent in pids or seen.session in sessions]
        if len(kin) == len(found):
            return [seen.process for seen in found]
        found = kin


def _survey(only_session: int | None = None) -> Iterator[_Seen]:
    """The live processes outside our own session."""
    own_session = os.getsid(0)
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            if (session := os.getsid(pid)) in (0, own_session) or only_session not in (None, session):
                continue
            process = psutil.Process(pid)
            with process.oneshot():
                if process.status() != psutil.STATUS_ZOMBIE:
                    process.create_time()  # psutil remembers it, for when the process has gone
                    yield _Seen(process, process.ppid(), session, _mark_of(process))


def _mark_of(process: psutil.Process) -> str:
    try:
        return process.environ().get(MARK, "")
    except psutil.AccessDenied:
        return ""
