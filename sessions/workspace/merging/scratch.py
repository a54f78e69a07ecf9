"""A worktree that exists only while a landing's commits are made, so that hooks never work on anyone's files."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from sessions.errors import AgentViewError
from sessions.workspace.git.gateway import Git
from sessions.workspace.git.repository import is_ancestor
from sessions.workspace.merging.files import git_path
from sessions.workspace.merging.plan import CommitDraft, checkout_git
from sessions.workspace.merging.target import Target
from sessions.workspace.worktree import git_crypt, trash
from sessions.workspace.worktree.locks import one_at_a_time
from sessions.workspace.worktree.snapshots import IDENTITY
from sessions.workspace.worktree.worktree import Worktree

_COMMIT_HOOKS = ("pre-commit", "pre-merge-commit", "prepare-commit-msg", "commit-msg", "post-commit")
_SETTINGS = ("core.fsmonitor=false", "gc.auto=0", "i18n.commitEncoding=UTF-8", "maintenance.auto=false")


@dataclass(frozen=True)
class CommitRules:
    """How commits are made in the user's checkout."""

    checkout: Git
    checked_out: bool  # the target is checked out there
    hooks: Path  # in full, since a relative `core.hooksPath` would name the task's copy of the folder
    signs: bool
    identity: Mapping[str, str]  # variables that stand in for a missing `user.name`

    @classmethod
    def of(cls, worktree: Worktree, into: str) -> "CommitRules":
        origin, target_checkout = checkout_git(worktree), Target(worktree, into).checkout()
        git = origin.at(target_checkout.folder) if target_checkout else origin
        signs = git.attempt("config", "--type=bool", "commit.gpgSign").out.strip() == "true"
        known = all(git.attempt("var", f"GIT_{role}_IDENT").status == 0 for role in ("AUTHOR", "COMMITTER"))
        return cls(git, bool(target_checkout), git_path(git, "hooks"), signs, {} if known else IDENTITY)

    @property
    def options(self) -> list[str]:
        settings = (f"core.hooksPath={self.hooks}", f"commit.gpgSign={self.signs}", *_SETTINGS)
        return [word for setting in settings for word in ("-c", setting)]

    @property
    def has_hooks(self) -> bool:
        return any(map(self.has_hook, _COMMIT_HOOKS))

    @property
    def plain(self) -> bool:
        """Whether `git commit-tree` makes the same commit as `git commit` would."""
        return not (self.signs or self.has_hooks)

    def has_hook(self, name: str) -> bool:
        return os.access(self.hooks / name, os.X_OK)


class Scratch:
    def __init__(self, worktree: Worktree) -> None:
        self._worktree = worktree
        self.git = worktree.repository.at(worktree.folder / f"landing-{worktree.task.id}")

    def create(self, checkout: Path, tip: str) -> None:
        """From the checkout, so that it gets that checkout's own settings."""
        self.remove()
        with one_at_a_time(self._worktree):
            self.git.at(checkout)("worktree", "add", "--quiet", "--detach", "--no-checkout", str(self.git.folder), tip)
        if keys := git_crypt.keys(self._worktree):
            git_crypt.share(keys, self.git)

    def stage(self, draft: CommitDraft, with_files: bool) -> list[str]:
        """Get the draft ready, and return the options with which `git commit` makes it."""
        self.git("read-tree", "--reset", *(["-u"] if with_files else []), draft.tree)
        if draft.second_parent:
            git_path(self.git, "MERGE_HEAD").write_text(f"{draft.second_parent}\n")
            git_path(self.git, "MERGE_MODE").write_text("no-ff")
        if with_files:
            self._link_dependencies()
        message = git_path(self.git, "LANDING_MESSAGE")
        message.write_bytes(os.fsencode(draft.message))
        return [f"--file={message}"]

    def last_commit(self, tip: str) -> str:
        commit = self.git("rev-parse", "HEAD")
        if commit == tip or not is_ancestor(self.git, tip, commit):
            raise AgentViewError("A hook took the new commit away, or rewrote those below it. Mend that hook.")
        return commit

    def remove(self) -> None:
        admin = self._worktree.git_dir / "worktrees" / self.git.folder.name
        with one_at_a_time(self._worktree):
            trash.delete(admin / "gitdir")  # first, so that git never lists half a worktree
            trash.delete(admin)
        trash.delete(self.git.folder)

    def _link_dependencies(self) -> None:
        """Hooks run linters from `node_modules` or `.venv`, which the task has or borrows."""
        worktree = self._worktree
        if not worktree.intact:
            return
        ignored = worktree.git.paths("ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
        sources = {name: worktree.path / name for name in ignored}
        for folder in map(Path, worktree.provided.lent):
            if folder.is_relative_to(worktree.checkout) and folder.is_dir():
                own = worktree.twin(folder)
                sources[f"{folder.relative_to(worktree.checkout)}/"] = own if trash.is_filled(own) else folder
        for name, source in sources.items():
            place = self.git.folder.resolve() / name
            if os.path.lexists(place) or not place.parent.is_dir() or place.parent.resolve() != place.parent:
                continue
            if name.endswith("/"):  # a link to a folder would not match a pattern such as `node_modules/`
                place.mkdir()
                for entry in source.iterdir():
                    _borrow(entry, place / entry.name)
            else:
                _borrow(source, place)


def _borrow(source: Path, place: Path) -> None:
    if source.name == ".gitignore":  # git reads none through a link, and `.venv` has one that ignores it
        shutil.copyfile(source, place)
    else:
        place.symlink_to(source)
