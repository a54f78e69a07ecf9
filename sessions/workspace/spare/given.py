"""What a spare holds besides its commit once it is set up, and how long that stays good."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from sessions.workspace.execution import installing
from sessions.workspace.execution.borrowing import additions, node
from sessions.workspace.spare import building
from sessions.workspace.spare.tracked import Tracked
from sessions.workspace.worktree import flags, includes, trash, venvs
from sessions.workspace.worktree.worktree import Worktree

_RECORD = "given.json"
# What an install writes whatever the source says. Anything else may have been built from it.
_NOT_BUILT = re.compile(
    r"(^|/)([^/]+\.egg-info|vendor|\.bundle|\.husky|\.yarn)/"
    r"|(^|/)(_*version_*\.py|\.env[^/]*|\.pnp\.[^/]+|[^/]+\.(log|lock)|[^/]+-lock\.\w+|\.python-version)$"
)
_SHAPE_THE_CHECKOUT = (".gitattributes", ".gitmodules")


@dataclass
class Given:
    commit: str  # the one that it was set up on
    files: dict[str, str]  # with their stamps; a copy of each is kept
    folders: list[str]
    caches: list[str]  # such as `.venv`, which are not looked into
    hidden: dict[str, str]  # tracked files that the set-up changed and hid, with their entries in the tree
    only_for: str | None  # the tree, if the set-up built something from it
    recipe: str = ""  # a digest of all else that went into it; empty once it must not be used again

    @classmethod
    def read(cls, spare: Worktree) -> "Given | None":
        try:
            return cls(**json.loads((spare.folder / _RECORD).read_text()))
        except (FileNotFoundError, ValueError, TypeError):
            return None

    def write(self, spare: Worktree) -> None:
        draft = spare.folder / f"{_RECORD}.new"
        draft.write_text(json.dumps(asdict(self)))
        draft.replace(spare.folder / _RECORD)


def retire(spare: Worktree) -> None:
    """Have the next use make the spare anew."""
    if given := Given.read(spare):
        given.recipe = ""
        given.write(spare)


def is_stale(spare: Worktree, tree: str) -> bool:
    """Whether its last set-up built something from another tree. One that has run again since has retired it."""
    given = Given.read(spare)
    return bool(given and given.recipe and given.only_for not in (None, tree))


def record(spare: Worktree, commit: str, tree: str) -> Given:
    """Straight after the set-up."""
    tracked, private = Tracked.of(spare, commit), spare.provided.private
    hidden = {path: tracked.entries[path] for path in flags.flagged(spare.git) if path in tracked.entries}
    given = Given(commit, {}, [], [], hidden, None)
    for name in _untracked(spare.path, "", tracked):
        path = spare.path / name
        if trash.is_cache(path):
            given.caches.append(name)
        elif path.is_symlink() or path.is_file():
            given.files[name] = stamp(path)
        elif path.is_dir():
            given.folders.append(name)
    for name in (*given.files, *hidden):
        spare.gateway.check_cancel()
        if os.path.lexists(spare.path / name):
            copy_of(spare, name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(spare.path / name, copy_of(spare, name), follow_symlinks=False)
    made = sorted({*given.files, *given.caches} - set(private))
    outside = [Path(own)] if (own := spare.provided.own_environment) else []
    if any(_is_built(spare, name) for name in made) or any(additions.holds_a_copy(env, spare) for env in outside):
        given.only_for = tree
    return given


def recipe(spare: Worktree, setup: str, given: Given, tracked: Tracked) -> str:
    """For the files as they now are."""
    shaping = {
        path: entry
        for path, entry in tracked.entries.items()
        if path in given.hidden or path.endswith(_SHAPE_THE_CHECKOUT)
    }
    settings = [file.read_bytes() for file in building.users_settings(spare).values()]
    parts = (installing.digest(spare, setup), shaping, settings, _included(spare))
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def copy_of(spare: Worktree, name: str) -> Path:
    return spare.folder / "given" / name


def stamp(path: Path) -> str:
    """No program can set a ctime. Installers link files from their caches, though, and each new link changes it."""
    found = path.lstat()
    return f"{found.st_size} {found.st_mtime_ns} {found.st_ctime_ns if found.st_nlink == 1 else ''}"


def is_as_stamped(path: Path, earlier: str | None) -> bool:
    return earlier is not None and stamp(path).startswith(earlier)


def _untracked(root: Path, folder: str, tracked: Tracked) -> Iterator[str]:
    for path in (root / folder).iterdir():
        name = f"{folder}{path.name}"
        if name in tracked.files or path.name == "__pycache__":
            continue
        if name not in tracked.folders:
            yield name
        if trash.is_filled(path) and (name in tracked.folders or not trash.is_cache(path)):
            yield from _untracked(root, f"{name}/", tracked)


def _is_built(spare: Worktree, name: str) -> bool:
    path = spare.path / name
    if venvs.is_environment(path) or path.name == ".venv":
        return additions.holds_a_copy(path, spare)
    if path.name == node.FOLDER:
        return (path / ".prisma").exists()
    return not (_NOT_BUILT.search(name) or path.is_symlink() or (path.is_file() and not path.stat().st_size))


def _included(spare: Worktree) -> list[tuple[str, int]]:
    """The user's files that `.worktreeinclude` lists, with the times at which they last changed."""
    names = (name for name in includes.listed(spare) if "__pycache__/" not in name)
    return [(name, (spare.checkout / name).stat().st_mtime_ns) for name in names if (spare.checkout / name).exists()]
