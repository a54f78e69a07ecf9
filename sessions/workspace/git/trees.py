"""Trees, entry by entry: how two differ, and making one from another."""

import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from sessions.workspace.git.gateway import SUBMODULE_MODE, Git

ABSENT = "000000"  # the mode of a file that is not there


@dataclass(frozen=True)
class Difference:
    path: str
    old_mode: str
    new_mode: str
    old_id: str
    new_id: str

    @property
    def deletes(self) -> bool:
        return self.new_mode == ABSENT

    @property
    def submodule(self) -> bool:
        return SUBMODULE_MODE in (self.old_mode, self.new_mode)


def differences(git: Git, old: str, new: str) -> list[Difference]:
    if old == new:
        return []
    words = git.paths("diff-tree", "-r", "--no-renames", "--ignore-submodules=none", old, new)
    return [Difference(path, *how[1:].split()[:4]) for how, path in zip(words[::2], words[1::2], strict=True)]


def tree_with(git: Git, tree: str, entries: Iterable[str]) -> str:
    """Each entry is a mode, an id, a tab and a path. A mode of 0 removes the path."""
    with tempfile.TemporaryDirectory(prefix="agent-view-") as folder:
        git = git.without_hooks().using("core.splitIndex=false", GIT_INDEX_FILE=Path(folder, "index"))
        git("read-tree", tree)
        git("update-index", "-z", "--index-info", stdin="".join(f"{entry}\0" for entry in entries))
        return git("write-tree")
