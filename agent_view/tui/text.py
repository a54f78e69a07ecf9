"""Laying out styled text. Strings from outside pass through `printable` or `one_line` first, and are never markup."""

from collections.abc import Iterable

from textual.content import Content
from textual.style import Style

from sessions.task import DiffStat

MUTED = "$text-muted"
KEY = "bold $accent"
BLANK = Content("")


def styled(text: str, style: str = "") -> Content:
    return Content.styled(text, style) if style else Content(text)


def joined(parts: Iterable[Content], separator: str = " · ") -> Content:
    return styled(separator, MUTED).join(part for part in parts if part)


def spread(left: Content, right: Content, width: int) -> Content:
    """One line with `right` at the far edge. `left` is cut short to make room, until that leaves too little of it."""
    room = width - right.cell_length - 1
    if not right or room < min(left.cell_length, 10):
        return left.truncate(width, ellipsis=True)
    return Content.assemble(left.truncate(room, ellipsis=True, pad=True), " ", right)


def wrapped(text: Content, width: int, lead: Content = BLANK, hang: Content | None = None) -> list[Content]:
    """Lines that fit. The first starts with `lead`, and the others with `hang` or with as many spaces."""
    return led(text.wrap(max(width - lead.cell_length, 2)), lead, hang)


def led(lines: Iterable[Content], lead: Content, hang: Content | None = None) -> list[Content]:
    hang = Content(" " * lead.cell_length) if hang is None else hang
    return [(hang if number else lead) + line for number, line in enumerate(lines)]


def diff_figures(stat: DiffStat) -> Content:
    return (
        Content.assemble((f"+{stat.added}", "$success"), " ", (f"−{stat.removed}", "$error")) if stat.files else BLANK
    )


def key_hint(key: str, label: str, style: str = MUTED) -> Content:
    return Content.assemble((key, KEY), " ", styled(label, style))


def clickable(text: Content, action: str) -> Content:
    return text.stylize(Style.from_meta({"@click": action}))
