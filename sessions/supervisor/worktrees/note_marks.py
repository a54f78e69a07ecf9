"""Lets shared notes follow a moved repository that has no task to know it by."""

import contextlib
import secrets
from pathlib import Path
from typing import Literal

from sessions.store import Store, facts
from sessions.store.shared_notes import NoteShelf

_FILE = "agent-view-notes"  # in the git directory; it holds a random name


def leave(store: Store, git_dir: str) -> None:
    mark = _mark_in(git_dir)
    if store.get(facts.NOTES_MARK, mark) != git_dir:  # it has none, or that of the repository that it is a copy of
        with contextlib.suppress(OSError):  # the notes are kept all the same
            Path(git_dir, _FILE).write_text(mark := secrets.token_hex(8), "ascii")
            store.put(facts.NOTES_MARK, mark, git_dir)


def follow(store: Store, git_dir: str) -> Literal["in place", "a copy", "moved"]:
    if (old := store.get(facts.NOTES_MARK, mark := _mark_in(git_dir)) or git_dir) == git_dir:
        return "in place"
    if _mark_in(old) == mark and str(Path(old).resolve()) != git_dir:
        return "a copy"
    NoteShelf(store, old).move_to(git_dir)
    store.put(facts.NOTES_MARK, mark, git_dir)
    return "moved"


def _mark_in(git_dir: str) -> str:
    with contextlib.suppress(OSError, ValueError):
        return Path(git_dir, _FILE).read_text("ascii")
    return ""
