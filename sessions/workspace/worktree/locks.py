"""Taking turns at a worktree, even with the git processes of a supervisor that was killed."""

import contextlib
import fcntl
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

from sessions.workspace.git.refs import clear_table_lock
from sessions.workspace.worktree.worktree import Worktree

_ORPHAN_SECONDS = 60  # whatever holds on for longer is a daemon that a hook left behind
_STALE_SECONDS = 1
_repositories: dict[Path, threading.Lock] = {}


@contextlib.contextmanager
def claimed(worktree: Worktree) -> Iterator[Worktree]:
    """The worktree, once no earlier git process of ours is at work on it."""
    worktree.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _locked(worktree) as lock:
        try:
            clear_table_lock(worktree.git_dir)
            for ref in (worktree.owner_ref, worktree.saved_ref):
                (worktree.git_dir / f"{ref}.lock").unlink(missing_ok=True)
            yield replace(worktree, gateway=replace(worktree.gateway, locks=(lock.fileno(),)))
        finally:
            fcntl.flock(lock, fcntl.LOCK_UN)  # closing would leave it with any daemon that inherited it


def _locked(worktree: Worktree) -> IO[bytes]:
    path, deadline = worktree.folder / "worktree.lock", time.monotonic() + _ORPHAN_SECONDS
    while True:
        lock = path.open("wb")
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return lock
        lock.close()
        worktree.gateway.check_cancel()
        time.sleep(0.05)
        if time.monotonic() > deadline:
            path.unlink()


@contextlib.contextmanager
def one_at_a_time(worktree: Worktree) -> Iterator[None]:
    """For changing a repository's list of worktrees, since git trips over an entry that is half there."""
    lock = _repositories.setdefault(worktree.git_dir, threading.Lock())
    while not lock.acquire(timeout=0.1):
        worktree.gateway.check_cancel()
    try:
        yield
    finally:
        lock.release()


def clear_stale_locks(worktree: Worktree) -> None:
    """Remove what a git command that was killed left on the task's own index, HEAD and branch."""
    locks = [worktree.git_dir / f"{worktree.branch_ref}.lock"]
    if admin := worktree.admin:
        locks += admin.glob("*.lock")
        clear_table_lock(admin)
    for lock in locks:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            found = lock.stat()
            time.sleep(_STALE_SECONDS)
            if lock.stat().st_mtime_ns == found.st_mtime_ns and not git_runs_in(worktree.path):
                lock.unlink()


def git_runs_in(folder: Path) -> bool:
    import psutil

    places = (process.info["cwd"] for process in psutil.process_iter(["name", "cwd"]) if process.info["name"] == "git")
    return any(place and Path(place).is_relative_to(folder) for place in places)
