"""TOML from a file that anyone may have written."""

import re
import tomllib
from typing import Any

_MAX_PARTS = 50  # of a dotted key. The parser's time and memory grow with their square.
_PART = r"""[\w-]++|"(?>(?:[^"\\\n]++|\\.)*)"|'[^'\n]*+'"""
_LONG_KEY = re.compile(rf"(?:\.[ \t]*+(?:{_PART})[ \t]*+){{{_MAX_PARTS}}}")


def loads(text: str) -> dict[str, Any]:
    """Whatever is wrong with it raises `ValueError`."""
    if _LONG_KEY.search(text):
        raise ValueError(f"A key has over {_MAX_PARTS} parts")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError("It is nested too deeply") from None
