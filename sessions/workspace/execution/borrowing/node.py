"""A `node_modules` of the task's own, in which a workspace's packages lead to the task's files."""

import os
import shutil
from pathlib import Path

from sessions.workspace.worktree.worktree import Worktree

FOLDER = "node_modules"
CACHES = (".cache", ".tmp", ".vite", ".vite-temp", ".vitest")


def mirror(source: Path, place: Path, worktree: Worktree, *, copy: bool) -> None:
    """With `copy`, all of it. Otherwise each package is a link to the user's, for a task that cannot write there."""
    worktree.gateway.check_cancel()
    place.mkdir(exist_ok=True)
    for entry in source.iterdir():
        own = place / entry.name
        if entry.is_symlink():
            own.symlink_to(_target_for(entry, own, worktree))
        elif entry.is_file():
            shutil.copy2(entry, own)
        elif not entry.is_dir() or (source.name == FOLDER and entry.name in CACHES):
            continue
        elif copy or entry.name == ".bin" or entry.name.startswith("@"):
            mirror(entry, own, worktree, copy=copy)
        else:
            own.symlink_to(entry)


def _target_for(link: Path, own: Path, worktree: Worktree) -> str | Path:
    target = Path(os.path.normpath(link.parent / link.readlink()))
    if target.is_relative_to(worktree.checkout):
        return os.path.relpath(worktree.twin(target), own.parent)
    return target
