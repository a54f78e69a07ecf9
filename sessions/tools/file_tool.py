"""What the file tools share: a path, and what the model has seen of the file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Self

from sessions.events import FileSight
from sessions.images import digest
from sessions.tools.tool import Tool

MAX_LOADED_BYTES = 10_000_000


class FileTool(Tool):
    path: str

    _seen: Mapping[str, str] = {}

    def knowing(self, seen: Mapping[str, str]) -> Self:
        """Tell the call the digest of each file that the model has read, as it last knew it."""
        self._seen = seen
        return self


def sight_of(path: Path, data: bytes) -> FileSight:
    return FileSight(ascii(str(path)), digest(data))
