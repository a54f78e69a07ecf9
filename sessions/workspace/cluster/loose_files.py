"""The files that are in no tree: ignored ones, and inner repositories. Everything here blocks.

They cross too, so that the rules on what a check may see hold for what was written on a worker. Caches, such as
`.venv`, stay where they were made. No link is followed, since a confined command may have put one in the way.
"""

import contextlib
import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO

from sessions.errors import AgentViewError
from sessions.workspace.cluster.messages import Stamp
from sessions.workspace.cluster.wire import BLOCK
from sessions.workspace.worktree import trash
from sessions.workspace.worktree.unlinked import folder_of

Stamped = dict[bytes, Stamp]


def survey(root: Path, tops: Iterable[str]) -> Stamped:
    names = {top.rstrip("/") for top in tops}
    outside = (name for name in names if not is_cached(root, os.fsencode(name)))
    return {os.fsencode(name): stamp for top in outside for name, stamp in _walk(root, top)}


def is_cached(root: Path, name: bytes) -> bool:
    path = Path(os.fsdecode(name))
    return os.path.lexists(root / path) and any(trash.is_cache(root / up) for up in (path, *path.parents[:-1]))


def _walk(root: Path, name: str) -> Iterator[tuple[str, Stamp]]:
    if (stamp := stamp_of(root / name)) and not (stat.S_ISDIR(stamp.mode) and trash.is_cache(root / name)):
        yield name, stamp
        with contextlib.suppress(OSError):
            for inner in (root / name).iterdir() if stat.S_ISDIR(stamp.mode) else ():
                yield from _walk(root, f"{name}/{inner.name}")


def stamp_of(path: Path) -> Stamp | None:
    """None for what cannot be copied, such as a socket."""
    with contextlib.suppress(OSError):
        found = path.lstat()
        if stat.S_ISDIR(found.st_mode):
            return Stamp(stat.S_IFDIR)
        if stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode):
            return Stamp(stat.S_IFMT(found.st_mode) | found.st_mode & 0o777, found.st_size, found.st_mtime_ns)
    return None


def place_of(root: Path, name: bytes) -> Path:
    parts = os.fsdecode(name).split("/")
    if {"", ".", ".."} & set(parts) or parts[0].lower() == ".git" or b"\0" in name:
        raise AgentViewError(f"A worker sent {name!r}, which is none of the task's files. Tell whoever runs it.")
    return root.joinpath(*parts)


def load(path: Path, stamp: Stamp, cargo: IO[bytes], keys: Sequence[bytes]) -> bool:
    """Add its content to the cargo, unless that holds one of the keys. Raises `OSError`."""
    if stat.S_ISDIR(stamp.mode):
        return True
    with folder_of(path) as folder:
        if stat.S_ISLNK(stamp.mode):
            cargo.write(os.fsencode(os.readlink(path.name, dir_fd=folder)))
            return True
        handle = os.open(path.name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    with os.fdopen(handle, "rb") as file:
        before, overlap = b"", max(map(len, keys), default=1)
        while data := file.read(BLOCK):
            if any(key in before + data for key in keys):
                return False
            cargo.write(data)
            before = data[-overlap:]
    return True


def put(path: Path, stamp: Stamp, cargo: IO[bytes], size: int) -> None:
    """In place of whatever is there. It keeps its time, so that the two sides' stamps can be compared."""
    with folder_of(path, create=True) as folder:
        there = stamp_of(path)
        if there and stat.S_ISDIR(there.mode):
            if stat.S_ISDIR(stamp.mode):
                return
            shutil.rmtree(path.name, dir_fd=folder)
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path.name, dir_fd=folder)
        if stat.S_ISDIR(stamp.mode):
            os.mkdir(path.name, dir_fd=folder)
            return
        if stat.S_ISLNK(stamp.mode):
            os.symlink(cargo.read(size), path.name, dir_fd=folder)
        else:
            with os.fdopen(
                os.open(path.name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb"
            ) as file:
                file.writelines(cargo.read(min(BLOCK, size - start)) for start in range(0, size, BLOCK))
                os.fchmod(file.fileno(), stamp.mode & 0o777)
        os.utime(path.name, ns=(stamp.changed, stamp.changed), dir_fd=folder, follow_symlinks=False)


def remove(path: Path) -> None:
    """A folder goes only once it is empty."""
    with contextlib.suppress(FileNotFoundError, NotADirectoryError), folder_of(path) as folder:
        if stat.S_ISDIR(os.stat(path.name, dir_fd=folder, follow_symlinks=False).st_mode):
            with contextlib.suppress(OSError):
                os.rmdir(path.name, dir_fd=folder)
        else:
            os.unlink(path.name, dir_fd=folder)
