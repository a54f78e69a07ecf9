"""A copy of a commit that stands in for a worktree, for a command that must meet nothing of an agent's."""

from dataclasses import replace

from msgspec import structs

from sessions.workspace.worktree import includes, trash
from sessions.workspace.worktree.worktree import Worktree

_FOLDER = "pristine"


def make(worktree: Worktree, commit: str) -> Worktree:
    """It has the worktree's name, by which Docker Compose knows a project."""
    remove(worktree)
    folder = worktree.folder / _FOLDER
    copy = replace(worktree, task=structs.replace(worktree.task, worktree=str(folder / worktree.path.name)))
    copy.path.mkdir(parents=True)
    copy.git.using("core.splitIndex=false", GIT_INDEX_FILE=folder / "index")("read-tree", "--reset", "-u", commit)
    includes.copy_included(copy)
    return copy


def remove(worktree: Worktree) -> None:
    trash.delete(worktree.folder / _FOLDER)
