"""What is kept in SQLite: each task's row, its log, and small facts."""

from sessions.store.database import InvalidWriteError, Store
from sessions.store.migrations import MIGRATIONS

__all__ = ["MIGRATIONS", "InvalidWriteError", "Store"]
