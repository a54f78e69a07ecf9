"""Keeps our own keys out of what commands and tools print, and so out of the log and the model's sight."""

import re
from collections.abc import Iterable

HIDDEN = "[hidden]"
# Placeholders such as "not-needed" are no secret, and may be ordinary words in the task's files.
_LIKE_A_KEY = re.compile(r"(?=.*\d)[!-~]{16,}")

_SECRET_NAME = re.compile(
    r"KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH(?!OR_)|COOKIE|PRIVATE|HEADERS|WEBHOOK|DSN|_PAT$", re.I
)
_SECRET_VALUE = re.compile(r"://[^/\s]*@|-----BEGIN")


def looks_secret(name: str, value: str) -> bool:
    """Of a variable."""
    return bool(_SECRET_NAME.search(name) or _SECRET_VALUE.search(value))


class Mask:
    def __init__(self, keys: Iterable[str] = ()) -> None:
        self.keys = sorted({key.strip() for key in keys if _LIKE_A_KEY.fullmatch(key.strip())}, key=len, reverse=True)

    def hide(self, text: str) -> str:
        for key in self.keys:
            text = text.replace(key, HIDDEN)
        return text


class MaskedStream:
    """A key may be split between two chunks, so an end that could begin one is held back."""

    def __init__(self, mask: Mask) -> None:
        self._keys, self._held = [key.encode() for key in mask.keys], b""

    def feed(self, chunk: bytes) -> bytes:
        data = self._held + chunk
        for key in self._keys:
            data = data.replace(key, HIDDEN.encode())
        begun = (length for key in self._keys for length in range(1, len(key)) if data.endswith(key[:length]))
        cut = len(data) - max(begun, default=0)
        self._held = data[cut:]
        return data[:cut]

    def flush(self) -> bytes:
        held, self._held = self._held, b""
        return held
