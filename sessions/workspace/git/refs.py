"""What differs between refs that are files and refs in a reftable."""

import contextlib
import time
from pathlib import Path

_STALE_SECONDS = 1


def has_reftable(git_dir: Path) -> bool:
    return (git_dir / "reftable").is_dir()


def clear_table_lock(git_dir: Path) -> None:
    """Remove the lock that a killed git left on a reftable, where it keeps every ref from changing.

    Any git of any worktree may have taken it, but one that lives keeps the file open.
    """
    lock = git_dir.resolve() / "reftable/tables.list.lock"
    with contextlib.suppress(FileNotFoundError):
        found, deadline = _identity(lock), time.monotonic() + _STALE_SECONDS
        while _identity(lock) == found and time.monotonic() < deadline:
            time.sleep(0.01)
        if _identity(lock) == found and not _open_in_git(lock) and _identity(lock) == found:
            lock.unlink()


def _identity(file: Path) -> tuple[int, int]:
    found = file.stat()
    return found.st_ino, found.st_ctime_ns


def _open_in_git(file: Path) -> bool:
    import psutil

    for process in psutil.process_iter(["name"]):
        with contextlib.suppress(psutil.Error):
            if process.info["name"].startswith("git") and str(file) in (each.path for each in process.open_files()):
                return True
    return False
