"""The paths that a commit has in a spare, with those of the submodules that are checked out there."""

import posixpath
from dataclasses import dataclass, field
from pathlib import Path

from sessions.errors import AgentViewError
from sessions.workspace.git.gateway import SUBMODULE_MODE, Git
from sessions.workspace.spare.building import admin_of
from sessions.workspace.worktree.worktree import Worktree, points_to


@dataclass
class Tracked:
    entries: dict[str, str] = field(default_factory=dict)  # each file's mode and id
    files: set[str] = field(default_factory=set)  # with each repository's `.git`
    folders: set[str] = field(default_factory=lambda: {""})
    repositories: list[tuple[Git, str]] = field(default_factory=list)  # each with the commit that it is to be at

    @classmethod
    def of(cls, spare: Worktree, commit: str) -> "Tracked":
        tracked = cls()
        tracked._add(spare, spare.git, commit, "")
        return tracked

    def _add(self, spare: Worktree, git: Git, commit: str, prefix: str) -> None:
        self.repositories.append((git, commit))
        self.files.add(f"{prefix}.git")
        for line in git.paths("ls-tree", "-r", commit):
            entry, _, path = line.partition("\t")
            name, is_module = prefix + path, entry.startswith(SUBMODULE_MODE)
            folder = name if is_module else posixpath.dirname(name)
            while folder not in self.folders:
                self.folders.add(folder)
                folder = posixpath.dirname(folder)
            if not is_module:
                self.entries[name] = entry
                self.files.add(name)
            elif inner := _git_in(spare, spare.path / name):
                self._add(spare, inner, entry.split()[2], f"{name}/")


def _git_in(spare: Worktree, module: Path) -> Git | None:
    if not (module / ".git").exists():
        return None
    git_dir, inside = points_to(module / ".git"), spare.path.resolve() / module.relative_to(spare.path)
    if not (git_dir and git_dir.is_relative_to(admin_of(spare).resolve()) and module.resolve() == inside):
        raise AgentViewError(f"{module} is no longer the submodule that was checked out there.")
    return spare.git.at(module).using(GIT_DIR=git_dir, GIT_WORK_TREE=module)
