"""What differs between two trees. Only plumbing is used, so the user's diff settings have no say."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from sessions.reports import FileChange, Patch
from sessions.task import DiffStat
from sessions.text import well_formed
from sessions.workspace.git.gateway import Git
from sessions.workspace.git.sources import is_test
from sessions.workspace.git.trees import tree_with

MAX_FILE_BYTES = 2_000_000  # a patch leaves out larger files
MAX_PATCH_BYTES = 20_000_000  # and the largest of the rest, until both sides together fit in this

_SETTINGS = ("core.abbrev=12", "core.bigFileThreshold=16m", "diff.suppressBlankEmpty=false")
_OPTIONS = ("--find-renames", "-l1000", "--ignore-submodules=none", "--no-ext-diff", "--no-textconv")
_STATUSES: dict[str, Literal["added", "deleted", "renamed"]] = {"A": "added", "D": "deleted", "R": "renamed"}


@dataclass(frozen=True)
class _RawChange:
    change: FileChange
    paths: tuple[str, ...]  # as git spells them: the old one first, if it was renamed
    mode: str
    blobs: tuple[str, str]

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(ascii((self.paths, self.mode, self.blobs)).encode()).hexdigest()[:16]


def changes(git: Git, old_tree: str, new_tree: str) -> tuple[FileChange, ...]:
    return tuple(entry.change for entry in _counted(git, old_tree, new_tree)[1])


def totals(files: Sequence[FileChange]) -> DiffStat:
    return DiffStat(len(files), sum(file.added for file in files), sum(file.removed for file in files))


def changed_tests(git: Git, old_tree: str, new_tree: str, files: Iterable[FileChange]) -> tuple[str, ...]:
    """The tests that were there before, and that lost or altered a line, or were moved or deleted."""
    tests = [file for file in files if file.status != "added" and is_test(file.old_path or file.path)]
    extended = {file.path for file in tests if file.status == "modified" and not file.removed and not file.binary}
    # A last line that only gains its line end counts as removed.
    for file in (file for file in tests if file.status == "modified" and file.removed == 1):
        options = ("-r", "--numstat", "--ignore-space-at-eol", old_tree, new_tree, "--", f":(literal){file.path}")
        if git("diff-tree", *options).split("\t")[1:2] == ["0"]:
            extended.add(file.path)
    return tuple(file.old_path or file.path for file in tests if file.path not in extended)


def patch(git: Git, old_tree: str, new_tree: str, *, context: int = 3, path: str | None = None) -> Patch:
    git, changed = _counted(git.using(*_SETTINGS), old_tree, new_tree)
    entries = [entry for entry in changed if path in (None, entry.change.path)]
    large = _too_large(git, entries)
    kept = [entry for entry in entries if entry not in large]
    shown = new_tree if kept == changed else _tree_with(git, old_tree, kept)
    text = git("diff-tree", f"--unified={min(context, MAX_FILE_BYTES)}", *_OPTIONS, old_tree, shown)
    return Patch(
        tree=new_tree,
        files=tuple(entry.change for entry in entries),
        text=well_formed(text and f"{text}\n"),
        too_large=tuple(entry.change.path for entry in entries if entry in large),
        fingerprints={entry.change.path: entry.fingerprint for entry in entries},
    )


def _counted(git: Git, old_tree: str, new_tree: str) -> tuple[Git, list[_RawChange]]:
    """The changes, and the git that found them. An attribute in the index can make text pass for binary."""
    entries = _entries(git, old_tree, new_tree)
    if any(entry.change.binary for entry in entries):
        plain = git.using(GIT_INDEX_FILE=git.folder / "agent-view-no-index")
        if (as_text := _entries(plain, old_tree, new_tree)) != entries:
            return plain, as_text
    return git, entries


def _entries(git: Git, old_tree: str, new_tree: str) -> list[_RawChange]:
    """Git lists every file's modes, ids and paths, and then, in the same order, every file's line counts."""
    listing = git.using(*_SETTINGS).paths("diff-tree", "-r", "--raw", "--numstat", *_OPTIONS, old_tree, new_tree)
    fields, listed = iter(listing), []
    entries: list[_RawChange] = []
    for field in fields:
        if field.startswith(":"):
            _, mode, old, new, status = field.split()
            paths = (next(fields), next(fields)) if status[0] == "R" else (next(fields),)
            listed.append((status[0], paths, mode, (old, new)))
            continue
        status, paths, mode, blobs = listed[len(entries)]
        if status == "R":
            next(fields), next(fields)
        entries.append(_RawChange(_change(status, paths, *field.split("\t")[:2]), paths, mode, blobs))
    return entries


def _change(status: str, paths: tuple[str, ...], added: str, removed: str) -> FileChange:
    binary = added == "-"
    return FileChange(
        path=well_formed(paths[-1]),
        status=_STATUSES.get(status, "modified"),
        old_path=well_formed(paths[0]) if status == "R" else None,
        added=0 if binary else int(added),
        removed=0 if binary else int(removed),
        binary=binary,
    )


def _too_large(git: Git, entries: list[_RawChange]) -> set[_RawChange]:
    blobs = list({blob for entry in entries for blob in entry.blobs})  # git searches anew for each missing one
    answers = git("cat-file", "--batch-check=%(objectsize)", stdin="\n".join(blobs)).splitlines()
    size = {blob: int(answer) if answer.isdigit() else 0 for blob, answer in zip(blobs, answers, strict=True)}
    edited = {entry: [size[blob] for blob in entry.blobs] for entry in entries if len(set(entry.blobs)) == 2}
    large, total = set(), 0
    for entry, sizes in sorted(edited.items(), key=lambda item: sum(item[1])):
        total += 0 if entry.change.binary else sum(sizes)
        if max(sizes) > MAX_FILE_BYTES or total > MAX_PATCH_BYTES:
            large.add(entry)
    # A file and a folder that swap places cannot be shown one without the other.
    paths = {path for entry in large for path in entry.paths}
    folders = {folder for path in paths for folder in _folders_of(path)}
    swapped = (entry for entry in entries if entry.paths[-1] in folders or paths & _folders_of(entry.paths[-1]))
    return large | set(swapped) if large else large


def _folders_of(path: str) -> set[str]:
    return {path[:end] for end, letter in enumerate(path) if letter == "/"}


def _tree_with(git: Git, tree: str, entries: list[_RawChange]) -> str:
    """The tree with only these changes. Naming the others as exceptions could overflow the command line."""
    lines = [f"0 {entry.blobs[0]}\t{entry.paths[0]}" for entry in entries]
    lines += [f"{entry.mode} {entry.blobs[1]}\t{entry.paths[-1]}" for entry in entries]
    return tree_with(git, tree, lines)
