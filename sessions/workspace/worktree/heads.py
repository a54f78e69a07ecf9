"""Ruling out that a branch is checked out. `git worktree list` costs several times as much for each open task."""

import os
from pathlib import Path

from sessions.workspace.git.refs import has_reftable


def may_be_on(git_dir: Path, ref: str, besides: Path | None = None) -> bool:
    """False if every HEAD but the one in `besides` is a plain file that names something else. Otherwise ask git."""
    if has_reftable(git_dir):
        return True
    admins, wanted, ours = git_dir / "worktrees", os.fsencode(ref), str(besides)
    try:
        linked = [entry.path for entry in os.scandir(admins)] if admins.exists() else []
        return any(wanted in _head_in(folder) for folder in (str(git_dir), *linked) if folder != ours)
    except OSError:
        return True


def _head_in(folder: str) -> bytes:
    try:
        file = os.open(f"{folder}/HEAD", os.O_RDONLY | os.O_NOFOLLOW)
    except (FileNotFoundError, NotADirectoryError):  # it is half made or half gone, or no worktree at all
        return b""
    try:
        return os.read(file, 4096)
    finally:
        os.close(file)
