"""JSON as agents' settings files have it, with comments and last commas."""

import json
import re
from typing import Any

_STRING = r'("(?:[^"\\\n]|\\.)*")'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?\*/", re.DOTALL)
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*[]}}])")


def loads(text: str) -> Any:
    """An error names the line as it is in the text."""
    text = _COMMENT.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)
    text = _LAST_COMMA.sub(lambda found: found[1] or " ", text)
    return json.loads(text) if text.strip() else {}
