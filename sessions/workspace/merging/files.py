"""Taking a folder's files from one tree to another, and back, without touching anyone's edits."""

import contextlib
import os
import tempfile
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from sessions.workspace.git.gateway import SUBMODULE_MODE, Git
from sessions.workspace.git.trees import ABSENT, Difference, differences
from sessions.workspace.worktree import trash, untouched

_LINK = "120000"
_BLOCK = 4096  # git writes a large file in multiples of this


def in_the_way(git: Git, old: str, new: str) -> list[str]:
    """The untracked and ignored files that stand where `new` has a file, or a folder, and `old` has none.

    The files of a submodule count too: git deletes them all, edited or not, to put a file in its place.
    """
    return _in_the_way(git, differences(git, old, new))


def _in_the_way(git: Git, changes: list[Difference]) -> list[str]:
    leaving = {change.path for change in changes if change.deletes}
    found: set[Path] = set()
    for change in changes:
        if change.old_mode in (ABSENT, SUBMODULE_MODE) and change.new_mode not in (ABSENT, change.old_mode):
            found.update(_occupants(git.folder, Path(change.path)))
    staying = {str(path) for path in found} - leaving
    namesakes = {_folded(path): path for path in leaving} if staying else {}
    return sorted(path for path in staying if not _is_alias(git.folder, path, namesakes.get(_folded(path))))


def _folded(path: str) -> str:
    return unicodedata.normalize("NFD", path).casefold()


def _is_alias(root: Path, path: str, namesake: str | None) -> bool:
    """Whether the two spellings name one file, as they do where the file system ignores case."""
    if namesake is None or not os.path.lexists(root / namesake):
        return False
    for ours, theirs in zip(Path(path).parts, Path(namesake).parts, strict=True):
        if ours != theirs and {ours, theirs} <= {entry.name for entry in root.iterdir()}:
            return False
        root /= ours
    return True


def overlap(git: Git, old: str, new: str) -> list[str]:
    """The files with uncommitted content that going from the checked-out commit `old` to `new` would overwrite."""
    status = git.paths("status", "--porcelain", "--no-renames", "--untracked-files=no", "--ignore-submodules=all")
    edited, changes = {entry[3:] for entry in status}, differences(git, old, new)
    return sorted({*(change.path for change in changes if change.path in edited), *_in_the_way(git, changes)})


def lag(git: Git, old: str, new: str) -> bool:
    """Whether the index still has as in `old` any file that `new` changes."""
    changed = {change.path for change in differences(git, old, new)}
    staged = git.paths("diff-index", "--cached", "--name-only", "--no-renames", "--ignore-submodules=none", old)
    return not changed.issubset(staged)


def switch(git: Git, old: str, new: str) -> None:
    """Take the index, and the files, which must be as in the tree `old`, to the tree `new`."""
    git("read-tree", "--reset", old)
    git.attempt("update-index", "-q", "--refresh")
    if git.attempt("read-tree", "-m", "-u", old, new).status:
        for path in untouched.among(git, [change.path for change in differences(git, old, new)]):
            (git.folder / path).unlink()
        git("read-tree", "-m", "-u", old, new)


def take_back(git: Git, old: str, new: str, since: int = 0) -> None:
    """Undo a move from `old` to `new`, however far it got.

    A file is left as it is if it has since been edited, staged, committed or switched, or is older than `since`, a
    time in nanoseconds by the file system's clock.
    """
    tagged = [line.partition("\t") for line in git.paths("ls-files", "-t", "--stage")]
    staged = {path: entry.split()[2] for entry, _, path in tagged}
    sparse = {path for entry, _, path in tagged if entry.startswith("S")}
    uncommitted = {change.path for change in differences(git, head_of(git), new)}
    ours = [
        change
        for change in differences(git, old, new)
        if change.path in uncommitted
        and staged.get(change.path, "0" * len(change.new_id)) in (change.old_id, change.new_id)
        and (change.submodule or not _is_older(git.folder / change.path, since))
    ]
    changes = [change for change in ours if not change.submodule and change.path not in sparse]
    for change in _written_by_git(git, changes):
        with contextlib.suppress(OSError):
            (git.folder / change.path).unlink()
            os.removedirs((git.folder / change.path).parent)  # stops at the first folder that is not empty
    gone = [c.path for c in changes if c.old_mode != ABSENT and not any(_occupants(git.folder, Path(c.path)))]
    with tempfile.TemporaryDirectory(prefix="agent-view-") as folder:
        aside = git.using("core.splitIndex=false", GIT_INDEX_FILE=Path(folder, "index"))
        aside("read-tree", old)
        aside("checkout-index", "--force", "-z", "--stdin", stdin=_listed(gone))
    if moved := [c for c in ours if staged.get(c.path, "0" * len(c.new_id)) == c.new_id]:
        entries = _listed(f"{change.old_mode} {change.old_id}\t{change.path}" for change in moved)
        git("update-index", "-z", "--index-info", stdin=entries)
        git.attempt("update-index", "-q", "--refresh")


def head_of(git: Git) -> str:
    """The commit that is checked out, or the empty tree on a branch that has none yet."""
    return git.resolve("HEAD")[0] or git("hash-object", "-t", "tree", "--stdin")


def _is_older(file: Path, time: int) -> bool:
    return os.path.lexists(file) and file.lstat().st_ctime_ns < time


def git_path(git: Git, name: str) -> Path:
    return Path(git("rev-parse", "--path-format=absolute", "--git-path", name))


def _occupants(root: Path, path: Path) -> Iterable[Path]:
    """The files that keep a file from being written at `path`: one there, those below it, or one above it."""
    for place in (*reversed(path.parents[:-1]), path):
        if (root / place).is_symlink() or (root / place).is_file():
            return [place]
    return [path / inner for inner in trash.files_in(root / path)]


def _written_by_git(git: Git, changes: list[Difference]) -> list[Difference]:
    """Those whose file holds the new content, whole or as far as git had got, and so nothing that could be lost."""
    present = [c for c in changes if c.new_mode != ABSENT and Path(c.path) in _occupants(git.folder, Path(c.path))]
    links = [c for c in present if (git.folder / c.path).is_symlink()]
    files = [c for c in present if not (git.folder / c.path).is_symlink()]
    ids = [
        blob
        for start in range(0, len(files), 200)
        for blob in git("hash-object", "--", *(change.path for change in files[start : start + 200])).split()
    ]
    return [
        *(c for c in links if c.new_mode == _LINK and _points_as_new(git, c)),
        *(c for c, blob in zip(files, ids, strict=True) if blob == c.new_id or _begun(git, c, blob)),
    ]


def _points_as_new(git: Git, change: Difference) -> bool:
    return (git.folder / change.path).readlink() == Path(git.attempt("cat-file", "blob", change.new_id).out)


def _begun(git: Git, change: Difference, blob: str) -> bool:
    """Whether the file is what git would write, or the first blocks of that. Line ends can keep the ids apart."""
    if blob == change.old_id:
        return False
    present = (git.folder / change.path).read_bytes()
    whole = os.fsencode(git.attempt("cat-file", "--filters", f"--path={change.path}", change.new_id).out)
    return whole == present or (len(present) % _BLOCK == 0 and whole.startswith(present))


def _listed(entries: Iterable[str]) -> str:
    return "".join(f"{entry}\0" for entry in entries)
