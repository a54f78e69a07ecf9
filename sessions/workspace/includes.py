"""`.worktreeinclude`: the ignored files of the user's checkout that a new worktree gets a copy of."""

import os
import shutil
from pathlib import Path

from sessions.workspace.worktree import Worktree

FILE_NAME = ".worktreeinclude"


def copy_included(worktree: Worktree) -> list[str]:
    """Returns the files that were not copied because the worktree does not ignore them, so they would be committed."""
    checkout = Path(worktree.task.repo)
    if not (checkout / FILE_NAME).is_file():
        return []
    listed = worktree.gateway.at(checkout).paths("ls-files", "--others", "--ignored", f"--exclude-from={FILE_NAME}")
    wanted = [path for path in listed if not os.path.lexists(worktree.path / path)]
    asked = worktree.git.attempt("check-ignore", "-z", "--stdin", stdin="".join(f"./{path}\0" for path in wanted))
    ignored = {path.removeprefix("./") for path in asked.out.split("\0")[:-1]}
    for path in sorted(ignored, key=lambda path: (checkout / path).is_symlink()):
        worktree.gateway.check_cancel()
        _copy(checkout / path, worktree.path / path, worktree.path)
    return [path for path in wanted if path not in ignored]


def _copy(source: Path, destination: Path, root: Path) -> None:
    """A link stays one only if it leads to something in the worktree, so that no write gets out through it."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    if source.is_symlink():
        reached = (destination.parent / source.readlink()).resolve()
        if reached.is_relative_to(root) and reached.exists():
            destination.symlink_to(source.readlink())
            return
    if source.is_dir():
        shutil.copytree(source, destination, ignore_dangling_symlinks=True, dirs_exist_ok=True)
    elif source.is_file():
        shutil.copy2(source, destination)
