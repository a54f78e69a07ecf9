"""Which sandbox this machine offers. In a trial, a write inside must work, and one outside and a connection fail."""

import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from sessions.config import Config
from sessions.errors import AgentViewError
from sessions.task import Permissions
from sessions.text import one_line
from sessions.workspace.execution.sandbox import allowlist
from sessions.workspace.execution.sandbox.bubblewrap import BASE, ISOLATION, Namespaces, Programs, cannot_start

_SECONDS = 30
_TRIAL = 'echo > "$1/inside/file" && ! (echo > "$1/file") 2>&- && ! (: <> "/dev/tcp/127.0.0.1/$2") 2>&-'


def bubblewrap_here(env: Mapping[str, str]) -> Programs | None:
    """None means that nono stands in for it. Raises where neither works."""
    try:
        return _working_bubblewrap(env)
    except AgentViewError as first:
        try:
            _try_nono()
        except AgentViewError as second:
            raise AgentViewError(f"{first} {second}") from None
    return None


def sandbox_problem(env: Mapping[str, str]) -> str | None:
    """Why commands cannot be confined here and what to do about it, or None if a trial command was."""
    try:
        bubblewrap_here(env)
    except AgentViewError as error:
        return str(error)
    return None


def default_permissions(config: Config, env: Mapping[str, str]) -> Permissions:
    return config.permissions or ("ask" if sandbox_problem(env) else "sandbox")


def sandbox_name(env: Mapping[str, str]) -> str:
    """Of a sandbox that works. On Linux, the second one comes with the way to the first."""
    try:
        _working_bubblewrap(env)
    except AgentViewError as why_not:
        return "Seatbelt." if sys.platform == "darwin" else f"Landlock, which allows less than bubblewrap. {why_not}"
    return "bubblewrap."


def _working_bubblewrap(env: Mapping[str, str]) -> Programs:
    if sys.platform != "linux":
        raise AgentViewError("bubblewrap needs Linux.")
    return _try_bubblewrap(Programs.on_path(env))


@cache  # a failure raises and is not remembered, so a fix takes effect at once
def _try_bubblewrap(programs: Programs) -> Programs:
    try:
        with closing(Namespaces(programs)) as shared:
            start = [*shared.entry(loopback=True), programs.bwrap, *ISOLATION, *BASE]
            complaint = _trial(lambda inside: [*start, "--bind", str(inside), str(inside), "--"])
    except OSError as error:
        complaint = str(error)
    if complaint:
        raise cannot_start(complaint)
    return programs


@cache
def _try_nono() -> None:
    if not find_spec("nono_py"):
        raise AgentViewError("The second sandbox, nono-py, has no build for this machine.")
    if complaint := _trial(lambda inside: allowlist.entry([Path("/")], [inside], ports=[1])):
        raise AgentViewError(f"The second sandbox, nono-py, does not hold here ({one_line(complaint)}).")


def _trial(entry: Callable[[Path], list[str]]) -> str | None:
    with tempfile.TemporaryDirectory() as name, socket.create_server(("127.0.0.1", 0)) as server:
        folder = Path(name).resolve()
        (folder / "inside").mkdir()
        argv = [*entry(folder / "inside"), "bash", "-c", _TRIAL, "-", str(folder), str(server.getsockname()[1])]
        try:
            done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, env={}, timeout=_SECONDS)
        except subprocess.TimeoutExpired:
            return f"no answer in {_SECONDS} seconds"
    last_words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    return (last_words or "a trial command was not confined") if done.returncode else None
