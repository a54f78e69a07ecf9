"""Whether this supervisor should make way, and for which install."""

import os
import re
import sys
from pathlib import Path
from typing import NamedTuple

from sessions.rpc.messages import CODE, Request
from sessions.version import __version__


class Successor(NamedTuple):
    python: str
    env: dict[str, str]


class Succession:
    def __init__(self) -> None:
        self._files = [str(file) for package in ("sessions", "goals") for file in Path(CODE, package).rglob("*.py")]
        self._as_started = self._stamps()

    def successor_for(self, request: Request, *, asks_for_more: bool) -> Successor | None:
        """Two installs of one version never displace each other, unless one has a call that the other lacks."""
        if not request.env:
            return None
        theirs, ours = release(request.version), release(__version__)
        is_newer = request.code != CODE and (theirs > ours or (theirs == ours and request.code and asks_for_more))
        if (is_newer or not _is_installed(sys.executable, CODE)) and _is_installed(request.python, request.code):
            return Successor(request.python, request.env)
        if self._stamps() != self._as_started and _is_installed(sys.executable, CODE):
            return Successor(sys.executable, request.env)
        return None

    def _stamps(self) -> list[tuple[int, int, int]]:
        try:
            return [(found.st_ino, found.st_mtime_ns, found.st_size) for found in map(os.stat, self._files)]
        except OSError:
            return []


def _is_installed(python: str, code: str | None) -> bool:
    return os.access(python, os.X_OK) and (code is None or os.access(f"{code}/sessions/supervisor", os.F_OK))


def release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,9}", version)[:3]]
