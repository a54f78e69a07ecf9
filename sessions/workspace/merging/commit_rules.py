"""How commits are made in the user's checkout."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from sessions.workspace.git import settings
from sessions.workspace.git.gateway import Git
from sessions.workspace.merging.files import git_path
from sessions.workspace.merging.plan import checkout_git
from sessions.workspace.merging.target import Target
from sessions.workspace.worktree.snapshots import IDENTITY
from sessions.workspace.worktree.worktree import Worktree

_COMMIT_HOOKS = ("pre-commit", "pre-merge-commit", "prepare-commit-msg", "commit-msg", "post-commit")
_SETTINGS = ("core.fsmonitor=false", "gc.auto=0", "i18n.commitEncoding=UTF-8", "maintenance.auto=false")


@dataclass(frozen=True)
class CommitRules:
    checkout: Git
    checked_out: bool  # the target is checked out there
    hooks: Path  # in full, since a relative `core.hooksPath` would name the task's copy of the folder
    signs: bool
    identity: Mapping[str, str]  # variables that stand in for a missing `user.name`
    config: tuple[settings.GitSetting, ...]

    @classmethod
    def of(cls, worktree: Worktree, into: str) -> "CommitRules":
        origin, target_checkout = checkout_git(worktree), Target.of(worktree, into).checkout()
        git = origin.at(target_checkout.folder) if target_checkout else origin
        config = settings.read(git)
        said = any(setting.key == "commit.gpgsign" for setting in config)
        signs = said and git.attempt("config", "--type=bool", "commit.gpgSign").out.strip() == "true"
        known = all(git.attempt("var", f"GIT_{role}_IDENT").status == 0 for role in ("AUTHOR", "COMMITTER"))
        return cls(git, bool(target_checkout), git_path(git, "hooks"), signs, {} if known else IDENTITY, config)

    @property
    def options(self) -> list[str]:
        given = (f"core.hooksPath={self.hooks}", f"commit.gpgSign={self.signs}", *_SETTINGS)
        return [word for setting in given for word in ("-c", setting)]

    @property
    def has_hooks(self) -> bool:
        return any(map(self.has_hook, _COMMIT_HOOKS))

    @property
    def plain(self) -> bool:
        """Whether `git commit-tree` makes the same commit as `git commit` would."""
        return not (self.signs or self.has_hooks)

    def has_hook(self, name: str) -> bool:
        """As a file or in config. One that config turns off again still counts, which only costs time."""
        return os.access(self.hooks / name, os.X_OK) or name in settings.values(self.config, "hook", "event")
