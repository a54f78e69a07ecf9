"""Files that are marked assume-unchanged or skip-worktree, which git does not look at.

What a set-up writes to one and hides is no part of the work. Once the task edits the file, all of it is.
"""

import hashlib
from pathlib import Path

from sessions.workspace.git.gateway import Git
from sessions.workspace.worktree.worktree import Worktree


def flagged(git: Git) -> list[str]:
    entries = [entry for entry in git.paths("ls-files", "-v") if entry[0] in "hsS"]
    if entries and git.attempt("config", "--type=bool", "core.sparseCheckout").out.strip() == "true":
        entries = [entry for entry in entries if entry[0] == "h"]  # git minds the others by itself
    return [entry[2:] for entry in entries]


def digests(worktree: Worktree) -> dict[str, str]:
    return {path: _digest(worktree.path / path) for path in flagged(worktree.git)}


def reveal_edited(git: Git, worktree: Worktree, paths: list[str]) -> None:
    hidden = worktree.provided.hidden
    edited = {path for path in paths if _digest(worktree.path / path) != hidden.get(path)}
    if listed := "".join(f"{path}\0" for path in flagged(git) if path in edited) if edited else "":
        for option in ("--no-assume-unchanged", "--no-skip-worktree"):
            git("update-index", option, "-z", "--stdin", stdin=listed)


def _digest(path: Path) -> str:
    if path.is_symlink() or not path.is_file():
        return str(path.readlink()) if path.is_symlink() else ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
