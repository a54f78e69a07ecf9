"""Long texts that many rows repeat, stored once.

Every checkpoint and every change of a Goal holds the whole Goal. In the stored JSON, a long one gives way to a list of
numbered pieces, so that a tick adds one small piece and a long prompt is kept a single time.
"""

import hashlib
import itertools
import re
import sqlite3
from collections.abc import Iterator

import msgspec

_REPEATED = ("goal", "plan", "instruction")  # fields of a task, and of some events
_LONG, _LONGEST_PIECE = 4096, 32_768  # bytes
_MARK = b"\x1f"  # on both sides of the numbers; JSON never holds it
_BOUNDARY = re.compile(rb'"(?:items":|notes":|id":\d*0,)')  # by id, so that adding an item moves no other boundary


def shortened(db: sqlite3.Connection, body: bytes, value: object) -> bytes:
    """`body` is the JSON of `value`. Call it in the transaction that stores the result."""
    for name in _REPEATED if len(body) > _LONG else ():
        if len(part := msgspec.json.encode(getattr(value, name, None))) > _LONG:
            numbers = b",".join(b"%d" % _keep(db, piece) for piece in _cut(part))
            body = body.replace(part, _MARK + numbers + _MARK, 1)
    return body


def whole(db: sqlite3.Connection, body: bytes) -> bytes:
    if _MARK not in body:
        return body
    parts = body.split(_MARK)
    query = "SELECT body FROM pieces WHERE id = ?"
    parts[1::2] = (
        b"".join(piece for number in numbers.split(b",") for (piece,) in db.execute(query, (number.decode(),)))
        for numbers in parts[1::2]
    )
    return b"".join(parts)


def _cut(part: bytes) -> Iterator[bytes]:
    boundaries = (0, *(found.start() for found in _BOUNDARY.finditer(part)), len(part))
    for start, end in itertools.pairwise(boundaries):
        yield from (part[at : min(at + _LONGEST_PIECE, end)] for at in range(start, end, _LONGEST_PIECE))


def _keep(db: sqlite3.Connection, piece: bytes) -> int:
    digest = hashlib.sha256(piece).digest()
    if known := db.execute("SELECT id FROM pieces WHERE digest = ?", (digest,)).fetchone():
        return int(known[0])
    return db.execute("INSERT INTO pieces (digest, body) VALUES (?, ?)", (digest, piece)).lastrowid or 0
