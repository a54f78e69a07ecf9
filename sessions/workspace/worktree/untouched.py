"""Files that git takes for changed though nobody touched them: they are older than an `eol` attribute or a filter."""

import filecmp
import tempfile
from pathlib import Path

from sessions.workspace.git.gateway import Git
from sessions.workspace.worktree.worktree import Worktree

_CONVERSIONS = ("text", "eol", "filter", "ident", "working-tree-encoding")


def restore(private: Git, worktree: Worktree, paths: list[str]) -> None:
    """Give those among `paths` the entries that they have in the worktree's own index."""
    if entries := among(worktree.git, paths):
        private("update-index", "-z", "--index-info", stdin="".join(f"{entry}\0" for entry in entries.values()))


def among(git: Git, paths: list[str]) -> dict[str, str]:
    """The converted files that hold just what git would write for them, with their entries in the index."""
    words = git.paths("check-attr", "--stdin", *_CONVERSIONS, stdin="".join(f"{path}\0" for path in paths))
    converted = {
        path for path, value in zip(words[::3], words[2::3], strict=True) if value not in ("unspecified", "unset")
    }
    listed = git.paths("ls-files", "--stage") if converted else []
    entries = {
        path: entry
        for entry in listed
        if (path := entry.partition("\t")[2]) in converted and entry.startswith("100") and " 0\t" in entry
    }
    if not entries:
        return {}
    with tempfile.TemporaryDirectory(prefix="agent-view-") as folder:
        git.attempt("checkout-index", f"--prefix={folder}/", "-z", "--stdin", stdin="".join(f"{p}\0" for p in entries))
        return {path: entry for path, entry in entries.items() if _same(Path(folder, path), git.folder / path)}


def _same(fresh: Path, present: Path) -> bool:
    if not (fresh.is_file() and present.is_file()) or present.is_symlink():
        return False
    return not (fresh.stat().st_mode ^ present.stat().st_mode) & 0o100 and filecmp.cmp(fresh, present, shallow=False)
