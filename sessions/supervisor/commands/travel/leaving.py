"""What an export takes of one task's files, and what it has to say of those that it leaves. It blocks."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from sessions.errors import AgentViewError
from sessions.supervisor.commands.travel.contents import FOLDERS
from sessions.supervisor.commands.travel.redaction import IN_MEMORY_BYTES, KnownSecrets
from sessions.text import listing, well_formed
from sessions.workspace.git.gateway import Git
from sessions.workspace.merging.whole import require_whole_branch
from sessions.workspace.worktree import removal, snapshots, submodules, trash
from sessions.workspace.worktree.worktree import Worktree


class Taken(NamedTuple):
    snapshot: str | None
    ignored: list[str]  # in its worktree, or else in its trash
    notes: list[str]


def take(worktree: Worktree) -> Taken:
    """Snapshot the files as they are now, committed or not. Neither they nor the branch change."""
    task = worktree.task
    if not worktree.repository_has(task.base):
        raise AgentViewError(f"The repository of task {task.id}, {task.repo}, is gone. Put it back, then export.")
    if task.tree is None:
        return Taken(None, [], [])
    if not worktree.intact:
        head, tree = snapshots.last_saved(worktree)
        kept = trash.files_in(worktree.trash / removal.KEPT)
        return Taken(snapshots.keep(worktree, tree, head=head), kept, list(_left("Its ignored files", kept)))
    require_whole_branch(worktree)
    scan, ignored = snapshots.scan(worktree), untracked_in(worktree.git, "--ignored", "--exclude-standard")
    own = [path for path in ignored if not trash.is_cache(worktree.path / path)]
    unsaved = [
        str(module.folder.relative_to(worktree.path))
        for module in submodules.checked_out(worktree.git, worktree.git_dir)
        if submodules.has_edits(worktree.git, module) or submodules.has_unique_commits(worktree.git, module)
    ]
    notes = [
        *_left("Its ignored files", own),
        *_left("Unreadable files, and repositories of their own,", list(scan.left_out)),
        *_left("Edits and unpushed commits in submodules", unsaved),
    ]
    return Taken(snapshots.keep(worktree, scan.tree), ignored, notes)


def untracked_in(git: Git, *options: str) -> list[str]:
    """Nothing in a bare repository."""
    return git.attempt("ls-files", "-z", "--others", "--directory", *options).out.split("\0")[:-1]


def copy_saved(source: Path, target: Path, secrets: KnownSecrets) -> list[str]:
    """Copy a task's output and its team's folder. Returns what there is to say of that."""
    odd, secret = [], []
    for path in (each for name in FOLDERS for each in _files(source / name)):
        name = str(path.relative_to(source))
        # An agent can put a link in its team's folder, to any file of the user's.
        if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK) or well_formed(name) != name:
            odd.append(name)
        elif not _copy_without(secrets, path, target / name):
            secret.append(name)
    return [*_left("Links and unreadable files", odd), *_left("Large files that hold a secret", secret)]


def _copy_without(secrets: KnownSecrets, file: Path, copy: Path) -> bool:
    copy.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(file, copy)  # first, since a command may still be writing to it
    copy.chmod(file.stat().st_mode | 0o600)
    if copy.stat().st_size <= IN_MEMORY_BYTES:
        copy.write_bytes(os.fsencode(secrets.hide(os.fsdecode(copy.read_bytes()))))
    elif secrets.found_in(copy):
        copy.unlink()
    return copy.exists()


def _files(folder: Path) -> Iterator[Path]:
    if folder.is_dir() and not folder.is_symlink():
        for path in sorted(folder.iterdir()):
            yield from _files(path) if path.is_dir() and not path.is_symlink() else [path]


def _left(what: str, paths: list[str]) -> Iterator[str]:
    if paths:
        yield well_formed(f"{what} stayed behind: {listing(paths, 5)}")
