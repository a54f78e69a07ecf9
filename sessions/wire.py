"""The client's end of the supervisor's socket: one request a connection, answered by lines of JSON."""

import contextlib
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from sessions import errors
from sessions.errors import AgentViewError, DisconnectedError
from sessions.home import Home
from sessions.version import __version__

MAX_REQUEST_BYTES = 16_000_000
GREETING = b"\n"
ALREADY_RUNNING = 75  # the exit status of a supervisor that found the lock taken
_START_SECONDS = 60


class Request(msgspec.Struct, kw_only=True):
    method: str
    params: dict[str, Any] = {}
    folder: str
    env: dict[str, str] = {}
    version: str = __version__
    python: str = sys.executable  # starts the successor, if this client is newer than the supervisor


class Answer(msgspec.Struct, omit_defaults=True):
    result: msgspec.Raw = msgspec.Raw(b"null")
    error: str | None = None
    error_type: str = AgentViewError.__name__


class Connection:
    def __init__(self, link: socket.socket, request: Request) -> None:
        self._link = link
        self._closed = False
        try:
            link.sendall(_encode(request))
        except OSError as error:
            link.close()
            raise _disconnected() from error

    def results(self) -> Iterator[msgspec.Raw]:
        """Each result, until `close` is called. Raises what the supervisor reports, or that it went away."""
        with self._link, self._link.makefile("rb") as lines, contextlib.suppress(ConnectionError):
            for line in lines:
                if not line.endswith(b"\n"):
                    break
                answer = msgspec.json.decode(line, type=Answer)
                if answer.error is not None:
                    raise getattr(errors, answer.error_type, AgentViewError)(answer.error)
                yield answer.result
        if not self._closed:
            raise _disconnected()

    def close(self) -> None:
        """Safe from any thread; a reader that is waiting sees the end."""
        self._closed = True
        with contextlib.suppress(OSError):
            self._link.shutdown(socket.SHUT_RDWR)


def connect(home: Home) -> socket.socket | None:
    """A link to the home's supervisor, if it is running."""
    link = socket.socket(socket.AF_UNIX)
    try:
        # The request carries keys, so it goes only to a socket of the user's own.
        if home.socket.parent.stat().st_uid != os.getuid():
            raise AgentViewError(f"{home.socket.parent} belongs to another user. Choose another AGENT_VIEW_HOME.")
        link.connect(str(home.socket))
        # A supervisor that is on its way out can still be connected to, but never greets.
        if link.recv(1) == GREETING:
            return link
    except OSError:
        pass
    link.close()
    return None


def connect_or_start(home: Home, env: dict[str, str]) -> socket.socket:
    deadline = time.monotonic() + _START_SECONDS
    started: subprocess.Popen[bytes] | None = None
    while (link := connect(home)) is None:
        if time.monotonic() > deadline:
            raise AgentViewError(f"The supervisor did not start in {_START_SECONDS} seconds. See {home.log}.")
        if started is None or started.poll() in (0, ALREADY_RUNNING):
            started = start_supervisor(home, env)
        elif started.returncode is not None:
            raise AgentViewError(_last_words(home.log))
        time.sleep(0.01)
    return link


def start_supervisor(
    home: Home, env: dict[str, str], *, python: str = sys.executable, handover: bytes = b""
) -> "subprocess.Popen[bytes]":
    # -E and -P keep the user's folder off the import path: their repository may have a `sessions` of its own.
    command = [python, "-E", "-P", "-m", "sessions.supervisor", *(str(path) for path in home if path)]
    try:
        home.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        home.state.mkdir(mode=0o700, exist_ok=True)
        with home.log.open("ab") as log:
            process = subprocess.Popen(
                command, cwd=home.state, env=env, stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True
            )
    except OSError as error:
        hint = "Check that the folder can be written to, or set AGENT_VIEW_HOME."
        raise AgentViewError(f"Cannot start the supervisor in {home.state}: {error.strerror}. {hint}") from error
    assert process.stdin
    with contextlib.suppress(BrokenPipeError), process.stdin as pipe:
        pipe.write(handover)
    return process


def _encode(request: Request) -> bytes:
    try:
        line = msgspec.json.encode(request) + b"\n"
    except UnicodeEncodeError as error:
        raise AgentViewError("The text or the folder's name is not valid UTF-8. Convert it and try again.") from error
    if len(line) > MAX_REQUEST_BYTES:
        raise AgentViewError("The request is far over the limit of 1 MB of text. Put the text in a file and name it.")
    return line


def _last_words(log: Path) -> str:
    lines = log.read_text(errors="replace").splitlines() or ["It gave no reason; check that the disk is not full."]
    return f"The supervisor could not start. {lines[-1]}"


def _disconnected() -> DisconnectedError:
    return DisconnectedError("The supervisor stopped before it answered. See what was done with `agent-view list`.")
