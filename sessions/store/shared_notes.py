"""The notes that a repository's tasks share. Nothing here awaits, so two writes never interleave."""

import re
import time
import unicodedata
from dataclasses import dataclass

from msgspec.structs import replace

from sessions.errors import AgentViewError, StaleNoteError
from sessions.reports import SharedNote
from sessions.store import facts
from sessions.store.database import Store
from sessions.text import one_line, printable

MAX_NOTES = 100
MAX_KEY = 80  # characters
MAX_TEXT = 8000


@dataclass(frozen=True)
class NoteShelf:
    """A `version` is the one that the caller has read: 0 for no note, and None for whatever is there."""

    store: Store
    git_dir: str

    def all(self) -> list[SharedNote]:
        return [note for _, note in sorted(self._load().notes.items())]

    def find(self, key: str) -> SharedNote | None:
        return self._load().notes.get(_checked_key(key).casefold())

    def read(self, key: str) -> SharedNote:
        if note := self.find(key):
            return note
        raise AgentViewError(f"There is no shared note '{one_line(key)}'. `agent-view notes` lists them.")

    def write(self, key: str, text: str, version: int | None, task: str | None = None) -> SharedNote:
        """Writing the text that a note already has changes nothing, so a call can be made twice."""
        key, text, stored = _checked_key(key), _checked_text(text), self._load()
        name = key.casefold()
        if (old := stored.notes.get(name)) and old.text == text:
            return old
        _require_version(key, old, version)
        if not old and len(stored.notes) >= MAX_NOTES:
            raise AgentViewError(
                f"A repository holds at most {MAX_NOTES} shared notes. Add to one of them instead. "
                "`agent-view notes KEY --delete` makes room."
            )
        last = old.version if old else stored.deleted.pop(name, 0)
        stored.notes[name] = note = SharedNote(key=key, text=text, version=last + 1, task=task, written_at=time.time())
        self._save(stored)
        return note

    def delete(self, key: str, version: int | None) -> SharedNote:
        note, stored = self.read(key), self._load()
        _require_version(note.key, note, version)
        stored.deleted[note.key.casefold()] = stored.notes.pop(note.key.casefold()).version
        self._save(stored)
        return note

    def move_to(self, git_dir: str) -> None:
        """Notes that are there already stay. One of the same key and another text gets a new key."""
        ours, there = self._load(), NoteShelf(self.store, git_dir)
        if not (ours.notes or ours.deleted):
            return
        stored = there._load()
        for note in ours.notes.values():
            key, number = note.key, 1
            while stored.notes.get(key.casefold(), note).text != note.text:
                number += 1
                key = f"{note.key[: MAX_KEY - 4].rstrip()}-{number}"
            stored.notes.setdefault(key.casefold(), replace(note, key=key))
        there._save(replace(stored, deleted=stored.deleted | ours.deleted))
        self.store.drop(facts.SHARED_NOTES, self.git_dir)

    def _load(self) -> facts.StoredNotes:
        return self.store.get(facts.SHARED_NOTES, self.git_dir) or facts.StoredNotes()

    def _save(self, stored: facts.StoredNotes) -> None:
        self.store.put(facts.SHARED_NOTES, self.git_dir, stored)


def _require_version(key: str, note: SharedNote | None, version: int | None) -> None:
    if version not in (None, note.version if note else 0):
        now = f"is at version {note.version}, by {note.author}" if note else "has been deleted"
        raise StaleNoteError(f"The note '{key}' {now}, so nothing was changed. Read it again first.")


def _checked_key(key: str) -> str:
    key = unicodedata.normalize("NFC", " ".join(key.split()))
    if not (0 < len(key) <= MAX_KEY and key.isprintable()):
        raise AgentViewError(f"A note's key is 1 to {MAX_KEY} characters of plain text, as in: test-fixtures")
    return key


def _checked_text(text: str) -> str:
    text = re.sub("\r\n?", "\n", text.removeprefix("\ufeff")).rstrip().lstrip("\n")
    if len(text) > MAX_TEXT:
        raise AgentViewError(
            f"A shared note holds at most {MAX_TEXT:,} characters, and this has {len(text):,}. Shorten it, or split it."
        )
    if not (text := printable(text)).strip():
        raise AgentViewError("A note needs some text. To be rid of one, delete it.")
    return text
