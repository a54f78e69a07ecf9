"""What was spent, and when. Entries are only ever added, each in the transaction that raises its task's `usage`."""

import datetime
import time
from dataclasses import dataclass

from sessions.reports import Spending
from sessions.store.database import Store
from sessions.task import Task

_SUMS = "sum(cost), coalesce(sum(tokens), 0), count(*) > count(cost)"


def midnight(day: datetime.date) -> float:
    """When that local day begins."""
    return datetime.datetime.combine(day, datetime.time.min).timestamp()


@dataclass(frozen=True)
class Ledger:
    """A task's entries are its own, so a part's are not in its lead's as well."""

    store: Store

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
        """By every task, of every repository."""
        with self.store.transaction() as db:
            query = f"SELECT {_SUMS} FROM spending WHERE at >= ?"
            cost, tokens, unpriced = db.execute(query, (midnight(datetime.date.today()),)).fetchone()
        return Spending(cost, tokens, bool(unpriced))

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
