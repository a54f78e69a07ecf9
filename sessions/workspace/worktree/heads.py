"""What the worktrees' own files say of a branch. `git worktree list` costs more, and overlooks a rebase or a bisect."""

import os
from pathlib import Path

from sessions.workspace.git.refs import has_reftable
from sessions.workspace.git.repository import HEADS

# While these run HEAD is detached, and the file names the branch that it will return to.
_DETOURS = {"rebase-merge/head-name": "rebase", "rebase-apply/head-name": "rebase", "BISECT_START": "bisect"}


def may_be_on(git_dir: Path, ref: str, besides: Path | None = None) -> bool:
    """False if every HEAD but the one in `besides` is a plain file that names another branch. Otherwise ask git."""
    if has_reftable(git_dir):
        return True
    admins, wanted, ours = git_dir / "worktrees", os.fsencode(ref), str(besides)
    try:
        linked = [entry.path for entry in os.scandir(admins)] if admins.exists() else []
        found = filter(None, (_head_in(folder) for folder in (str(git_dir), *linked) if folder != ours))
        return any(wanted in head or not head.startswith(b"ref:") for head in found)
    except OSError:
        return True


def detour_from(git_dir: Path, branch: str, besides: Path | None = None) -> str | None:
    """The operation, in any worktree but that of `besides`, which will return to the branch when it ends."""
    for folder in {git_dir, *git_dir.glob("worktrees/*")} - {besides}:
        for name, operation in _DETOURS.items():
            file = folder / name
            if file.is_file() and file.read_text(errors="replace").strip() in (HEADS + branch, branch):
                return operation
    return None


def _head_in(folder: str) -> bytes:
    try:
        file = os.open(f"{folder}/HEAD", os.O_RDONLY | os.O_NOFOLLOW)
    except (FileNotFoundError, NotADirectoryError):  # it is half made or half gone, or no worktree at all
        return b""
    try:
        return os.read(file, 4096)
    finally:
        os.close(file)
