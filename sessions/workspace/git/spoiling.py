"""Breaking source files on purpose. A check that still passes is not looking at them."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from sessions.workspace.git.gateway import Git
from sessions.workspace.git.sources import should_be_checked

_NONSENSE = ")]} This file is broken on purpose, to see whether the check notices.\n"
_MOST_BATCHES = 6  # each costs a run of the check


def candidates(git: Git, tree: str) -> dict[str, str]:
    """The tree's source files, less its tests, each with its mode."""
    entries = (entry.partition("\t") for entry in git.paths("ls-tree", "-r", tree))
    return {path: how.split()[0] for how, _, path in entries if how.startswith("100") and should_be_checked(path)}


def witnesses(git: Git, base: str, tree: str) -> dict[str, str] | None:
    """The candidates that the task changed, and the neighbours of those it deleted. None if it left none at all."""
    paths = git.paths("diff-tree", "-r", "--no-renames", "--name-only", base, tree)
    if not (changed := set(filter(should_be_checked, paths))):
        return {}
    present = candidates(git, tree)
    edited, gone = changed & present.keys(), changed - present.keys()
    bereft = set(map(kind, gone)) - set(map(kind, edited))
    found = {path: mode for path, mode in present.items() if path in edited or kind(path) in bereft}
    if found or not present:
        return found or None
    nearest = max(present, key=lambda path: len(os.path.commonpath([path, min(gone)])))  # a whole folder is gone
    return {path: mode for path, mode in present.items() if kind(path) == kind(nearest)}


def kind(path: str, depth: int | None = None) -> tuple[tuple[str, ...], str]:
    """A check may load one folder or language from the task, and another from an installed copy."""
    pure = PurePosixPath(path)
    return pure.parent.parts[:depth], pure.suffix


def batches(paths: list[str]) -> list[list[str]]:
    """What to break at once: the files of one kind and folder or, for a wide change, of one folder further up."""
    for depth in (None, 3, 2, 1, 0):
        found = defaultdict(list)
        for path in paths:
            found[kind(path, depth)].append(path)
        if len(found) <= _MOST_BATCHES:
            break
    return list(found.values())


def spoiled(git: Git, tree: str, files: Iterable[tuple[str, str]]) -> str:
    blob = git("hash-object", "-w", "--stdin", stdin=_NONSENSE)
    with tempfile.TemporaryDirectory(prefix="agent-view-") as folder:
        git = git.using("core.splitIndex=false", GIT_INDEX_FILE=Path(folder, "index"))
        git("read-tree", tree)
        git("update-index", "-z", "--index-info", stdin="".join(f"{mode} {blob}\t{path}\0" for path, mode in files))
        return git("write-tree")
