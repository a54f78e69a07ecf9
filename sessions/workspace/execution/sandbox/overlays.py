"""Lending folders through overlays: a task reads the user's files, and what it writes stays its own."""

import contextlib
import zlib
from pathlib import Path
from typing import NamedTuple

from sessions.errors import AgentViewError
from sessions.workspace.execution.sandbox.bubblewrap import Namespaces, Programs
from sessions.workspace.execution.sandbox.view import View
from sessions.workspace.worktree import trash
from sessions.workspace.worktree.worktree import Worktree


class Loan(NamedTuple):
    source: Path
    place: Path


class Lent(NamedTuple):
    namespaces: Namespaces
    writable: list[Path]  # the places at which an overlay was made


def mount(programs: Programs, view: View, *, dependencies: bool) -> Lent:
    """An older bubblewrap or kernel, and some file systems, have no overlays. Dependencies are then read-only."""
    loans = _dependencies(view.worktree) if dependencies else []
    (view.own / "cache").mkdir(parents=True, exist_ok=True)
    # Poetry and pre-commit keep what they install there.
    cache = [Loan(view.users_cache, view.own / "cache")] if view.users_cache.is_dir() else []
    for overlaid in ([*loans, *cache], loans):
        with contextlib.suppress(AgentViewError):
            options = [word for loan in overlaid for word in (*_overlay(view.worktree, loan), *_covers(view, loan))]
            return Lent(Namespaces(programs, options), [loan.place for loan in overlaid])
    options = [word for loan in loans for word in ("--ro-bind", *map(str, loan), *_covers(view, loan))]
    return Lent(Namespaces(programs, options), [])


def changes_to(worktree: Worktree, source: Path) -> Path:
    """Where the files go that a task writes to a lent folder."""
    return worktree.home.sandbox(worktree.task.id) / "lent" / f"{zlib.crc32(bytes(source)):08x}" / "upper"


def _dependencies(worktree: Worktree) -> list[Loan]:
    loans = (Loan(Path(name), worktree.twin(Path(name))) for name in worktree.provided.lent)
    return [loan for loan in loans if loan.source.is_dir() and (loan.place == loan.source or _is_free(loan.place))]


def _is_free(place: Path) -> bool:
    """A mount would follow a link that a command has put in the way."""
    return place.resolve() == place and place.parent.is_dir() and not place.is_file() and not trash.is_filled(place)


def _overlay(worktree: Worktree, loan: Loan) -> list[str]:
    upper = changes_to(worktree, loan.source)
    for folder in (upper, upper.with_name("work")):
        folder.mkdir(parents=True, exist_ok=True)
    return ["--overlay-src", str(loan.source), "--overlay", str(upper), str(upper.with_name("work")), str(loan.place)]


def _covers(view: View, loan: Loan) -> list[str]:
    options: list[str] = []
    for secret in view.secrets:
        if secret.is_relative_to(loan.source) and secret.exists():
            place = str(loan.place / secret.relative_to(loan.source))
            options += ["--tmpfs", place] if secret.is_dir() else ["--ro-bind", str(view.own / "empty"), place]
    return options
