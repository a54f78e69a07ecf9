"""The supervisor's process. Clients start it; see `sessions.rpc.reaching.start_supervisor`."""

import asyncio
import contextlib
import fcntl
import gc
import logging
import os
import resource
import sys
import time
from pathlib import Path

import msgspec

from sessions.home import Home
from sessions.rpc import reaching

_KEPT_VARIABLES = ("PATH", "HOME", "TMPDIR", "LANG", "LC_", "SSL_CERT_")
_TRIES_FOR_THE_LOCK = 100
_RESERVED_SECONDS = 10
_OPEN_FILES = 10_240  # the most that macOS allows; its default of 256 would not serve a hundred tasks


def main(home: Home) -> int:
    handover = sys.stdin.buffer.read()
    lock = os.open(home.lock, os.O_RDWR | os.O_CREAT, 0o600)
    if not _acquire(lock, home) or (not handover and _is_reserved(home)):
        return reaching.ALREADY_RUNNING
    with contextlib.suppress(OSError):  # on a full disk, the store says what is wrong
        home.handover.unlink(missing_ok=True)
        home.pid.write_text(str(os.getpid()))
    logging.basicConfig(format="%(asctime)s %(name)s: %(message)s")
    _allow_many_files()
    env = _take_environment()

    gc.disable()  # code lasts as long as the process, so no collection need look at it
    # Imported late, so that a process that loses the race for the lock costs little.
    from sessions.store import Store
    from sessions.supervisor.assembly import supervise
    from sessions.supervisor.core.environments import Env
    from sessions.supervisor.core.faults import describe

    gc.freeze()
    gc.enable()
    try:
        store = Store(home.database)
        in_memory = msgspec.json.decode(handover or b"{}", type=dict[str, Env])
        successor = asyncio.new_event_loop().run_until_complete(supervise(home, store, env, in_memory))
    except Exception as fault:
        print(describe(fault), file=sys.stderr)  # the client shows the log's last line
        return 1
    store.close()
    if successor:
        secrets = msgspec.json.encode(in_memory)
        with contextlib.suppress(OSError):
            home.handover.touch()
        reaching.start_supervisor(home, successor.env, python=successor.python, handover=secrets)
    home.pid.unlink(missing_ok=True)
    fcntl.flock(lock, fcntl.LOCK_UN)
    return 0


def _acquire(lock: int, home: Home) -> bool:
    """The holder may be on its way out. If it is serving, give up at once, lest we take over when it is stopped."""
    for _ in range(_TRIES_FOR_THE_LOCK):
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        if home.socket.exists():
            return False
        time.sleep(0.01)
    return False


def _is_reserved(home: Home) -> bool:
    """A client may start a supervisor just ahead of the successor, which alone has the secrets."""
    with contextlib.suppress(OSError):
        return abs(time.time() - home.handover.stat().st_mtime) < _RESERVED_SECONDS
    return False


def _take_environment() -> dict[str, str]:
    """Tasks bring their own environments. Nothing of the starter's may reach them through a library that reads ours."""
    env = dict(os.environ)
    for name in env:
        if not (name.startswith(_KEPT_VARIABLES) or name.upper().endswith("_PROXY")):
            del os.environ[name]
    return env


def _allow_many_files() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _OPEN_FILES:
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, _OPEN_FILES) if hard >= 0 else _OPEN_FILES, hard))


if __name__ == "__main__":
    # Without waiting for threads: what they leave unfinished is recovered at the next start, as after a crash.
    os._exit(main(Home(*map(Path, sys.argv[1:]))))
