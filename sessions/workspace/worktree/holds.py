"""What keeps a worktree in its place: `git worktree lock`, or something that is mounted in it."""

import shlex

from sessions.text import one_line, well_formed
from sessions.workspace.worktree import mount_points
from sessions.workspace.worktree.worktree import Worktree

_GITS_OWN = "initializing"  # the reason while `git worktree add` runs, which stays if it is killed


def on(worktree: Worktree) -> str | None:
    """The cause and the next step."""
    try:
        for folder in filter(None, (worktree.path, worktree.admin)):
            mount_points.require_none(folder)
    except mount_points.MountedError as error:
        return str(error)
    return _lock(worktree)


def _lock(worktree: Worktree) -> str | None:
    if not (admin := worktree.admin):
        return None
    try:
        reason = one_line((admin / "locked").read_text(errors="replace"))
    except FileNotFoundError:
        return None
    if reason == _GITS_OWN:
        return None
    path, why = well_formed(str(worktree.path)), f" ({reason})" if reason else ""
    absent = "" if worktree.path.is_dir() else "Its folder is not there; if it is on another disk, connect that. "
    return (
        f"The worktree at {path} is locked{why}. {absent}"
        f"To let it go, run `git worktree unlock {shlex.quote(path)}`, then try again."
    )
