"""Questions about the user's repository. Nothing here changes it."""

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from sessions.errors import AgentViewError
from sessions.text import one_line, well_formed
from sessions.workspace.git.gateway import Git

HEADS = "refs/heads/"
_OLDEST_GIT = (2, 38)  # for `merge-tree --write-tree`
_MAX_BRANCH_BYTES = 200


@dataclass(frozen=True)
class Checkout:
    root: Path  # of a bare repository, its git directory
    git_dir: Path  # the common one
    commit: str | None  # None before the first commit
    branch: str | None  # None on a detached HEAD


def git_problem(env: Mapping[str, str]) -> str | None:
    """Why the git on this PATH cannot be used, if it cannot."""
    try:
        _require_git(env.get("PATH", ""))
    except AgentViewError as error:
        return str(error)
    return None


@functools.cache  # a failure raises, so it is never cached
def _require_git(path: str) -> None:
    version = Git(Path("/"), {"PATH": path})("version")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
        raise AgentViewError(f"Agent View needs git 2.38 or later, and this is {one_line(version)}. Upgrade git.")


def locate(git: Git) -> Checkout:
    """The checkout that holds `git.folder`. The usual case takes one call."""
    _require_git(git.env.get("PATH", ""))
    where = ("rev-parse", "--path-format=absolute", "--git-common-dir")
    found = git.attempt(*where, "--show-toplevel", "HEAD", "--symbolic-full-name", "HEAD", "--")
    lines = found.out.split("\n")
    if found.status == 0:
        git_dir, root, commit, head = lines[:4]
        return _checkout(root, git_dir, commit, head)
    if not found.out:
        raise _no_repository(git.folder, found.err)
    git_dir = lines[0]
    root = lines[1] or (str(Path(git_dir).parent) if Path(git_dir).name == ".git" else git_dir)
    return _checkout(root, git_dir, git.resolve("HEAD")[0], git.attempt("symbolic-ref", "HEAD").out.strip())


def _checkout(root: str, git_dir: str, commit: str | None, head: str) -> Checkout:
    if well_formed(names := f"{root} {git_dir} {head}") != names:
        raise AgentViewError(f"The path or branch of {well_formed(root)} is not valid UTF-8. Rename it.")
    branch = head.removeprefix(HEADS) if head.startswith(HEADS) else None
    return Checkout(Path(root), Path(git_dir).resolve(), commit, branch)


def _no_repository(folder: Path, complaint: str) -> AgentViewError:
    if "not a git repository" in complaint:
        return AgentViewError(f"{folder} is not in a git repository. Change to one, or make one with `git init`.")
    return AgentViewError(f"git cannot open {folder}: {complaint.strip()}")


def branches(git: Git, under: str = "") -> list[str]:
    """Local branches, the latest commit first. `under` keeps those whose name starts with that whole component."""
    return git("for-each-ref", "--sort=-committerdate", "--format=%(refname:lstrip=2)", HEADS + under).split()


def checked_out_at(git: Git, branch: str, besides: Path | None = None) -> Path | None:
    """The worktree that has this branch checked out."""
    listing = ("worktree", "list", "--porcelain", "-z")
    first_try = git.attempt(*listing)  # it fails at the instant when another worktree is half registered
    for entry in (git(*listing) if first_try.status else first_try.out).split("\0\0"):
        lines = entry.split("\0")
        folder = Path(lines[0].removeprefix("worktree "))
        if f"branch {HEADS}{branch}" in lines and not (besides and folder.resolve() == besides.resolve()):
            return folder
    return None


def is_ancestor(git: Git, commit: str, of: str) -> bool:
    return git.attempt("merge-base", "--is-ancestor", commit, of).status == 0


def starting_point(git: Git, name: str) -> tuple[str, str | None]:
    """The commit that the user means, and the local branch that goes with it: `main` for `origin/main` too."""
    if name.strip() and name.isprintable():
        short = name.removeprefix(HEADS)
        local, remote, commit = git.resolve(HEADS + short, f"refs/remotes/{name}", f"{name}^{{commit}}")
        if local and is_branch_name(git, short):
            return local, short
        if commit:
            namesake = name.partition("/")[2]
            followed = remote and is_branch_name(git, namesake) and git.resolve(HEADS + namesake)[0]
            return commit, namesake if followed else None
    raise AgentViewError(f"There is no branch, tag or commit '{one_line(name)}'. See `git branch --all`.")


def is_branch_name(git: Git, name: str) -> bool:
    plain = name.isprintable() and len(name.encode()) <= _MAX_BRANCH_BYTES and name not in ("HEAD", "@")
    return plain and not name.startswith(("-", "refs/")) and git.attempt("check-ref-format", HEADS + name).status == 0


def in_the_way(name: str, taken: list[str]) -> str | None:
    """The branch that keeps `name` from being made: itself, or `a` for `a/b` and the reverse."""
    return next((other for other in taken if f"{name}/".startswith(f"{other}/") or other.startswith(f"{name}/")), None)
