"""The supervisor's process. Clients start it; see `sessions.wire.start_supervisor`."""

import asyncio
import logging
import os
import resource
import sys
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from sessions import wire
from sessions.home import Home

_KEPT_VARIABLES = ("PATH", "HOME", "TMPDIR", "LANG", "LC_", "SSL_CERT_")
_OPEN_FILES = 10_240  # the most that macOS allows; its default of 256 would not serve a hundred tasks


def main(home: Home) -> int:
    handover = sys.stdin.buffer.read()
    lock = FileLock(home.lock, mode=0o600)
    try:
        lock.acquire(timeout=1)
    except Timeout:
        return wire.ALREADY_RUNNING
    logging.basicConfig(format="%(asctime)s %(name)s: %(message)s")
    _allow_many_files()
    env = _take_environment()

    # Imported late, so that a process that loses the race for the lock costs little.
    from sessions.store import Store
    from sessions.supervisor.assembly import supervise
    from sessions.supervisor.environments import Env, Environments
    from sessions.supervisor.faults import describe

    try:
        store = Store(home.database)
        environments = Environments(store, home, env, msgspec.json.decode(handover or b"{}", type=dict[str, Env]))
        successor = asyncio.new_event_loop().run_until_complete(supervise(home, store, environments, env))
    except Exception as fault:
        print(describe(fault), file=sys.stderr)  # the client shows the log's last line
        return 1
    store.close()
    if successor:
        secrets = msgspec.json.encode(environments.in_memory)
        wire.start_supervisor(home, successor.env, python=successor.python, handover=secrets)
    lock.release()
    return 0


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
