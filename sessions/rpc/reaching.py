"""Finding the home's supervisor, and starting it when there is none."""

import contextlib
import fcntl
import math
import os
import socket
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sessions.errors import AgentViewError, UnresponsiveError
from sessions.home import Home

if TYPE_CHECKING:
    import subprocess

# The first release sends and reads the newline alone. Its clients take the space for part of the JSON that follows.
GREETING = b"\n "
CODE = str(Path(__file__).resolve().parents[2])  # the folder that holds this install's packages
ALREADY_RUNNING = 75  # the exit status of a supervisor that found the lock taken
PATIENCE_SECONDS = 15  # for a greeting
_START_SECONDS = 60
_KILLED = -9  # which says nothing against the next one
_SUPERVISOR = "sessions.supervisor"


class Greeted(NamedTuple):
    link: socket.socket
    by_first_release: bool


def connect(home: Home, deadline: float = math.inf) -> Greeted | None:
    """A link to the home's supervisor, if it is running."""
    link = socket.socket(socket.AF_UNIX)
    link.settimeout(patience(deadline))
    try:
        require_own_folder(home.socket)
        link.connect(str(home.socket))
        # A supervisor that is on its way out can still be connected to, but never greets.
        if greeting := link.recv(len(GREETING)):
            return Greeted(link, by_first_release=greeting != GREETING)
    except TimeoutError:
        link.close()
        raise unresponsive(home) from None
    except OSError:
        pass
    link.close()
    return None


def connect_or_start(home: Home, env: dict[str, str], deadline: float = math.inf, module: str = _SUPERVISOR) -> Greeted:
    give_up_at = time.monotonic() + _START_SECONDS
    started: subprocess.Popen[bytes] | None = None
    while (greeted := connect(home, deadline)) is None:
        if time.monotonic() > give_up_at:
            raise AgentViewError(f"The supervisor did not start in {_START_SECONDS} seconds. See {home.log}.")
        if started is None or started.poll() in (0, ALREADY_RUNNING, _KILLED):
            started = None if _is_locked(home) else start_supervisor(home, env, module=module)
        elif started.returncode is not None:
            raise AgentViewError(_last_words(home.log))
        time.sleep(0.01)
    return greeted


def require_own_folder(socket_path: Path) -> None:
    """A request carries keys, so it goes only through a socket of the user's own."""
    if socket_path.parent.stat().st_uid != os.getuid():
        raise AgentViewError(f"{socket_path.parent} belongs to another user. Choose another AGENT_VIEW_HOME.")


def patience(deadline: float) -> float:
    return min(max(deadline - time.monotonic(), 1), PATIENCE_SECONDS)


def unresponsive(home: Home) -> UnresponsiveError:
    pid = "PID"
    with contextlib.suppress(OSError, ValueError):
        pid = str(int(home.pid.read_text()))
    return UnresponsiveError(
        f"The supervisor does not answer. If it was suspended, `kill -CONT {pid}` resumes it. If it hangs, "
        f"`kill -9 {pid}` ends it; the next command starts another, and its tasks resume."
    )


def start_supervisor(
    home: Home, env: dict[str, str], *, python: str = sys.executable, handover: bytes = b"", module: str = _SUPERVISOR
) -> "subprocess.Popen[bytes]":
    import subprocess  # here, since most commands find a supervisor running and every millisecond shows

    # -E and -P keep the user's folder off the import path: their repository may have a `sessions` of its own.
    command = [python, "-E", "-P", "-m", module, *(str(path) for path in home if path)]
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


def _is_locked(home: Home) -> bool:
    """By one that is starting or leaving. Another would lose the race for the lock, and only slow that one down."""
    try:
        with home.lock.open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _last_words(log: Path) -> str:
    lines = log.read_text(errors="replace").splitlines() or ["It gave no reason; check that the disk is not full."]
    return f"The supervisor could not start. {lines[-1]}"
