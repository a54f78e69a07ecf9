"""`.worktreeinclude`: the ignored files of the user's checkout that a new worktree gets a copy of."""

import os
import shutil
from pathlib import Path

from sessions.workspace.git import sources
from sessions.workspace.worktree import trash, unversioned, venvs
from sessions.workspace.worktree.worktree import Worktree

FILE_NAME = ".worktreeinclude"


def listed(worktree: Worktree) -> list[str]:
    if not (worktree.checkout / FILE_NAME).is_file():
        return []
    git = worktree.gateway.at(worktree.checkout)
    return git.paths("ls-files", "--others", "--ignored", f"--exclude-from={FILE_NAME}")


def copy_included(worktree: Worktree) -> list[str]:
    """Returns the files that were not copied because the worktree does not ignore them, so they would be committed."""
    checkout = worktree.checkout
    if not (checkout / FILE_NAME).is_file():
        return []
    wanted = [path for path in listed(worktree) if not os.path.lexists(worktree.path / path)]
    environments = [Path(path).parent for path in wanted if Path(path).name == "pyvenv.cfg"]
    # An environment may be ignored only by a rule of its own, which is not there yet.
    ignored = {*worktree.ignored_among(wanted), *(path for path in wanted if _is_within(path, environments))}
    private = _outermost(ignored, checkout)
    worktree.provide(private=sorted({*worktree.provided.private, *private}))

    links = {path for path in ignored if (checkout / path).is_symlink()}
    for path in ignored - links:
        worktree.gateway.check_cancel()
        _copy(checkout / path, worktree.path / path)
    _copy_links(worktree, sorted(links), environments)
    for folder in environments:
        venvs.repoint(checkout / folder, worktree.path / folder, worktree)
    stamps = {
        path: unversioned.stamp(worktree.path / path) for path in private if sources.is_source_outside_output(path)
    }
    worktree.provide(generated=stamps | worktree.provided.generated)  # an earlier copy may come back from the trash
    return [path for path in wanted if path not in ignored]


def _copy_links(worktree: Worktree, links: list[str], environments: list[Path]) -> None:
    """A link stays one only if it leads to something in the worktree, so that no write gets out through it."""
    inner = []
    for path in links:
        source, place = worktree.checkout / path, worktree.path / path
        target = Path(os.path.normpath(source.parent / source.readlink()))
        place.parent.mkdir(parents=True, exist_ok=True)
        if _is_within(path, environments) and source.name.startswith("python"):  # a copy may not find its libraries
            place.symlink_to(source.readlink())
        elif target.is_relative_to(worktree.checkout):
            place.symlink_to(worktree.twin(target) if source.readlink().is_absolute() else source.readlink())
            inner.append(path)
        else:
            _copy(source, place)
    for path in inner:  # only now, since one may lead through another
        place = worktree.path / path
        if not (place.exists() and place.resolve().is_relative_to(worktree.path)):
            place.unlink()
            _copy(worktree.checkout / path, place)


def _copy(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, destination, ignore_dangling_symlinks=True, dirs_exist_ok=True)
    elif source.is_file():
        shutil.copy2(source, destination)


def _outermost(paths: set[str], checkout: Path) -> set[str]:
    """A folder of dependencies stands for the thousands of files in it."""
    folders = {up for path in paths for up in Path(path).parents[:-1]}
    caches = {folder for folder in folders if trash.is_cache(checkout / folder)}
    return {str(next((up for up in reversed(Path(path).parents) if up in caches), Path(path))) for path in paths}


def _is_within(path: str, folders: list[Path]) -> bool:
    return any(path.startswith(f"{folder}/") for folder in folders)
