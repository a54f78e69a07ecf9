"""The images whose paths were pasted, dropped or typed into a message."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from sessions.spelling import as_on_disk

_ENDING = r"\.(?i:png|jpe?g|gif|webp|bmp|tiff?|avif)(?![\w/-]|\.\w)"
# Terminals drop a path in quotes, with backslashes, as an address, or as it is.
_START = re.compile(r"(?<![^\s'\"(<])(?:file://(?:localhost)?|~)?/")
_REST = re.compile(rf"[^\n\0]{{1,1000}}?{_ENDING}")
_MAX_TRIES = 100  # it runs at every key, and a pasted log may name thousands of files


def image_paths(text: str) -> list[Path]:
    """Those that exist. A relative path is left to the agent, which has its own copy of the file."""
    named = (
        found[0]
        for line in text.splitlines()
        if re.search(_ENDING, line)
        for start in _START.finditer(line)
        if (found := _REST.match(line, start.start()))
    )
    paths = (_on_disk(name) for name, _ in zip(named, range(_MAX_TRIES), strict=False))
    return list(dict.fromkeys(filter(None, paths)))


def _on_disk(name: str) -> Path | None:
    if name.startswith("file://"):
        spellings = [unquote(name[name.index("/", len("file://")) :])]
    else:
        spellings = [name, re.sub(r"\\(.)", r"\1", name.replace("'\\''", "'"))]
    paths = (as_on_disk(Path(spelling).expanduser()) for spelling in spellings if "\0" not in spelling)
    return next(filter(os.path.isfile, paths), None)
