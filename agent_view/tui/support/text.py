"""Laying out styled text. Strings from outside pass through `printable` or `one_line` first, and are never markup."""

from collections.abc import Iterable
from functools import lru_cache

from textual.content import Content
from textual.style import Style

from agent_view.labels import UNREAD
from agent_view.views.phrases import BLANK, MUTED, styled

KEY = "bold $accent"
UNREAD_MARK = Content.styled(UNREAD, KEY)


def spread(left: Content, right: Content, width: int) -> Content:
    """One line with `right` at the far edge. `left` is cut short to make room, until that leaves too little of it."""
    room = width - right.cell_length - 1
    if not right or room < min(left.cell_length, 10):
        return left.truncate(width, ellipsis=True)
    return Content.assemble(left.truncate(room, ellipsis=True, pad=True), " ", right)


def broken(text: Content, width: int) -> list[Content]:
    """`Content.wrap`, which is slow even for text that fits."""
    return [text] if text.cell_length <= width and text.plain.isprintable() else text.wrap(width)


def wrapped(text: Content, width: int, lead: Content = BLANK, hang: Content | None = None) -> list[Content]:
    """Lines that fit. The first starts with `lead`, and the others with `hang` or with as many spaces."""
    return led(broken(text, max(width - lead.cell_length, 2)), lead, hang)


def led(lines: Iterable[Content], lead: Content, hang: Content | None = None) -> list[Content]:
    if not (lead or hang):
        return list(lines)
    hang = Content(" " * lead.cell_length) if hang is None else hang
    return [(hang if number else lead) + line for number, line in enumerate(lines)]


def badge(text: str, tone: str) -> Content:
    return styled(f" {text} ", f"{tone} on {_tint(tone)} 14%")


def shaded(lines: Iterable[Content], width: int, tone: str) -> list[Content]:
    """The lines on a faint ground of their own."""
    return [line.truncate(width, pad=True).stylize_before(f"on {_tint(tone)} 7%") for line in lines]


def _tint(tone: str) -> str:
    """Some themes give muted text no colour of its own."""
    return "$foreground" if tone == MUTED else tone


def first_lines(lines: list[Content], most: int) -> list[Content]:
    more = len(lines) - most + 1
    return [*lines[: most - 1], styled(f"… {more:,} more lines", MUTED)] if more > 1 else lines


def key_hint(key: str, label: str, style: str = MUTED) -> Content:
    return Content.assemble((key, KEY), " ", styled(label, style))


def clickable(text: Content, action: str) -> Content:
    return text.stylize(_on_click(action))


@lru_cache(maxsize=256)
def _on_click(action: str) -> Style:
    return Style.from_meta({"@click": action})
