"""Data goes to standard output and messages to standard error, as text that cannot drive the terminal."""

import os
import sys
import unicodedata
from collections.abc import Sequence

import msgspec

from sessions.reports import Finding
from sessions.text import printable

_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
_MARKS = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "error": ("✗", "red")}


def print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")
    sys.stdout.buffer.flush()


def say(text: str = "", style: str | None = None) -> None:
    print(styled(text, style), flush=True)


def tell(message: str) -> None:
    print(printable(message), file=sys.stderr)


def styled(text: str, style: str | None) -> str:
    text = printable(text)
    if style and sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m"
    return text


def print_finding(finding: Finding) -> None:
    print(styled(*_MARKS[finding.level]), printable(f"{finding.subject:<10}{finding.text}"), flush=True)
    for line in finding.output.strip().splitlines():
        say(f"{'':<12}{line}", "dim")


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Columns that are empty in every row are left out."""
    columns = [column for column in zip(header, *rows, strict=True) if any(column[1:])]
    for number, line in enumerate(aligned(list(zip(*columns, strict=True)))):
        say(line, None if number else "dim")


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in rows
    ]


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)
