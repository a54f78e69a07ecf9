"""What a task installed or built for itself, and copying that to another worktree. Everything here blocks."""

import contextlib
import json
import os
import shutil
import stat
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote

from sessions.workspace.execution.borrowing import node
from sessions.workspace.execution.sandbox import overlays
from sessions.workspace.worktree import trash, venvs
from sessions.workspace.worktree.worktree import Worktree

_NO_PACKAGES = ("__pycache__", *node.CACHES)
_NAMES_ITS_PLACE = (".venv", "bin", ".bin", "site-packages")  # the files right in these folders may


def find(worktree: Worktree) -> list[Path]:
    """The folders that hold them: borrowed ones that it changed and, where no set-up ran, those that it made."""
    if not worktree.intact:
        return []
    provided = worktree.provided
    found = [upper for lent in provided.lent if _has_files(upper := overlays.changes_to(worktree, Path(lent)))]
    found += outdated_stand_ins(worktree)
    if provided.setup is None:
        names = worktree.git.paths("ls-files", "--others", "--directory", "--no-empty-directory")
        made = (worktree.path / name for name in names if str(worktree.path / name) not in provided.stand_ins.values())
        found += [folder for folder in made if folder.name in (node.FOLDER, ".venv") or venvs.is_environment(folder)]
    usable = (folder for folder in found if trash.is_filled(folder) and folder.resolve() == folder)
    return [folder for folder in usable if not holds_a_copy(folder, worktree)]


def outdated_stand_ins(worktree: Worktree) -> list[Path]:
    """Those whose packages are not the user's present ones."""
    pairs = ((Path(source), Path(place)) for source, place in worktree.provided.stand_ins.items())
    return [place for source, place in pairs if not _matches(place, source)]


def holds_a_copy(environment: Path, worktree: Worktree) -> bool:
    """Whether the project itself is installed in it, and not as editable. It would run that code, whatever the tree."""
    for record in filter(Path.is_file, environment.glob("lib/*/site-packages/*.dist-info/direct_url.json")):
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            origin = json.loads(record.read_bytes())
            source = worktree.twin(Path(unquote(origin["url"]).removeprefix("file://")))
            if source.is_relative_to(worktree.path) and not origin.get("dir_info", {}).get("editable"):
                return True
    return False


def copy(folders: list[Path], source: Worktree, destination: Worktree) -> None:
    """In place of what the destination borrows there. The copies name the destination's files."""
    names, provided = _places(source, destination), destination.provided
    for folder in folders:
        place = Path(os.fsdecode(_renamed(bytes(folder), names)))
        by_setup = provided.setup and str(place) not in provided.stand_ins.values() and trash.is_filled(place)
        in_reach = place.parent.is_dir() or place.is_relative_to(destination.folder)
        if place != folder and not by_setup and in_reach and place.resolve() == place:
            trash.delete(place)
            _copy(folder, place, names, destination)


def fill_in(paths: Iterable[str], source: Worktree, destination: Worktree) -> None:
    """Those of the paths that the destination lacks."""
    for path in paths:
        place = destination.path / path
        if place.resolve() == place and not place.exists():
            # The task may be at work, and a path may lead through a file.
            with contextlib.suppress(FileNotFoundError, FileExistsError, NotADirectoryError, PermissionError):
                place.parent.mkdir(parents=True, exist_ok=True)
                _copy(source.path / path, place, _places(source, destination), destination)


def _places(source: Worktree, destination: Worktree) -> dict[bytes, bytes]:
    return {bytes(source.path): bytes(destination.path), bytes(source.folder): bytes(destination.folder)}


def _copy(source: Path, place: Path, names: dict[bytes, bytes], destination: Worktree) -> None:
    mode = source.lstat().st_mode
    if stat.S_ISLNK(mode):
        place.symlink_to(os.fsdecode(_renamed(bytes(source.readlink()), names)))
    elif stat.S_ISCHR(mode):  # an overlay's mark for what was deleted
        os.mknod(place, stat.S_IFCHR, 0)
    elif stat.S_ISDIR(mode):
        destination.gateway.check_cancel()
        place.mkdir(parents=True)
        for entry in source.iterdir():
            if entry.name != "__pycache__" and not (source.name == node.FOLDER and entry.name in node.CACHES):
                _copy(entry, place / entry.name, names, destination)
        shutil.copystat(source, place)  # with an overlay's mark for a folder that was replaced
    elif source.parent.name in _NAMES_ITS_PLACE and venvs.is_script(source):
        place.write_bytes(_renamed(source.read_bytes(), names))
        shutil.copymode(source, place)
    elif stat.S_ISREG(mode):
        shutil.copy2(source, place)


def _renamed(text: bytes, names: dict[bytes, bytes]) -> bytes:
    for old, new in names.items():
        text = text.replace(old, new)
    return text


def _has_files(folder: Path) -> bool:
    for _, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in _NO_PACKAGES]
        if names:
            return True
    return False


def _matches(place: Path, source: Path) -> bool:
    if source.name == node.FOLDER:
        return _manifests(place) == _manifests(source)
    added = (path for path in place.glob("lib/*/site-packages/*") if path.name != "__pycache__")
    programs = [{path.name for path in folder.glob("bin/*")} for folder in (place, source)]
    return programs[0] == programs[1] and all("_agent_view_" in path.name for path in added)


def _manifests(folder: Path) -> dict[Path, bytes]:
    """A workspace's own package counts by its name alone."""
    found = {}
    for package in (*folder.glob("[!.@]*"), *folder.glob("@*/*")):
        manifest = package / "package.json"
        installed = node.FOLDER in package.resolve().parts and manifest.is_file()
        found[package.relative_to(folder)] = manifest.read_bytes() if installed else b""
    return found
