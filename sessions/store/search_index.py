"""What `find` scans: each task's text with its case folded. All of it is derived.

`Store.save` only strikes a task off `indexed`. Its entry is made again before the next search.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import msgspec

from sessions.store.database import Store


class Footprint(msgspec.Struct, frozen=True):
    """What git knows of a task."""

    files: tuple[str, ...] = ()
    commits: tuple[str, ...] = ()


class IndexEntry(NamedTuple):
    keys: str  # its id, numbers and commits, each between spaces
    title: str
    files: str
    rest: str


class Term(NamedTuple):
    """A task has it if `text` is in its text, or one of `keys` is in its keys."""

    text: str
    keys: tuple[str, ...]


@dataclass(frozen=True)
class SearchIndex:
    store: Store

    def outdated(self, git_dir: str | None, *, closed_only: bool) -> list[str]:
        query = (
            "SELECT id FROM tasks WHERE rowid IN (SELECT tasks.rowid FROM tasks LEFT JOIN indexed ON task = id"
            " WHERE outcome IS NULL) AND (?1 IS NULL OR git_dir = ?1) AND closed >= ?2"
        )
        with self.store.transaction() as db:
            return [task for (task,) in db.execute(query, (git_dir, closed_only))]

    def begin(self, task_ids: Sequence[str]) -> None:
        """Before the tasks are read. One that is saved between this and `enter` stays outdated."""
        with self.store.transaction() as db:
            db.executemany("REPLACE INTO indexed VALUES (?, NULL)", zip(task_ids))

    def enter(
        self, task_id: str, entry: IndexEntry, footprint: Footprint, outcome: Literal["whole", "without git"]
    ) -> None:
        values = (task_id, *(text.encode() for text in entry), msgspec.json.encode(footprint))
        with self.store.transaction() as db:
            db.execute("REPLACE INTO search VALUES (?, ?, ?, ?, ?, ?)", values)
            db.execute("UPDATE indexed SET outcome = ? WHERE task = ?", (outcome, task_id))

    def try_git_again(self) -> None:
        with self.store.transaction() as db:
            db.execute("DELETE FROM indexed WHERE outcome = 'without git'")

    def footprint(self, task_id: str) -> Footprint:
        with self.store.transaction() as db:
            (body,) = db.execute("SELECT footprint FROM search WHERE task = ?", (task_id,)).fetchone()
        return msgspec.json.decode(body, type=Footprint)

    def matching(self, terms: Sequence[Term], git_dir: str | None, limit: int) -> list[str]:
        """Those with every term: by a key first, then by the title, then by a file, and otherwise the latest first."""
        values: dict[str, object] = {"git_dir": git_dir, "limit": limit}

        def has(column: str, text: str) -> str:
            values[name := f"v{len(values)}"] = text.encode()
            return f"instr({column}, :{name})"

        keyed = [" OR ".join(has("keys", key) for key in term.keys) for term in terms]
        titled, filed, said = ([has(column, term.text) for term in terms] for column in ("title", "files", "rest"))
        found = " AND ".join(f"({' OR '.join(ways)})" for ways in zip(keyed, titled, filed, said, strict=True))
        ranks = ", ".join(f"(({') AND ('.join(way)})) > 0 DESC" for way in (keyed, titled, filed))
        query = (
            f"SELECT task FROM search CROSS JOIN tasks ON id = task WHERE {found}"
            f" AND (:git_dir IS NULL OR git_dir = :git_dir) ORDER BY {ranks}, changed_at DESC LIMIT :limit"
        )
        with self.store.transaction() as db:
            return [task for (task,) in db.execute(query, values)]
