"""Breaking source files on purpose. A check that still passes is not looking at them."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from sessions.workspace.git import Git
from sessions.workspace.sources import should_be_checked

_NONSENSE = ")]} This file is broken on purpose, to see whether the check notices.\n"


def candidates(git: Git, tree: str) -> dict[str, str]:
    """The tree's source files, less its tests, each with its mode."""
    entries = (entry.partition("\t") for entry in git.paths("ls-tree", "-r", tree))
    return {path: how.split()[0] for how, _, path in entries if how.startswith("100") and should_be_checked(path)}


def spoiled(git: Git, tree: str, files: Iterable[tuple[str, str]]) -> str:
    blob = git("hash-object", "-w", "--stdin", stdin=_NONSENSE)
    with tempfile.TemporaryDirectory(prefix="agent-view-") as folder:
        git = git.using("core.splitIndex=false", GIT_INDEX_FILE=Path(folder, "index"))
        git("read-tree", tree)
        git("update-index", "-z", "--index-info", stdin="".join(f"{mode} {blob}\t{path}\0" for path, mode in files))
        return git("write-tree")
