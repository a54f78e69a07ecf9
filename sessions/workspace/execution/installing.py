"""What goes before and after a set-up command, and what makes it due again. Everything here blocks."""

import contextlib
import hashlib
import json
import posixpath
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sessions import toml
from sessions.workspace.execution.borrowing import conda, loans
from sessions.workspace.execution.environment import setup_environment
from sessions.workspace.git import diffs
from sessions.workspace.git.gateway import Git
from sessions.workspace.git.trees import differences
from sessions.workspace.worktree import flags, hooks, left_out, venvs
from sessions.workspace.worktree.worktree import Worktree

_LOCK_FILES = (
    *("*.lock", "*.lockb", "*-lock.*", "*.lockfile", "pylock*.toml", "npm-shrinkwrap.json", "go.mod", "go.sum"),
    *("*requirements*.txt", "requirements/*.txt", "constraints*.txt", "environment.y*ml", "setup.py", "setup.cfg"),
    *("pyproject.toml", "package.json", "pnpm-workspace.yaml"),
)
_ABOUT_DEPENDENCIES = re.compile(r"dependenc|overrides|resolutions|workspace", re.IGNORECASE)


@dataclass(frozen=True)
class Before:
    files: left_out.Stamps
    hidden: dict[str, str]
    hooks: hooks.Hooks


def begin(worktree: Worktree, *, confined: bool = False) -> Before:
    loans.recall(worktree)
    if not confined:
        conda.make_layer(worktree)
    if worktree.provided.setup:
        worktree.provide(setup="")  # so that it is still due if this run is cut short
    first, files = worktree.stage != "ready", worktree.provided.before_setup
    if files is None or not first:  # otherwise a crash cut a run short, and what it wrote is the set-up's too
        files = left_out.stamps(worktree)
        worktree.provide(before_setup=files if first else None)
    return Before(files, flags.digests(worktree), hooks.Hooks.of(worktree))


def end(worktree: Worktree, before: Before) -> list[str]:
    """Whether it passed or not. Returns the user's hooks that it had pointed at the worktree."""
    mended = hooks.mend(worktree, before.hooks)
    hidden = {path: digest for path, digest in flags.digests(worktree).items() if before.hidden.get(path) != digest}
    task, hidden = worktree.task, worktree.provided.hidden | hidden
    for change in diffs.changes(worktree.repository, task.base, task.tree) if hidden and task.tree else ():
        hidden.pop(change.path, None)  # the task's own edit would be hidden with it
    worktree.provide(hidden=hidden)
    left_out.note_generated(worktree, before.files)
    worktree.provide(before_setup=None)
    return mended


def passed(worktree: Worktree, command: str, *, confined: bool = False) -> None:
    if not confined:  # Poetry loads a project's own plugins
        found = venvs.poetry_environment(worktree.path, setup_environment(worktree)) or conda.filled_layer(worktree)
        worktree.provide(own_environment=found and str(found))
    worktree.provide(setup=digest(worktree, command))
    worktree.reach("ready")


def adopt(worktree: Worktree, digest: str) -> None:
    """Take the worktree as it is for the result of a set-up."""
    worktree.provide(setup=digest, hidden=flags.digests(worktree))


def inputs(worktree: Worktree, command: str) -> list[str]:
    """The lock files, and the files that the command names, unless it only hides them."""
    named = [word for word in _words(command) if (worktree.path / word).is_file()]
    patterns = [*(f":(glob)**/{name}" for name in _LOCK_FILES), *(f":(literal){name}" for name in named)]
    listing = ("ls-files", "--cached", "--others", "--exclude-standard", "--exclude=node_modules", "--exclude=.venv")
    found = set(worktree.git.paths(*listing, "--", *patterns)) - worktree.provided.hidden.keys()
    return sorted(path for path in found if (worktree.path / path).is_file())


def changed_inputs(git: Git, old: str, new: str, command: str) -> list[str]:
    """The same kinds of file, where they differ between two trees. One that was deleted counts."""
    named, paths = _words(command), (change.path for change in differences(git, old, new))
    return [path for path in paths if path in named or any(map(Path(path).match, _LOCK_FILES))]


def _words(command: str) -> set[str]:
    words = (posixpath.normpath(word) for word in re.findall(r"[\w./-]+", command) if ".." not in word)
    return {word for word in words if not word.startswith("/")}


def digest(worktree: Worktree, command: str) -> str:
    whole = hashlib.sha256(command.encode())
    for path in inputs(worktree, command):
        whole.update(hashlib.sha256(_what_matters(worktree.path / path)).digest())
    return whole.hexdigest()


def _what_matters(file: Path) -> bytes:
    """Of a manifest, only its dependencies: a new version number or lint rule calls for no install."""
    content = file.read_bytes()
    if file.name in ("pyproject.toml", "package.json"):
        with contextlib.suppress(ValueError, RecursionError):
            text = content.decode("utf-8-sig")
            return repr(_dependencies(toml.loads(text) if file.suffix == ".toml" else json.loads(text))).encode()
    return content


def _dependencies(table: Any) -> list[object]:
    found: list[object] = []
    for key, value in table.items() if isinstance(table, dict) else ():
        found += [(key, value)] if _ABOUT_DEPENDENCIES.search(key) else _dependencies(value)
    return found
