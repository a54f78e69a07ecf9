"""A task's base with only its tests laid over it."""

import tempfile
from pathlib import Path

from sessions.workspace.git.gateway import SUBMODULE_MODE, Git
from sessions.workspace.git.sources import is_test

_GONE = "000000"


def trees(git: Git, base: str, tree: str) -> list[str]:
    """Empty if the task wrote no test, or nothing else.

    If it also deleted tests there are two, with those and without. A moved test may clash with its old self, and a
    runner may miss a deleted one, so only a failure of both says anything about the change.
    """
    words = git.paths("diff-tree", "-r", "--no-renames", "--ignore-submodules=none", base, tree)
    changes = {path: how.split() for how, path in zip(words[::2], words[1::2], strict=True)}
    tests = {path: how for path, how in changes.items() if is_test(path) and how[1] != SUBMODULE_MODE}
    written = {path: how for path, how in tests.items() if how[1] != _GONE}
    if not written or all(map(is_test, changes)):
        return []
    return [_with(git, base, chosen) for chosen in ([written] if written == tests else [written, tests])]


def _with(git: Git, base: str, changes: dict[str, list[str]]) -> str:
    with tempfile.TemporaryDirectory(prefix="agent-view-") as folder:
        git = git.using("core.splitIndex=false", GIT_INDEX_FILE=Path(folder, "index"))
        git("read-tree", base)
        entries = "".join(f"{mode} {blob}\t{path}\0" for path, (_, mode, _, blob, _) in changes.items())
        git("update-index", "-z", "--index-info", stdin=entries)
        return git("write-tree")
