"""What the user can do when SQLite refuses."""

import sqlite3

_PERMISSIONS = "Check that you can write to the file and its folder, and that the disk has space"
_LOCKED = "Close any other program that has it open"
_REMEDIES = {
    sqlite3.SQLITE_FULL: "Free some disk space",
    sqlite3.SQLITE_IOERR: "Check that its disk works and has space",
    sqlite3.SQLITE_BUSY: _LOCKED,
    sqlite3.SQLITE_PROTOCOL: _LOCKED,
    sqlite3.SQLITE_CANTOPEN: _PERMISSIONS,
    sqlite3.SQLITE_PERM: _PERMISSIONS,
    sqlite3.SQLITE_READONLY: "Check that you can write to the file and its folder",
}


def remedy_for(error: sqlite3.OperationalError) -> str | None:
    """None if the mistake is ours, as in a query."""
    remedy = _REMEDIES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)  # the low byte is the kind
    return remedy and f"{remedy}, then try again."
