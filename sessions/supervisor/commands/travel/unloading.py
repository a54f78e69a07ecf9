"""Puts an imported task's files and refs in place, or takes them away again. It blocks."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

from sessions.supervisor.commands.travel.contents import FOLDERS
from sessions.workspace.git.gateway import Git
from sessions.workspace.worktree import building, removal, trash
from sessions.workspace.worktree.locks import claimed
from sessions.workspace.worktree.worktree import Worktree

_REFS = "refs/agent-view/"


def ids_with_refs(git: Git) -> set[str]:
    """Another home may have tasks in the same repository."""
    return {ref.split("/")[2] for ref in git("for-each-ref", "--format=%(refname)", _REFS).split("\n") if ref}


def put_in_place(worktree: Worktree, snapshot: str | None, source: Path) -> None:
    task, git = worktree.task, worktree.repository
    for name in FOLDERS:
        if (source / name).is_dir():
            shutil.move(source / name, worktree.folder / name)
            for file in filter(Path.is_file, (worktree.folder / name).rglob("*")):
                with file.open("rb") as written:
                    os.fsync(written.fileno())
    # The base of a task that has yet to start may be on no branch here.
    refs = {worktree.saved_ref: snapshot} if snapshot else {f"{_REFS}{task.id}/base": task.base}
    if snapshot and not task.closed:
        refs |= dict.fromkeys((worktree.owner_ref, worktree.branch_ref), f"{snapshot}^")
    git("update-ref", "-m", "agent-view", "--stdin", stdin="".join(f"create {ref} {it}\n" for ref, it in refs.items()))


def take_away(worktree: Worktree) -> None:
    """Only for a task that was never stored, so its export still has all of it."""
    if worktree.git_dir.is_dir():
        refs = (worktree.saved_ref, f"{_REFS}{worktree.task.id}/base")
        with claimed(worktree) as ours:
            removal.remove_branch(ours)
            ours.repository("update-ref", "--stdin", stdin="".join(f"delete {ref}\n" for ref in refs))
    trash.delete(worktree.folder)


def check_out(worktree: Worktree) -> bool:
    """False if that would run the user's hook, which then waits, with the worktree, for their next command."""
    git = worktree.users_git
    hook = Path(git("rev-parse", "--path-format=absolute", "--git-path", "hooks"), "post-checkout")
    if hook.exists() or git.attempt("config", "--get-regexp", r"^hook\..*\.event$", "post-checkout").out:
        return False
    # The task's own files say where submodules are fetched from.
    building.ensure(replace(worktree, gateway=worktree.gateway.without_hooks().using("protocol.allow=never")))
    worktree.reach("leaving")  # no set-up has run, so a discard must run no teardown; its next use ends this stage
    return True
