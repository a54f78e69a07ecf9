"""The database. Whatever is written has first been read back, so no write can keep it from opening."""

import contextlib
import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import msgspec

from sessions.errors import AgentViewError
from sessions.events import Event
from sessions.store import facts, pieces
from sessions.store.facts import Fact
from sessions.store.migrations import MIGRATIONS
from sessions.store.remedies import remedy_for
from sessions.task import Task

_T = TypeVar("_T")
_E = TypeVar("_E", bound=Event)

_END = 2**62
_SAVE_ROW = (
    "INSERT INTO tasks VALUES (?1, ?2, ?3, ?4, ?5, ?6)"
    " ON CONFLICT (id) DO UPDATE SET git_dir = ?2, branch = ?3, closed = ?4, changed_at = ?5, body = ?6"
)
# Most saves change no other column, and this spares them writing three indexes.
_SAVE_BODY = "UPDATE tasks SET body = ?6 WHERE id = ?1 AND (git_dir, branch, closed, changed_at) = (?2, ?3, ?4, ?5)"
_encode = msgspec.json.Encoder().encode
_tasks = msgspec.json.Decoder(Task)
_events: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)


class InvalidWriteError(ValueError):
    """A value does not have its declared type, and nothing was stored."""


class Store:
    """Used from one thread, `sync` aside."""

    def __init__(self, path: Path) -> None:
        self._path, self._in_transaction = path, False
        self._last_seqs: dict[str, int] = {}  # of the logs that it has added to
        try:
            with self._reporting_damage():
                self._db = sqlite3.connect(path)
                self._migrate()
        except sqlite3.OperationalError as error:
            raise AgentViewError(f"Cannot write to {path}: {error}. {remedy_for(error) or ''}".strip()) from error

    def _migrate(self) -> None:
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version > len(MIGRATIONS):
            raise AgentViewError(f"{self._path} was written by a newer Agent View. Upgrade to open it.")
        self._db.execute("PRAGMA journal_mode = WAL")
        self._db.execute("PRAGMA synchronous = NORMAL")
        for number, script in enumerate(MIGRATIONS[version:], start=version + 1):
            self._db.executescript(f"BEGIN; {script} PRAGMA user_version = {number}; COMMIT;")

    def close(self) -> None:
        self._db.close()

    @property
    def writes(self) -> int:
        return self._db.total_changes

    def sync(self) -> None:
        """A commit already outlives a crash of ours; this makes it outlive a power cut. It blocks: use a thread."""
        with contextlib.suppress(FileNotFoundError), Path(f"{self._path}-wal").open("rb") as journal:
            os.fsync(journal.fileno())

    @contextlib.contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """One inside another is a part of it."""
        nested, self._in_transaction = self._in_transaction, True
        try:
            with self._reporting_damage(), contextlib.nullcontext() if nested else self._db:
                yield self._db
        except BaseException:
            self._last_seqs.clear()
            raise
        finally:
            self._in_transaction = nested

    def save(self, task: Task, events: Sequence[Event]) -> Task:
        """The row and its new events, in one transaction. Returns the task as it will be read."""
        row, stored = _checked(task, _tasks)
        with self.transaction() as db:
            columns = task.id, task.git_dir, task.branch, task.closed, task.changed_at, pieces.shortened(db, row, task)
            if not db.execute(_SAVE_BODY, columns).rowcount:
                db.execute(_SAVE_ROW, columns)
            self.append(task.id, events)
        return task if task == stored else stored

    def append(self, task_id: str, events: Sequence[Event]) -> None:
        """New events of a task whose row stays as it is."""
        bodies = [_checked(event, _events)[0] for event in events]
        with self.transaction() as db:
            db.execute("DELETE FROM indexed WHERE task = ?", (task_id,))
            for event, body in zip(events, bodies, strict=True):
                entry = (task_id, event.seq, event.__struct_config__.tag, pieces.shortened(db, body, event))
                db.execute("INSERT INTO events VALUES (?, ?, ?, ?)", entry)
                self._last_seqs[task_id] = max(event.seq, self.last_seq(task_id))

    def task(self, task_id: str) -> Task | None:
        return next(iter(self._select("id = ?", task_id)), None)

    def open_tasks(self) -> list[Task]:
        return self._select("closed = 0 ORDER BY rowid")

    def closed_tasks(self, git_dir: str | None = None, last: int = -1, *, parts: bool = True) -> list[Task]:
        """The most recently closed first."""
        which = "" if parts else """AND NOT instr(body, CAST('"parent":"' AS BLOB))"""
        return self._select(
            f"closed = 1 AND (?1 IS NULL OR git_dir = ?1) {which} ORDER BY changed_at DESC LIMIT ?2", git_dir, last
        )

    def closed_since(self, moment: float, git_dir: str | None = None) -> list[Task]:
        return self._select("closed = 1 AND changed_at >= ?2 AND (?1 IS NULL OR git_dir = ?1)", git_dir, moment)

    def unread_tasks(self, git_dir: str | None = None) -> list[Task]:
        return self._select("""(?1 IS NULL OR git_dir = ?1) AND instr(body, CAST('"unread":true' AS BLOB))""", git_dir)

    def tasks_in(self, git_dir: str, last: int = -1) -> list[Task]:
        """Open or closed, the newest first."""
        return self._select("git_dir = ? ORDER BY rowid DESC LIMIT ?", git_dir, last)

    def git_dirs(self) -> list[str]:
        with self._reporting_damage():
            return [git_dir for (git_dir,) in self._db.execute("SELECT DISTINCT git_dir FROM tasks")]

    def branches(self) -> dict[str, str]:
        """Every task's, by its id. Those whose state changed last come last."""
        with self._reporting_damage():
            return dict(self._db.execute("SELECT id, branch FROM tasks ORDER BY changed_at"))

    def tasks_named(self, name: str) -> list[Task]:
        """Those whose id starts with `name`, or whose branch it is. If there are many, the open ones come first."""
        return self._select("(id >= ?1 AND id < ?1 || '~') OR branch = ?1 ORDER BY closed LIMIT 50", name)

    def _select(self, condition: str, *values: object) -> list[Task]:
        return self._read(_tasks.decode, f"SELECT body FROM tasks WHERE {condition}", *values)

    def last_seq(self, task_id: str) -> int:
        if task_id in self._last_seqs:
            return self._last_seqs[task_id]
        with self._reporting_damage():
            return int(
                self._db.execute("SELECT coalesce(max(seq), 0) FROM events WHERE task = ?", (task_id,)).fetchone()[0]
            )

    def events(self, task_id: str, after: int = 0, before: int | None = None, last: int | None = None) -> list[Event]:
        if after >= self._last_seqs.get(task_id, _END):
            return []
        query = "SELECT body FROM events WHERE task = ? AND seq > ? AND seq < ? ORDER BY seq DESC LIMIT ?"
        bounds = after, _END if before is None else before, -1 if last is None else last
        return self._read(_events.decode, query, task_id, *bounds)[::-1]

    def events_backwards(self, task_id: str, before: int | None = None) -> Iterator[Event]:
        """Newest first, read a page at a time."""
        while page := self.events(task_id, before=before, last=200):
            yield from reversed(page)
            before = page[0].seq

    def events_of(self, task_id: str, kind: type[_E], last: int = -1) -> list[_E]:
        """The events of one class, oldest first; with `last`, only that many from the end."""
        query = "SELECT body FROM events WHERE task = ? AND type = ? ORDER BY seq DESC LIMIT ?"
        return self._read(msgspec.json.Decoder(kind).decode, query, task_id, kind.__struct_config__.tag, last)[::-1]

    def events_among(self, task_id: str, kinds: Sequence[type[Event]]) -> list[Event]:
        """The events of these classes, oldest first."""
        tags = [kind.__struct_config__.tag for kind in kinds]
        query = f"SELECT body FROM events WHERE task = ? AND type IN ({', '.join('?' * len(tags))}) ORDER BY +seq"
        return self._read(_events.decode, query, task_id, *tags)

    def get(self, fact: Fact[_T], key: str) -> _T | None:
        return self.recall(fact.name, key, fact.shape)

    def all(self, fact: Fact[_T]) -> dict[str, _T]:
        return self.recall_all(fact.name, fact.shape)

    def put(self, fact: Fact[_T], key: str, value: _T) -> None:
        body, _ = _checked(value, msgspec.json.Decoder(fact.shape))
        self._write("REPLACE INTO facts VALUES (?, ?, ?)", fact.name, key, body)

    def drop(self, fact: Fact[_T], key: str) -> None:
        self._write("DELETE FROM facts WHERE kind = ? AND key = ?", fact.name, key)

    # The same, for kinds that a plugin names for itself

    def remember(self, kind: str, key: str, fact: object) -> None:
        self._write("REPLACE INTO facts VALUES (?, ?, ?)", _plugins_own(kind), key, _encode(fact))

    def recall(self, kind: str, key: str, shape: type[_T]) -> _T | None:
        query = "SELECT body FROM facts WHERE kind = ? AND key = ?"
        return next(iter(self._read(msgspec.json.Decoder(shape).decode, query, kind, key)), None)

    def recall_all(self, kind: str, shape: type[_T]) -> dict[str, _T]:
        with self._reporting_damage():
            rows = self._db.execute("SELECT key, body FROM facts WHERE kind = ?", (kind,))
            return {key: msgspec.json.decode(body, type=shape) for key, body in rows}

    def forget(self, kind: str, key: str) -> None:
        self._write("DELETE FROM facts WHERE kind = ? AND key = ?", _plugins_own(kind), key)

    def _write(self, statement: str, *values: object) -> None:
        with self.transaction() as db:
            db.execute(statement, values)

    def _read(self, decode: Callable[[bytes], _T], query: str, *values: object) -> list[_T]:
        with self._reporting_damage():
            return [decode(pieces.whole(self._db, body)) for (body,) in self._db.execute(query, values)]

    @contextlib.contextmanager
    def _reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise  # a full disk, which callers wait out, or a mistake of ours
        except (sqlite3.DatabaseError, msgspec.DecodeError, UnicodeDecodeError) as error:
            raise AgentViewError(
                f"{self._path} is damaged ({error}) and has been left as it is. The tasks' branches and worktrees are "
                "still usable: see `git worktree list`. To start afresh, run `agent-view supervisor stop` and move "
                f"{self._path.parent} aside."
            ) from error


def _checked(value: object, decoder: msgspec.json.Decoder[_T]) -> tuple[bytes, _T]:
    try:
        return (body := _encode(value)), decoder.decode(body)
    except (msgspec.MsgspecError, TypeError, ValueError, OverflowError, RecursionError) as error:
        raise InvalidWriteError(f"This {type(value).__name__} cannot be stored: {error}") from error


def _plugins_own(kind: str) -> str:
    if kind in facts.NAMES:
        raise InvalidWriteError(f"Facts of the kind '{kind}' are Agent View's own. Choose another name.")
    return kind
