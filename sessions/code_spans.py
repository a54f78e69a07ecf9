"""Markdown's code between backticks. One pattern for it would search the whole text again for each unclosed run."""

import re
from collections.abc import Callable

_RUN = re.compile("`+")
_ESCAPE_OR_RUN = re.compile(r"\\.|(?<!`)`+", re.DOTALL)


def replace_code(text: str, change: Callable[[str], str]) -> str:
    """Changes each span, and each character that a backslash escapes outside one."""
    last_of_length = {len(run[0]): run.start() for run in _RUN.finditer(text)}
    pieces, done = list[str](), 0
    while found := _ESCAPE_OR_RUN.search(text, done):
        start, end = found.span()
        if found[0][0] == "\\":
            piece = change(found[0])
        elif last_of_length[end - start] > start:
            end = next(run.end() for run in _RUN.finditer(text, end) if run[0] == found[0])
            piece = change(text[start:end])
        else:
            piece = found[0]
        pieces += (text[done:start], piece)
        done = end
    return "".join([*pieces, text[done:]])
