"""JSON as agents' settings files have it, with comments and last commas."""

import json
import re
from typing import Any

# What is never closed is taken to its end, or it would be searched again from each later opening.
_STRING = r'("(?>(?:[^"\\\n]++|\\.)*)"?)'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?\*/|(/\*.*)", re.DOTALL)
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*[]}}])")


def loads(text: str) -> Any:
    """Whatever is wrong raises `ValueError`, which names the line as it is in the text."""
    text = _COMMENT.sub(lambda found: found[1] or found[2] or re.sub(r"[^\n]", " ", found[0]), text)
    text = _LAST_COMMA.sub(lambda found: found[1] or " ", text)
    try:
        return json.loads(text) if text.strip() else {}
    except RecursionError:
        raise ValueError("It is nested too deeply") from None
