"""Styled text. Strings from outside pass through `printable` or `one_line` first, and are never markup."""

from collections.abc import Iterable

from textual.content import Content

from sessions.task import DiffStat

MUTED = "$text-muted"
BLANK = Content("")


def styled(text: str, style: str = "") -> Content:
    return Content.styled(text, style) if style else Content(text)


def joined(parts: Iterable[Content], separator: str = " · ") -> Content:
    return styled(separator, MUTED).join(part for part in parts if part)


def diff_figures(stat: DiffStat) -> Content:
    added = styled(f"+{stat.added}", "$success") if stat.added else BLANK
    removed = styled(f"−{stat.removed}", "$error") if stat.removed else BLANK
    return joined((added, removed), " ") or styled("±0" if stat.files else "", MUTED)
