"""What a search looks for, and how what it finds is marked."""

import re
from collections.abc import Iterable, Sequence

from textual.content import Content, Span

_FOUND = "underline $foreground on $warning 30%"
_CURRENT = "bold reverse not dim $warning on $background"


def pattern_for(text: str) -> re.Pattern[str] | None:
    """Plain text. Case counts only if there is a capital in it."""
    return re.compile(re.escape(text), re.IGNORECASE if text == text.lower() else 0) if text else None


def nearest(found: Sequence[object], at_cursor: range, last: object, direction: int) -> int:
    """The place of the next match in that direction. `last` tells apart several that are at the cursor."""
    otherwise = at_cursor.stop if direction > 0 else at_cursor.start + direction
    return next((place + direction for place in at_cursor if found[place] == last), otherwise)


def marked(text: Content, found: Iterable[tuple[int, int]], current: int | None = None) -> Content:
    """`current` is where the match that the user is at starts."""
    return text.add_spans([Span(start, end, _CURRENT if start == current else _FOUND) for start, end in found])
