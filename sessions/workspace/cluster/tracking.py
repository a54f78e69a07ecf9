"""Carries `git add -f` and `git rm --cached` across. Everything here blocks.

Only the index says whether an ignored file is tracked. Left as it was, it would undo either in a later scan.
"""

import os
from collections.abc import Iterable

from sessions.workspace.git.trees import ABSENT, Difference
from sessions.workspace.worktree import snapshots
from sessions.workspace.worktree.worktree import Worktree


def follow_in_index(worktree: Worktree, changes: Iterable[Difference]) -> None:
    """An ignored file that has joined or left the tree joins or leaves the worktree's own index."""
    entries = {
        f"./{one.path}": f"{one.new_mode} {one.new_id}\t{one.path}\0"  # so that no name is a pathspec's magic
        for one in changes
        if ABSENT in (one.old_mode, one.new_mode) and os.path.lexists(worktree.path / one.path)
    }
    if not entries:
        return
    names = "".join(f"{name}\0" for name in entries)
    found = snapshots.private_index(worktree).attempt("check-ignore", "--no-index", "-z", "--stdin", stdin=names)
    if ignored := found.out.split("\0")[:-1]:
        worktree.git("update-index", "-z", "--index-info", stdin="".join(entries[name] for name in ignored))
