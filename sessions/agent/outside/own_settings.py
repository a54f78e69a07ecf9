"""The files in a project by which an agent could widen its own permissions. A change to one needs the user."""

import contextlib
import os
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path, PurePath

from sessions.tools.file_tool import MAX_LOADED_BYTES
from sessions.tools.opening import read_start, replace_file
from sessions.tools.paths import as_commands_see
from sessions.tools.round_context import RoundContext
from sessions.tools.tool import ToolError

REASON = "This changes an agent's own settings, which could let it run commands unasked"

_NAMES = {".claude", ".codex", ".cursor", ".gemini", ".opencode", ".mcp.json", "opencode.json", "opencode.jsonc"}

Contents = Mapping[Path, bytes | str | None]  # a file's bytes, a link's target, or nothing


def is_setting(job: RoundContext, path: str) -> bool:
    """By its name, or by where links lead it."""
    root = job.worktree.resolve()
    try:
        real = as_commands_see(job, path)
    except ToolError:
        return False
    names = {*_NAMES, f".{job.task.agent}".lower()}
    ways = (Path(os.path.normpath(job.worktree / path)), real)
    inside = (way.relative_to(top) for way in ways for top in (job.worktree, root) if way.is_relative_to(top))
    linked = (Path(os.path.realpath(root / name)) for name in names)
    return any(_names_one(way, names) for way in inside) or any(map(real.is_relative_to, linked))


def _names_one(path: PurePath, names: set[str]) -> bool:
    return any(part.lower() in names for part in path.parts)


def contents(worktree: Path, globs: Iterable[str]) -> Contents:
    """It blocks, as `put` does. Neither follows a link out of the worktree."""
    root, found = worktree.resolve(), dict[Path, bytes | str]()
    for path in (path for pattern in globs for path in root.glob(pattern)):
        with contextlib.suppress(OSError, RuntimeError, ToolError):
            if link := next((step for step in (*reversed(path.parents), path) if step.is_symlink()), None):
                found[link] = str(link.readlink())
            if (real := path.resolve()).is_relative_to(root) and real.is_file():
                found[real] = read_start(real, MAX_LOADED_BYTES)
    return found


def changes(before: Contents, after: Contents) -> Contents:
    return {path: after.get(path) for path in sorted({*before, *after}) if before.get(path) != after.get(path)}


def put(files: Contents) -> None:
    for path, content in sorted(files.items(), reverse=True):  # what is in a folder goes before the folder
        if path.parent.resolve() == path.parent and (path.is_symlink() or (content is None and path.is_file())):
            path.unlink()
    for path, content in files.items():
        if isinstance(content, bytes):
            replace_file(path, content)
        elif content and path.parent.resolve() == path.parent:
            with contextlib.suppress(OSError):  # a folder in the link's place stays if it holds other work
                (path.rmdir if path.is_dir() else partial(path.unlink, missing_ok=True))()
                path.symlink_to(content)
