"""Three-way merges, made in the object database alone. No checkout, index or ref is touched."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sessions.workspace.git.gateway import Git, GitError, Result
from sessions.workspace.git.repository import is_ancestor
from sessions.workspace.worktree.snapshots import IDENTITY

# A fixed date gives a throwaway commit the same id each time, so repeating a merge adds no objects.
_FIXED = {**IDENTITY, **dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "@4000000000 +0000")}
_SETTINGS = ("merge.renames=true", "merge.directoryRenames=conflict", "merge.conflictStyle=diff3")
_MERGE_TREE = ("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages")
_UNKNOWN_OPTION = 129


@dataclass(frozen=True)
class Merged:
    tree: str  # with conflict markers in it, if there are conflicts
    conflicts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Sides:
    base: str  # where the work's own changes truly begin
    commits: tuple[str, str]


def tip_of(git: Git, branch: str) -> str | None:
    return git.attempt("show-ref", "--verify", "--hash", f"refs/heads/{branch}").out.strip() or None


def tree_of(git: Git, commit: str) -> str:
    return git("rev-parse", "--verify", f"{commit}^{{tree}}")


def throwaway_commit(git: Git, tree: str, *parents: str) -> str:
    """A commit that is only there to be merged, since `merge-tree` takes no trees."""
    lineage = [word for parent in dict.fromkeys(parents) for word in ("-p", parent)]
    return git("commit-tree", "--no-gpg-sign", *lineage, "-m", "To be merged", tree, env=_FIXED)


def sides(git: Git, work: str, base: str, tip: str) -> Sides:
    """The two commits whose merge gives `tip` what `work` changed since `base`, and nothing else.

    Where the target does not descend from the base, because it was amended or is another line of work, git would
    also bring in the commits below the base. Then both sides are grafted onto the base.
    """
    fork = git.attempt("merge-base", work, tip).out.strip()
    if fork != base:  # a merge that was made in the worktree, or aborted there, moves the base
        base = git.attempt("merge-base", work, base).out.strip() or base
    if fork and (fork == base or not is_ancestor(git, fork, base)):
        return Sides(fork, (work, tip))
    return Sides(base, _graft(git, base, work, tip))


def apply_change(git: Git, old: str, new: str, onto: str) -> Merged:
    """Make in `onto` the change that leads from the commit `old` to `new`: a cherry-pick, or a revert."""
    return merge(git, *_graft(git, old, new, onto))


def has_change(git: Git, commit: str, old: str, new: str) -> bool:
    """Whether `commit` has the change that leads from `old` to `new`, merged or copied."""
    return is_ancestor(git, new, commit) or apply_change(git, old, new, commit) == Merged(tree_of(git, commit))


def merge(git: Git, ours: str, theirs: str) -> Merged:
    # Markers carry these names. Git reads them as `git describe` output, which says more than a bare id.
    result = git.using(*_SETTINGS).attempt(*_MERGE_TREE, f"task-0-g{ours}", f"target-0-g{theirs}")
    if result.status not in (0, 1) or not result.out:
        raise GitError("merge-tree", result)
    return _parse(result.out, clean=result.status == 0)


def try_merges(git: Git, git_dir: str, pairs: Sequence[tuple[str, str]]) -> list[Merged]:
    """How each pair of commits would merge. It takes one process, and leaves no objects in the repository."""
    if not pairs:
        return []
    with tempfile.TemporaryDirectory(prefix="agent-view-") as objects:
        Path(objects, "info").mkdir()
        Path(objects, "info", "alternates").write_bytes(bytes(Path(git_dir, "objects")))
        git = git.using(*_SETTINGS, GIT_OBJECT_DIRECTORY=objects)
        lines = "".join(f"{ours} {theirs}\n" for ours, theirs in pairs)
        result = git.attempt(*_MERGE_TREE, "--stdin", stdin=lines)
        if result.status == _UNKNOWN_OPTION:  # git 2.38
            return [merge(git, *pair) for pair in pairs]
    return _parse_batch(result)


def _graft(git: Git, base: str, ours: str, theirs: str) -> tuple[str, str]:
    return throwaway_commit(git, f"{ours}^{{tree}}", base), throwaway_commit(git, f"{theirs}^{{tree}}", base)


def _parse(record: str, clean: bool) -> Merged:
    tree, *files = filter(None, record.split("\0"))
    # Some conflicts between renamed folders name no file.
    return Merged(tree, () if clean else tuple(dict.fromkeys(files)) or (".",))


def _parse_batch(result: Result) -> list[Merged]:
    if result.status:
        raise GitError("merge-tree", result)
    return [_parse(record[2:], clean=record[0] == "1") for record in result.out.split("\0\0") if record]
