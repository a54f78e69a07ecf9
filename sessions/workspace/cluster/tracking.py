"""Carries `git add -f` and `git rm --cached` across. Everything here blocks.

Only the index says whether an ignored file is tracked. Left as it was, it would undo either in a later scan.
"""

import os
from collections.abc import Container

from sessions.workspace.git.trees import ABSENT, differences
from sessions.workspace.worktree import snapshots
from sessions.workspace.worktree.worktree import Worktree


def track_as_in(worktree: Worktree, tree: str, *, since: str, but_for: Container[str] = ()) -> None:
    """Of the ignored files that have come or gone since that tree, have the worktree's own index hold the tree's."""
    entries = {
        f"./{one.path}": f"{one.new_mode} {one.new_id}\t{one.path}\0"  # so that no name is a pathspec's magic
        for one in differences(worktree.repository, since, tree)
        if ABSENT in (one.old_mode, one.new_mode)
        and one.path not in but_for
        and os.path.lexists(worktree.path / one.path)
    }
    if not entries:
        return
    names = "".join(f"{name}\0" for name in entries)
    found = snapshots.private_index(worktree).attempt("check-ignore", "--no-index", "-z", "--stdin", stdin=names)
    if ignored := found.out.split("\0")[:-1]:
        worktree.git("update-index", "-z", "--index-info", stdin="".join(entries[name] for name in ignored))
