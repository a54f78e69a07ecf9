"""Choosing what a task borrows from the checkout, and putting it in place. Everything here blocks."""

import os
import re
import shutil
from pathlib import Path
from typing import Literal

from sessions.workspace.execution.borrowing import node, trust
from sessions.workspace.execution.environment import (
    active_environment,
    is_conda_active,
    own_environment,
    programs_folder,
)
from sessions.workspace.worktree import trash, venvs
from sessions.workspace.worktree.worktree import Worktree

# A sandbox with mounts needs nothing on disk. One without them gets links. With no sandbox, only a copy is safe.
Way = Literal["mount", "link", "copy"]

_MADE_BY_INSTALLING = re.compile(r"(^|/)(_+version_*\.py|version\.py|[^/]+\.egg-info/)$")


def lend(worktree: Worktree, way: Way) -> bool:
    """Lend what the worktree has none of. Returns whether that changed anything."""
    if worktree.task.on:  # its commands run on another machine
        return False
    before = worktree.provided
    untracked = _untracked_in_checkout(worktree)
    folders = [worktree.checkout / name for name in untracked if name.endswith("/") or _is_linked(worktree, name)]
    environments, active = _environments(worktree, folders)
    packages = [folder for folder in folders if folder.name == node.FOLDER and not _has_own_packages(worktree, folder)]
    wanted = [folder for folder in (*environments, *packages) if _has_room(worktree, folder)]
    lent = sorted({str(folder) for folder in (*wanted, *_tool_folders(worktree, folders))})
    chosen = str(active) if str(active) in lent else None
    worktree.provide(lent=lent, lent_environment=chosen)

    for folder in wanted if way != "mount" else ():
        _stand_in_for(folder, worktree, way)
    _copy_version_files(worktree, untracked if environments or is_conda_active(worktree.gateway.env) else [])
    venvs.write_redirect(worktree, venvs.startup_folder(worktree) / "sitecustomize.py")
    _link_programs(worktree)
    trust.extend(worktree)
    return worktree.provided != before


def recall(worktree: Worktree) -> None:
    """Take it all back, so that a set-up installs into nothing of the user's."""
    provided = worktree.provided
    for folder in provided.lent:
        place = Path(provided.stand_ins.get(folder) or worktree.twin(Path(folder)))
        if place.parent.resolve() == place.parent and (folder in provided.stand_ins or _is_empty(place)):
            trash.delete(place)
    worktree.provide(lent=[], stand_ins={}, lent_environment=None)


def _untracked_in_checkout(worktree: Worktree) -> list[str]:
    if not (worktree.checkout / ".git").exists():
        return []
    return worktree.gateway.at(worktree.checkout).paths("ls-files", "--others", "--directory")


def _is_linked(worktree: Worktree, name: str) -> bool:
    return Path(name).name in (".venv", "venv") and (worktree.checkout / name).is_dir()


def _environments(worktree: Worktree, folders: list[Path]) -> tuple[list[Path], Path | None]:
    """The user's virtual environments, and the one that they work in."""
    if own_environment(worktree):
        return [], None
    env = worktree.gateway.env
    found = [folder for folder in folders if venvs.is_environment(folder)]
    active = active_environment(env, worktree.checkout)
    if not active and not is_conda_active(env):
        at_root = (folder for folder in found if folder.parent == worktree.checkout)
        active = next(at_root, None) or venvs.poetry_environment(worktree.checkout, env)
    return list(dict.fromkeys([*found, *filter(None, [active])])), active


def _has_own_packages(worktree: Worktree, folder: Path) -> bool:
    """One install at the root of a workspace fills every package's folder that needs it."""
    levels = (above / node.FOLDER for above in folder.parents if above.is_relative_to(worktree.checkout))
    return any(_is_own(worktree, level) for level in levels)


def _is_own(worktree: Worktree, folder: Path) -> bool:
    place = worktree.twin(folder)
    return os.path.lexists(place) and not _is_empty(place) and str(folder) not in worktree.provided.stand_ins


def _has_room(worktree: Worktree, folder: Path) -> bool:
    if not folder.is_relative_to(worktree.checkout):
        return not folder.is_relative_to(worktree.path)
    return not _is_own(worktree, folder) and worktree.twin(folder).parent.resolve() == worktree.twin(folder).parent


def _tool_folders(worktree: Worktree, folders: list[Path]) -> list[Path]:
    """Where PATH finds conda's programs, or hidden ones. Any other folder could hold a build of the checkout's code."""
    on_path = [Path(entry) for entry in worktree.gateway.env.get("PATH", "").split(os.pathsep)]
    return [
        folder
        for folder in folders
        if (folder / "conda-meta").is_dir()
        or (folder.name.startswith(".") and any(entry.is_relative_to(folder) for entry in on_path))
        if not venvs.is_environment(folder) and _has_room(worktree, folder)
    ]


def _stand_in_for(folder: Path, worktree: Worktree, way: Way) -> None:
    inside = folder.is_relative_to(worktree.checkout)
    place = worktree.twin(folder) if inside else worktree.folder / "environment"
    unfinished = worktree.folder / "lending"  # names the stand-in that is being made, which a crash leaves half done
    if unfinished.exists() and unfinished.read_bytes() == bytes(place):
        trash.delete(place)
    if trash.is_filled(place) or not (place.parent.is_dir() or venvs.is_environment(folder)):
        return
    unfinished.write_bytes(bytes(place))
    provided = worktree.provided
    private = sorted({*provided.private, *([str(place.relative_to(worktree.path))] if inside else [])})
    worktree.provide(stand_ins=provided.stand_ins | {str(folder): str(place)}, private=private)
    if folder.name == node.FOLDER:
        node.mirror(folder, place, worktree, copy=way == "copy")
    else:
        venvs.layer_over(folder, place, worktree)
    unfinished.unlink()


def _copy_version_files(worktree: Worktree, untracked: list[str]) -> None:
    """An editable install writes these beside the source, and the package cannot be imported without them."""
    names = [name for name in untracked if _MADE_BY_INSTALLING.search(name) and not (worktree.path / name).exists()]
    copied = []
    for name in worktree.ignored_among(names):
        source, place = worktree.checkout / name, worktree.path / name
        if place.parent.is_dir() and place.parent.resolve() == place.parent and not place.is_symlink():
            shutil.copytree(source, place) if source.is_dir() else shutil.copyfile(source, place)
            copied.append(name.rstrip("/"))
    worktree.provide(generated=worktree.provided.generated | dict.fromkeys(copied, ""))


def _link_programs(worktree: Worktree) -> None:
    """A link on PATH may lead into the checkout, as after `npm link`. Put one to the task's copy ahead of it."""
    trash.delete(shims := programs_folder(worktree))
    shims.mkdir()
    entries = map(Path, worktree.gateway.env.get("PATH", "").split(os.pathsep))
    for folder in (entry for entry in entries if entry.is_absolute() and _is_users(entry, worktree)):
        for link in [entry for entry in os.scandir(folder) if entry.is_symlink()]:
            target = Path(os.path.realpath(link))
            own = worktree.twin(target)
            if own != target and own.is_file() and not os.path.lexists(shims / link.name):
                (shims / link.name).symlink_to(own)


def _is_users(folder: Path, worktree: Worktree) -> bool:
    system = folder.is_relative_to("/usr") and not folder.is_relative_to("/usr/local")
    if system or folder.parent == Path("/") or folder.is_relative_to(worktree.checkout):
        return False
    return os.access(folder, os.R_OK | os.X_OK) and folder.is_dir()


def _is_empty(place: Path) -> bool:
    """A mount leaves such a folder behind."""
    return place.is_dir() and not place.is_symlink() and not trash.is_filled(place)
