"""The program that an actor starts. It outlives the actor and the runner, and then ends what their commands left.

Its input is the connection to the supervisor, which so closes only once all of that has ended.
"""

import asyncio
import contextlib
import fcntl
import os
import socket
import sys
import time
import traceback
from pathlib import Path
from typing import IO

from sessions.errors import AgentViewError
from sessions.home import Home
from sessions.workspace.cluster.mirror import WorkerMirror
from sessions.workspace.cluster.runner import WorkerRunner
from sessions.workspace.execution.processes import end_leftovers
from sessions.workspace.worktree import trash

_UNUSED_SECONDS = 7 * 24 * 3600


def main(task_id: str, node: str) -> None:
    if os.fork():  # Ray kills an actor's children with it
        return
    os.setsid()
    connection = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    mirrors = Home.locate(os.environ).data / "mirrors"
    mirrors.mkdir(mode=0o700, parents=True, exist_ok=True)
    mirror = WorkerMirror(mirrors.resolve() / task_id, task_id)
    with _locked(mirror.home.data, wait=True):  # an earlier guard may still be at work
        end_leftovers(mirror.home)  # or it may have been killed
        if not (runner := os.fork()):
            try:
                asyncio.new_event_loop().run_until_complete(WorkerRunner.serve(connection, mirror, node))
            except BaseException:
                traceback.print_exc()
            os._exit(0)
        os.waitpid(runner, 0)
        end_leftovers(mirror.home)
    connection.close()
    _sweep(mirrors)


def _locked(mirror: Path, *, wait: bool) -> IO[bytes]:
    lock = mirror.with_suffix(".lock").open("ab")
    fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    os.utime(lock.fileno())
    return lock


def _sweep(mirrors: Path) -> None:
    """A mirror has nothing but caches that home lacks, and its task may never come back to say that it is done."""
    for lock in mirrors.glob("*.lock"):
        with contextlib.suppress(OSError, AgentViewError):
            if time.time() - lock.stat().st_mtime > _UNUSED_SECONDS:
                with _locked(lock.with_suffix(""), wait=False):
                    trash.delete(lock.with_suffix(""))
                    lock.unlink()


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)
