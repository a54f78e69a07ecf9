"""The space that a task's earlier snapshots hold in the repository, and giving it back."""

import contextlib
import re
import time
from typing import NamedTuple

from sessions.workspace.worktree import snapshots
from sessions.workspace.worktree.worktree import Worktree


class Pruned(NamedTuple):
    commit: str
    tree: str
    freed: int  # bytes


def size(worktree: Worktree) -> int:
    """In bytes, less what `forget` would keep. Other tasks may hold some of the same."""
    if not worktree.repository_has(worktree.saved_ref):
        return 0
    return int(worktree.repository("rev-list", "--disk-usage", *_earlier(worktree, _real_commits(worktree))))


def forget(worktree: Worktree) -> Pruned:
    """Keep the latest snapshot, and every commit that the task's branch or HEAD was ever seen at.

    Of what that lets go, loose objects are deleted now, and packed ones by git's next `gc`.
    """
    git, ref, began = worktree.repository, worktree.saved_ref, time.time()
    real = _real_commits(worktree)
    ours = set(git("rev-list", "--no-object-names", *_earlier(worktree, real)).split())
    old, head, tree = git("rev-parse", ref, f"{ref}^", f"{ref}^{{tree}}").split()
    commit, freed = snapshots.commit_of(worktree, tree, [head, *real]), 0
    git("update-ref", ref, commit, old)
    for name in _unneeded(worktree, ours):
        with contextlib.suppress(FileNotFoundError):
            found = (file := worktree.git_dir / "objects" / name[:2] / name[2:]).stat()
            if found.st_mtime <= began:  # git renews the time of an object that it is about to use again
                file.unlink()
                freed += found.st_size
    return Pruned(commit, tree, freed)


def _real_commits(worktree: Worktree) -> list[str]:
    """The base, and the parents of its snapshots that are not snapshots themselves."""
    log = ("log", "--format=%H %P", "--fixed-strings", f"--grep={snapshots.SUBJECT}", worktree.saved_ref)
    lines = [line.split() for line in worktree.repository(*log, f"^{worktree.task.base}", "--").splitlines()]
    parents = {parent for line in lines for parent in line[1:]} - {line[0] for line in lines}
    return sorted({worktree.task.base, *parents})


def _earlier(worktree: Worktree, real: list[str]) -> tuple[str, ...]:
    return "--objects", worktree.saved_ref, "--not", f"{worktree.saved_ref}^{{tree}}", *real, "--"


def _unneeded(worktree: Worktree, ours: set[str]) -> set[str]:
    """Only a full walk tells that nothing needs an object: `rev-list` looks no further than the edge of its range."""
    git = worktree.repository
    unreachable = dict(re.findall(r"^(\w+) (\w+)$", git("prune", "--dry-run", "--expire=now"), re.MULTILINE))
    unneeded = ours & unreachable.keys()
    if not (others := [name for name, kind in unreachable.items() if kind == "commit" and name not in ours]):
        return unneeded
    described = git("log", "--no-walk", "--stdin", "--format=%H %T %ce", stdin="\n".join(others))
    commits = [line.split(" ", 2) for line in described.splitlines()]
    # The user may yet want one of theirs back, such as a stash that they dropped. The rest are the forecast's.
    if lost := [name for name, _, email in commits if email != snapshots.IDENTITY["GIT_COMMITTER_EMAIL"]]:
        listing = ("rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--stdin", "--not", "--all")
        unneeded -= set(git(*listing, stdin="\n".join(lost)).split())
    return unneeded | {name for name, tree, _ in commits if tree in unneeded}
