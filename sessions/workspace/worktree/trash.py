"""Moving, measuring and deleting the files that git does not keep. No link is followed, and no mount crossed."""

import contextlib
import errno
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from sessions.workspace.worktree import mount_points

CACHES = frozenset(
    (
        *("__pycache__", ".hypothesis", ".mypy_cache", ".nox", ".pytest_cache", ".ruff_cache", ".tox", ".venv"),
        *("node_modules", ".next", ".nuxt", ".parcel-cache", ".svelte-kit", ".turbo", ".dart_tool", ".gradle"),
    )
)
_CACHE_MARKS = ("CACHEDIR.TAG", "pyvenv.cfg")


def is_cache(path: Path) -> bool:
    """Whether it is a folder that a tool will make again."""
    return _is_folder(path) and (path.name in CACHES or any(os.path.lexists(path / mark) for mark in _CACHE_MARKS))


def is_filled(path: Path) -> bool:
    """Whether it is a folder with anything in it."""
    return _is_folder(path) and any(path.iterdir())


def files_in(folder: Path) -> list[str]:
    """At every depth, links included."""
    return [str(path.relative_to(folder)) for path in folder.rglob("*") if not _is_folder(path)]


def present(root: Path, paths: Iterable[str]) -> list[str]:
    """Those that exist. Where a file or a link stands in place of one of a path's folders, it is listed instead."""
    found = (next((part for part in _way_to(path) if not _is_folder(root / part)), path) for path in paths)
    return [path for path in dict.fromkeys(found) if os.path.lexists(root / path)]


def _way_to(path: str) -> list[str]:
    return [str(folder) for folder in reversed(Path(path).parents)]


def move(source: Path, destination: Path, paths: Iterable[str]) -> None:
    if not (paths := list(paths)):
        return
    mount_points.require_clear(source, paths)
    _require_room(source, destination, paths)
    for path in paths:
        if os.path.lexists(source / path):  # unless it went with its folder
            _merge(source / path, destination / path)


def put_back(kept: Path, worktree: Path) -> None:
    """Move everything in `kept` to the same place in the worktree."""
    if kept.exists():
        mount_points.require_none(kept)
        _require_room(kept, worktree, ["."])
        _merge(kept, worktree)
        with contextlib.suppress(OSError):  # it holds more
            kept.parent.rmdir()


def _require_room(source: Path, destination: Path, paths: list[str]) -> None:
    """Nothing may land in what is mounted in the destination."""
    for mount in mount_points.inside(destination):
        if mount.parts and os.path.lexists(source / mount) and any(mount_points.meets(mount, path) for path in paths):
            raise mount_points.MountedError(destination / mount)


def _merge(source: Path, destination: Path) -> None:
    """A file at a time where both are folders, so that a move which was cut short can be made again."""
    if _is_folder(source) and _is_folder(destination):
        for child in list(source.iterdir()):
            _merge(child, destination / child.name)
        source.rmdir()
        return
    destination.parent.mkdir(parents=True, exist_ok=True)
    delete(destination)
    try:
        source.rename(destination)
    except PermissionError:  # a read-only folder, or a file in one
        for folder in filter(_is_folder, (source.parent, source)):
            folder.chmod(0o755)
        source.rename(destination)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        shutil.move(source, destination)  # the repository is on another disk


def delete(path: Path) -> None:
    if not _is_folder(path):
        path.unlink(missing_ok=True)
        return
    mount_points.require_none(path)
    try:
        shutil.rmtree(path)
    except PermissionError:  # some tools make their folders read-only
        path.chmod(0o700)
        for parent, names, _ in os.walk(path):
            for folder in filter(_is_folder, (Path(parent, name) for name in names)):
                folder.chmod(0o700)
        shutil.rmtree(path)


def size(folder: Path) -> int:
    """The bytes of disk that the files in it take, without what is mounted there."""
    mounted = {str(folder / mount) for mount in mount_points.inside(folder)}
    total = 0
    for parent, folders, names in () if str(folder) in mounted else os.walk(folder):
        folders[:] = [name for name in folders if f"{parent}/{name}" not in mounted]
        for name in (name for name in names if f"{parent}/{name}" not in mounted):
            with contextlib.suppress(OSError):
                total += Path(parent, name).lstat().st_blocks * 512
    return total


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
