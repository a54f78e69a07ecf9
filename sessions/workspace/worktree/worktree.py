"""Where a task's files, refs and trash are, and how far its worktree has got."""

import contextlib
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, cast

from sessions.errors import AgentViewError
from sessions.home import Home
from sessions.spelling import names_in
from sessions.task import Task
from sessions.workspace.git.gateway import Git
from sessions.workspace.git.repository import HEADS, checked_out_at
from sessions.workspace.worktree import heads
from sessions.workspace.worktree.provided import Provided

# Kept in a file, so that work which was cut short can be taken up again.
Stage = Literal[
    "idle",  # not set up, if it is there at all
    "ready",  # its set-up has passed
    "leaving",  # its teardown has begun, or it was imported and needs none
    "disposable",  # half made, or already saved: at no other stage is the folder deleted
]


def saved_ref_of(task_id: str) -> str:
    """The latest snapshot, from which all earlier ones can be reached."""
    return f"refs/agent-view/{task_id}/saved"


@dataclass(frozen=True)
class Worktree:
    task: Task
    home: Home
    gateway: Git

    @cached_property
    def path(self) -> Path:
        return Path(self.task.worktree)

    @cached_property
    def checkout(self) -> Path:
        return Path(self.task.repo)

    def twin(self, path: Path) -> Path:
        """The worktree's path for one in the checkout. Any other path is its own twin."""
        if path.is_relative_to(self.checkout) and not path.is_relative_to(self.path):
            return self.path / path.relative_to(self.checkout)
        return path

    @cached_property
    def git_dir(self) -> Path:
        return Path(self.task.git_dir)

    @cached_property
    def folder(self) -> Path:
        """For our own files about the worktree."""
        return self.home.task_folder(self.task.id)

    @property
    def trash(self) -> Path:
        return self.home.trash / self.task.id

    @property
    def branch_ref(self) -> str:
        return HEADS + self.task.branch

    @property
    def owner_ref(self) -> str:
        """Made and deleted together with the branch. Without it, a branch of that name is someone else's."""
        return f"refs/agent-view/{self.task.id}/branch"

    @property
    def saved_ref(self) -> str:
        return saved_ref_of(self.task.id)

    @cached_property
    def repository(self) -> Git:
        """Git for refs and objects. It needs no worktree and runs no hooks."""
        return self.gateway.at(self.git_dir).without_hooks().using(GIT_DIR=self.git_dir)

    @property
    def users_git(self) -> Git:
        """Git in the user's checkout, with its hooks and settings; or in the repository, if there is no checkout."""
        if (self.checkout / ".git").exists():
            return self.gateway.at(self.checkout)
        return self.gateway.at(self.git_dir).using(GIT_DIR=self.git_dir)

    @property
    def git(self) -> Git:
        """Git in the worktree, with no hooks. It is told where the repository is, and so can never find another."""
        places = {"GIT_DIR": str(self.admin or self.git_dir), "GIT_WORK_TREE": str(self.path)}
        return replace(self.repository, folder=self.path, variables=places)

    @property
    def admin(self) -> Path | None:
        """The repository's folder for this worktree, which holds its HEAD and index."""
        usual, link = self._usual_admin, self._link
        if _leads_to(usual / "gitdir", link):  # first, since a search costs more with every open task
            return usual
        others = (usual.parent / name for name in names_in(usual.parent) if self.task.id in name)
        return next((folder for folder in others if _leads_to(folder / "gitdir", link)), None)

    @cached_property
    def _link(self) -> Path:
        return self.path / ".git"

    @cached_property
    def _usual_admin(self) -> Path:
        return self.git_dir / "worktrees" / self.path.name

    @property
    def intact(self) -> bool:
        admin = self.admin
        return bool(admin and _leads_to(self._link, admin) and self.stage != "disposable")

    @property
    def replay(self) -> str | None:
        """A rebase or a series of cherry-picks that stopped halfway, so that the files lack its later commits."""
        admin, names = self.admin, {"rebase-merge": "rebase", "rebase-apply": "rebase", "sequencer": "cherry-pick"}
        return next((operation for name, operation in names.items() if admin and (admin / name).exists()), None)

    def repository_has(self, *object_ids: str) -> bool:
        """It may be gone, or a fresh clone may stand in its place."""
        return self.git_dir.is_dir() and all(self.repository.resolve(*object_ids))

    def require_branch_free(self) -> None:
        """Moving a branch would leave the files of any other worktree that is on it behind, or break its rebase."""
        branch, admin = self.task.branch, self.admin
        if not heads.may_be_on(self.git_dir, self.branch_ref, besides=admin):
            return
        if place := checked_out_at(self.repository, branch, besides=self.path):
            raise AgentViewError(f"The task's branch {branch} is checked out in {place}. Switch branches there first.")
        if operation := heads.detour_from(self.git_dir, branch, besides=admin):
            raise AgentViewError(
                f"The task's branch {branch} is in the middle of a {operation} in another worktree. "
                "Finish or abort that first."
            )

    def ignored_among(self, paths: Iterable[str]) -> list[str]:
        if not (listed := "".join(f"./{path}\0" for path in paths)):
            return []
        asked = self.git.attempt("check-ignore", "-z", "--stdin", stdin=listed)
        return [path.removeprefix("./") for path in asked.out.split("\0")[:-1]]

    @property
    def provided(self) -> Provided:
        return Provided.read(self.folder)

    def provide(self, **changes: Any) -> None:
        before = self.provided
        if (after := replace(before, **changes)) != before:
            after.write(self.folder)

    @property
    def stage(self) -> Stage:
        with contextlib.suppress(FileNotFoundError):
            return cast(Stage, (self.folder / "stage").read_text())
        return "idle"

    @property
    def was_begun(self) -> bool:
        """A stage is recorded before the branch or the folder is made."""
        return (self.folder / "stage").exists()

    def reach(self, stage: Stage) -> None:
        draft = self.folder / "stage.new"
        draft.write_text(stage)
        draft.replace(self.folder / "stage")


def points_to(link: Path) -> Path | None:
    named = _named_in(link)
    return None if named is None else Path(os.path.realpath(link.parent / named))


def _leads_to(link: Path, place: Path) -> bool:
    """It is asked at every use of a worktree, and resolving is slow, so the paths are first compared as they are."""
    named = _named_in(link)
    return named == str(place) or (named is not None and points_to(link) == Path(os.path.realpath(place)))


def _named_in(link: Path) -> str | None:
    try:
        named = link.read_text().removeprefix("gitdir: ").removesuffix("\n")
        return None if "\0" in named else named
    except (OSError, ValueError):
        return None
