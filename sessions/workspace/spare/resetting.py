"""Putting a commit into a spare, with no trace of the last check but the caches of its tools."""

import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from sessions.errors import AgentViewError
from sessions.workspace.execution.borrowing import conda
from sessions.workspace.execution.sandbox import overlays
from sessions.workspace.spare import building
from sessions.workspace.spare.given import Given, copy_of, is_as_stamped, stamp
from sessions.workspace.spare.tracked import Tracked
from sessions.workspace.worktree import flags, mount_points, submodules, trash
from sessions.workspace.worktree.worktree import Worktree

_SEALS = "seals.json"
_UNDER_WAY = ("*_HEAD", "rebase-*", "sequencer")


def reset(spare: Worktree, commit: str, given: Given, *, keep_caches: bool = True) -> Tracked:
    mount_points.require_none(spare.path)
    tracked, sandbox = Tracked.of(spare, commit), spare.home.sandbox(spare.task.id)
    stand_ins = (Path(place) for place in spare.provided.stand_ins.values() if keep_caches)
    kept = {*given.caches, *(os.path.relpath(place, spare.path) for place in stand_ins)}
    ways = {str(folder) for name in (*kept, *given.files) for folder in Path(name).parents}
    # Before git writes, so that it puts back whatever the file system spells in another way.
    caches = list(_sweep(spare, "", tracked, given, kept, tracked.folders | ways | set(given.folders)))
    for leftover in [path for name in _UNDER_WAY for path in building.admin_of(spare).glob(name)]:
        trash.delete(leftover)
    switch(spare, tracked, given)
    submodules.follow(spare)
    _restore(spare, tracked, given)
    for name in set(caches) - set(spare.ignored_among(caches) if keep_caches else ()):
        trash.delete(spare.path / name)
    for folder in (sandbox / "tmp", *(overlays.changes_to(spare, Path(lent)).parent for lent in spare.provided.lent)):
        trash.delete(folder)
    return tracked


def switch(spare: Worktree, tracked: Tracked, given: Given) -> None:
    """Only the tracked files."""
    _mark(spare, flags.flagged(spare.git), "--no-assume-unchanged", "--no-skip-worktree")
    for git, commit in tracked.repositories:
        building.check_out(git, commit)
    building.fill_in_sparse(spare)
    hidden = [name for name, entry in given.hidden.items() if tracked.entries.get(name) == entry]
    for name in hidden:
        trash.delete(spare.path / name)
        _copy_back(spare, name)
    _mark(spare, hidden, "--assume-unchanged")
    for folder in {Path(name).parent for name in tracked.files if name.endswith(".py")}:
        _drop_stale_bytecode(spare.path / folder)


def seal(spare: Worktree, given: Given) -> None:
    """Note what the set-up installed, before a confined check can write there."""
    seals = {str(file): stamp(file) for file in _installed(spare, given)}
    (spare.folder / _SEALS).write_text(json.dumps(seals))


def disarm(spare: Worktree, given: Given) -> None:
    """Take out all that a confined check wrote, even in a cache, so that a teardown can run here unconfined."""
    trash.delete(spare.home.sandbox(spare.task.id))
    try:
        if not spare.intact:
            raise AgentViewError("Its repository has moved or gone.")
        seals = json.loads((spare.folder / _SEALS).read_text())
        there = spare.repository_has(given.commit)  # `git gc` takes one that never landed
        reset(spare, given.commit if there else spare.repository("rev-parse", "HEAD"), given, keep_caches=False)
        for file in list(_installed(spare, given)):
            if not is_as_stamped(file, seals.get(str(file))):
                file.unlink()
    except (AgentViewError, OSError, ValueError):  # then no file can be vouched for
        spare.gateway.check_cancel()
        trash.delete(conda.layer_folder(spare))
        trash.delete(spare.path)
        spare.path.mkdir()


def _sweep(
    spare: Worktree, folder: str, tracked: Tracked, given: Given, kept: set[str], entered: set[str]
) -> Iterator[str]:
    """Delete what has no business here, and yield the caches that may stay."""
    spare.gateway.check_cancel()
    for entry in list(os.scandir(spare.path / folder)):
        name = f"{folder}/{entry.name}" if folder else entry.name
        if not entry.is_dir(follow_symlinks=False):
            if name not in tracked.files and not is_as_stamped(Path(entry), given.files.get(name)):
                Path(entry).unlink()
        elif name in entered:
            yield from _sweep(spare, name, tracked, given, kept, entered)
        elif name in kept:
            continue
        elif folder in tracked.folders and trash.is_cache(Path(entry)):  # elsewhere it would keep a package alive
            yield name
        else:
            trash.delete(Path(entry))


def _restore(spare: Worktree, tracked: Tracked, given: Given) -> None:
    for folder in (spare.path / name for name in given.folders):
        if _has_room(folder):
            folder.mkdir()
    if lost := [name for name in given.files if name not in tracked.files and _copy_back(spare, name)]:
        given.files |= {name: stamp(spare.path / name) for name in lost}
        given.write(spare)


def _copy_back(spare: Worktree, name: str) -> bool:
    if not (_has_room(spare.path / name) and os.path.lexists(copy_of(spare, name))):
        return False
    shutil.copy2(copy_of(spare, name), spare.path / name, follow_symlinks=False)
    return True


def _has_room(path: Path) -> bool:
    """Nothing is written through a link."""
    return not os.path.lexists(path) and path.parent.is_dir() and path.parent.resolve() == path.parent


def _mark(spare: Worktree, paths: list[str], *options: str) -> None:
    for option in options if paths else ():
        spare.git("update-index", option, "-z", "--stdin", stdin="".join(f"{path}\0" for path in paths))


def _drop_stale_bytecode(folder: Path) -> None:
    """Python trusts its cache for a file of the same size that was written in the same second."""
    cache = folder / "__pycache__"
    for compiled in cache.iterdir() if trash.is_filled(cache) else ():
        source = folder / f"{compiled.name.partition('.')[0]}.py"
        if not source.exists() or source.stat().st_ctime_ns >= compiled.lstat().st_mtime_ns:
            trash.delete(compiled)


def _installed(spare: Worktree, given: Given) -> Iterator[Path]:
    for top in (*(spare.path / name for name in given.caches), conda.layer_folder(spare)):
        if top.resolve() == top:
            for parent, folders, names in os.walk(top):
                spare.gateway.check_cancel()
                yield from (Path(parent, name) for name in names)
                yield from filter(Path.is_symlink, (Path(parent, name) for name in folders))
