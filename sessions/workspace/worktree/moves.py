"""Finding a task's branch, worktree or repository again after the user has renamed or moved it."""

import contextlib
import re
from pathlib import Path

from sessions.workspace.git.gateway import Git
from sessions.workspace.git.repository import HEADS
from sessions.workspace.worktree import submodules
from sessions.workspace.worktree.worktree import Worktree, points_to


def is_in_place(worktree: Worktree) -> bool:
    """Whether it is where it was, on its branch. It reads two small files, so it can be asked at every step.

    With a reftable, HEAD is not in that file and the answer is no, which only makes the caller ask git.
    """
    with contextlib.suppress(OSError, ValueError):
        admin = (worktree.path / ".git").read_text().removeprefix("gitdir: ").removesuffix("\n")
        return (worktree.path / admin / "HEAD").read_text() == f"ref: {worktree.branch_ref}\n"
    return False


def new_place(worktree: Worktree) -> Path | None:
    """After `git worktree move`, or a plain move and `git worktree repair`. Git's folder for it keeps its name."""
    if worktree.admin:
        return None
    for admin in (worktree.git_dir / "worktrees").glob(f"*-{worktree.task.id}*"):
        link = points_to(admin / "gitdir")
        ours = re.search(rf"-{re.escape(worktree.task.id)}\d*$", admin.name)
        if ours and link and points_to(link) == admin.resolve() and not link.is_relative_to(worktree.folder.resolve()):
            return link.parent
    return None


def new_branch_name(worktree: Worktree) -> str | None:
    """Only the reflog tells a rename from a switch to a branch of the user's own, which we must never delete."""
    git, task = worktree.repository, worktree.task
    if not worktree.repository_has(worktree.owner_ref) or worktree.repository_has(worktree.branch_ref):
        return None
    renames = ("--fixed-strings", f"--grep-reflog=Branch: renamed {worktree.branch_ref} to ")
    entries = git.attempt("log", "--walk-reflogs", "--branches", *renames, "--date=unix", "--format=%gD").out
    found = re.findall(r"^(.+)@\{(\d+)\}$", entries, re.MULTILINE)
    names = {name.removeprefix(HEADS) for name, at in found if int(at) >= int(task.created_at)} - {task.target}
    if worktree.intact and len(names) > 1:  # a copy of a branch has its reflog too
        names &= {worktree.git.attempt("branch", "--show-current").out.strip()}
    return names.pop() if len(names) == 1 else None


def reconnect(worktree: Worktree, old_git_dir: Path) -> None:
    """Point the worktree and its submodules at the repository's new place. No other worktree is touched."""
    if admin := worktree.admin:
        (worktree.path / ".git").write_text(f"gitdir: {admin}\n")
        _reconnect_submodules(worktree, worktree.git.at(worktree.path), old_git_dir)


def _reconnect_submodules(worktree: Worktree, git: Git, old_git_dir: Path) -> None:
    for folder in (git.folder / path for path in submodules.links(git)):
        if (old := points_to(folder / ".git")) and old.is_relative_to(old_git_dir):
            new = worktree.git_dir / old.relative_to(old_git_dir)
            worktree.gateway.at("/")("config", f"--file={new}/config", "core.worktree", str(folder))
            (folder / ".git").write_text(f"gitdir: {new}\n")
            _reconnect_submodules(worktree, git.at(folder), old_git_dir)


def repointed(text: str, old: Path, new: Path) -> str:
    """With every path under `old` now under `new`."""
    return re.sub(rf"""(?<![\w./-]){re.escape(str(old))}(?![^/\s:;,"'])""", lambda _: str(new), text)
