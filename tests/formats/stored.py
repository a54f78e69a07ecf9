"""A stored home with its repository, as one archive that can be opened in any folder."""

import contextlib
import sqlite3
import tarfile
from pathlib import Path

HERE = Path(__file__).parent
_ANYWHERE = "/stored-home"
_LEFT_OUT = (".sample", ".sock", ".lock", ".log")


def pack(folder, archive):
    _replace_path(folder, str(folder), _ANYWHERE)
    with tarfile.open(archive, "w:xz") as tar:
        tar.add(folder, ".", filter=lambda entry: None if entry.name.endswith(_LEFT_OUT) else entry)


def unpack(archive, folder):
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
    _replace_path(folder, _ANYWHERE, str(folder))


def _replace_path(folder, old, new):
    database = folder / "home/state/tasks.db"
    with contextlib.closing(sqlite3.connect(database)) as db:
        for table in ("tasks", "events", "facts"):
            db.execute(f"UPDATE {table} SET body = CAST(replace(CAST(body AS TEXT), ?, ?) AS BLOB)", (old, new))
        for table, column in (("tasks", "git_dir"), ("facts", "key")):
            db.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (old, new))
        db.commit()
        db.execute("VACUUM")
    for file in folder.rglob("*"):
        if file.is_file() and file != database and old.encode() in (content := file.read_bytes()):
            file.write_bytes(content.replace(old.encode(), new.encode()))
