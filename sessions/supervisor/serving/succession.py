"""Whether this supervisor should make way, and for which install."""

import os
import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

from sessions.rpc import calls
from sessions.rpc.messages import Request
from sessions.rpc.reaching import CODE
from sessions.version import __version__

_POLLED = {kind.method() for kind in (calls.ListTasks, calls.GetTask, calls.GetEvents, calls.GetDiff)}


class Successor(NamedTuple):
    python: str
    env: dict[str, str]


class Succession:
    def __init__(self) -> None:
        self._files = [file for package in ("sessions", "goals") for file in _modules(f"{CODE}/{package}")]
        self._folders = list(set(map(os.path.dirname, self._files)))
        self._folders_when_checked = _stamps(self._folders)
        self._as_started = _stamps(self._files)

    def successor_for(self, request: Request, *, asks_for_more: bool) -> Successor | None:
        """Two installs of one version never displace each other, unless one has a call that the other lacks."""
        if not request.env:
            return None
        theirs, ours = release(request.version), release(__version__)
        is_newer = request.code != CODE and (theirs > ours or (theirs == ours and request.code and asks_for_more))
        if (is_newer or not _is_installed(sys.executable, CODE)) and _is_installed(request.python, request.code):
            return Successor(request.python, request.env)
        if self._is_outdated(request, asks_for_more) and _is_installed(sys.executable, CODE):
            return Successor(sys.executable, request.env)
        return None

    def files_are_as_started(self) -> bool:
        folders = _stamps(self._folders)
        unchanged = _stamps(self._files) == self._as_started
        self._folders_when_checked = folders if unchanged else []
        return unchanged

    def _is_outdated(self, request: Request, asks_for_more: bool) -> bool:
        """Installers and git replace files, which shows in the folders. An edit in place waits for any other call."""
        only_reads = request.method in _POLLED and request.version == __version__ and not asks_for_more
        if only_reads and (folders := _stamps(self._folders)) and folders == self._folders_when_checked:
            return False
        return not self.files_are_as_started()


def _modules(package: str) -> Iterator[str]:
    for folder, folders, names in os.walk(package):
        folders[:] = set(folders) - {"__pycache__"}
        yield from (f"{folder}/{name}" for name in names if name.endswith(".py"))


def _stamps(paths: list[str]) -> list[tuple[int, int, int]]:
    try:
        return [(found.st_ino, found.st_mtime_ns, found.st_size) for found in map(os.stat, paths)]
    except OSError:
        return []


def _is_installed(python: str, code: str | None) -> bool:
    return os.access(python, os.X_OK) and (code is None or os.access(f"{code}/sessions/supervisor", os.F_OK))


def release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,9}", version)[:3]]
