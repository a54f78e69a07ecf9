"""What the user has sent before, kept in a file so that it outlasts the dashboard."""

import contextlib
from pathlib import Path

import msgspec

_KEPT = 200


class History:
    def __init__(self, file: Path) -> None:
        self._file = file

    def read(self) -> list[str]:
        """Oldest first."""
        try:
            return msgspec.json.decode(self._file.read_bytes(), type=list[str])
        except (OSError, msgspec.DecodeError):
            return []

    def add(self, text: str) -> None:
        if not text.strip():
            return
        texts = [*(earlier for earlier in self.read() if earlier != text), text]
        # A full disk must not keep a message from being sent.
        with contextlib.suppress(OSError):
            scratch = self._file.with_suffix(".new")
            scratch.write_bytes(msgspec.json.encode(texts[-_KEPT:]))
            scratch.replace(self._file)
