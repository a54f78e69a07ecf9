"""A refusal of SQLite's is put down to the disk only if that is full."""

import sqlite3
from contextlib import closing

import pytest

from sessions.supervisor.core.faults import describe


@pytest.mark.parametrize(
    "ours, theirs, advice",
    [
        ("PRAGMA max_page_count = 1", "", "Free some disk space"),
        ("", "BEGIN EXCLUSIVE", "Close any other program"),
        ("PRAGMA query_only = 1", "", "you can write to the file"),
        ("", "DROP TABLE things", "A bug in Agent View"),
    ],
)
def test_the_advice_fits_the_cause(tmp_path, ours, theirs, advice):
    with closing(sqlite3.connect(tmp_path / "db", 0)) as db, closing(sqlite3.connect(tmp_path / "db")) as other:
        db.executescript(f"CREATE TABLE things (body); {ours}")
        other.execute(theirs)
        with pytest.raises(sqlite3.OperationalError) as refused:
            db.execute("INSERT INTO things VALUES (zeroblob(100000))")
    said = describe(refused.value)
    assert advice in said and ("space" in said) == ("space" in advice)
