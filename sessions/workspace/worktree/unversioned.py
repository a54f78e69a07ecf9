"""What a worktree holds that git does not, and stamps that tell when its source changes. Everything here blocks."""

import contextlib
import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from sessions.workspace.git import sources
from sessions.workspace.worktree import mount_points, snapshots, trash
from sessions.workspace.worktree.worktree import Worktree


class Unversioned(NamedTuple):
    files: set[str]  # ignored ones, and inner repositories, which end in a slash
    outputs: set[str]  # ignored folders that tools usually fill, which do too


def scan(worktree: Worktree, named: Iterable[str] = ()) -> Unversioned:
    """Caches and mounts are passed over. A file in an output folder is listed only if it is `named`."""
    git, private = snapshots.private_index(worktree), set(worktree.provided.private)
    others = ("ls-files", "--others", "--exclude-standard")
    ignored = git.paths(*others, "--ignored", "--directory")
    skipped = private | set(map(str, mount_points.inside(worktree.path)))
    entries = {path for entry in ignored for path in _entries(worktree.path, entry.rstrip("/"), skipped)}
    outputs = {path for path in entries if path.endswith("/") and sources.is_output_folder(Path(path).name)}
    files = (entries - outputs) | {path for path in git.paths(*others) if path.endswith("/")}
    folders = tuple(entry for entry in ignored if entry.endswith("/"))
    for path in named:
        above = (worktree.path / folder for folder in Path(path).parents[:-1])
        if path.startswith(folders) and path not in private and not any(map(trash.is_cache, above)):
            files |= {path} if (worktree.path / path).is_file() else set()
    return Unversioned(*(set(mount_points.clear_among(worktree.path, paths)) for paths in (files, outputs)))


def stamp(path: Path) -> str:
    """Empty for anything but a source file, so that logs and databases may change freely."""
    if not (sources.is_source(path.name) and os.access(path, os.R_OK) and path.is_file()):
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def folder_stamp(folder: Path) -> str:
    """Empty if it holds no source. It may be large, so no file is read."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not trash.is_cache(Path(parent, name))]
        for file in (Path(parent, name) for name in names if sources.is_source(name)):
            with contextlib.suppress(OSError):  # a watcher may be at work
                found.append((str(file), file.lstat().st_mtime_ns))
    return hashlib.sha256(ascii(sorted(found)).encode()).hexdigest() if found else ""


def _entries(root: Path, name: str, skipped: set[str]) -> Iterator[str]:
    path = root / name
    if name in skipped:
        return
    if path.is_symlink() or not path.is_dir():
        yield name
    elif trash.is_cache(path) or not os.access(path, os.R_OK | os.X_OK):
        return
    elif sources.is_output_folder(path.name) or (path / ".git").exists():
        yield f"{name}/"
    else:
        for inner in path.iterdir():
            yield from _entries(root, f"{name}/{inner.name}", skipped)
