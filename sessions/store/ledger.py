"""What was spent, and when. Entries are only ever added, each in the transaction that raises its task's `usage`."""

import datetime
import time
from typing import NamedTuple

from sessions.reports import Spending
from sessions.store.database import Store
from sessions.task import Task

_SUMS = "sum(cost), coalesce(sum(tokens), 0), count(*) > count(cost)"


def midnight(day: datetime.date) -> float:
    """When that local day begins."""
    return datetime.datetime.combine(day, datetime.time.min).timestamp()


class _Subtotal(NamedTuple):
    start: float = 0  # of its day
    version: int = 0  # of the database, which changes when another program writes to it
    last_row: int = 0
    spent: Spending = Spending()


class Ledger:
    """A task's entries are its own, so a part's are not in its lead's as well."""

    def __init__(self, store: Store) -> None:
        self.store, self._subtotal = store, _Subtotal()

    def enter(self, before: Task, after: Task) -> None:
        then, now = before.usage, after.usage
        tokens = now.input_tokens + now.output_tokens - then.input_tokens - then.output_tokens
        cost = None if now.cost is None else now.cost - (then.cost or 0)
        if now.cost and not cost and not after.agent:  # an outside agent tells its tokens and their cost apart
            cost = None  # it has gone on with a model that has no price
        if tokens > 0 or (cost or 0) > 0:
            with self.store.transaction() as db:
                db.execute("INSERT INTO spending VALUES (?, ?, ?, ?)", (time.time(), after.id, tokens, cost))

    def today(self) -> Spending:
        """By every task, of every repository. Under a daily limit each step asks, so only new entries are read."""
        with self.store.transaction() as db:
            start, (version,) = midnight(datetime.date.today()), db.execute("PRAGMA data_version").fetchone()
            known = self._subtotal if self._subtotal[:2] == (start, version) else _Subtotal(start, version)
            # A plus keeps SQLite from searching by that column.
            which = "rowid > ?1 AND +at >= ?2" if known.last_row else "+rowid > ?1 AND at >= ?2"
            query = f"SELECT {_SUMS}, max(rowid) FROM spending WHERE {which}"
            cost, tokens, unpriced, last_row = db.execute(query, (known.last_row, start)).fetchone()
            spent = known.spent + Spending(cost, tokens, bool(unpriced))
            if last_row and not db.in_transaction:  # whose entries may yet be taken back
                self._subtotal = _Subtotal(start, version, last_row, spent)
        return spent

    def since(self, start: float, git_dir: str | None = None) -> dict[tuple[datetime.date, str], Spending]:
        """By local day and task, the earliest day first."""
        query = (
            f"SELECT date(at, 'unixepoch', 'localtime') AS day, task, {_SUMS} FROM spending WHERE at >= ?1"
            " AND (?2 IS NULL OR task IN (SELECT id FROM tasks WHERE git_dir = ?2)) GROUP BY day, task ORDER BY day"
        )
        with self.store.transaction() as db:
            return {
                (datetime.date.fromisoformat(day), task): Spending(cost, tokens, bool(unpriced))
                for day, task, cost, tokens, unpriced in db.execute(query, (start, git_dir))
            }
