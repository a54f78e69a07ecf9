"""git-crypt looks for its keys in the git directory of whichever worktree it runs in."""

import os
from pathlib import Path

from sessions.workspace.git.gateway import Git
from sessions.workspace.worktree.worktree import Worktree


def keys(worktree: Worktree) -> Path | None:
    """Their folder, if the user has unlocked the repository."""
    folders, config = [worktree.git_dir / "git-crypt"], worktree.git_dir / "config"
    if config.is_file() and b"git-crypt" in config.read_bytes():  # only then is it worth a look into every worktree
        folders += worktree.git_dir.glob("worktrees/*/git-crypt")
    return next((folder for folder in folders if (folder / "keys").is_dir() and not folder.is_symlink()), None)


def share(keys: Path, git: Git) -> None:
    """By a link, so that `git-crypt lock` leaves no copy behind."""
    folder = Path(git("rev-parse", "--absolute-git-dir"))
    (folder / "git-crypt").symlink_to(os.path.relpath(keys, folder))
