"""Bytes as text, in whichever encoding they were saved."""

import codecs
import re
from typing import NamedTuple

BOM = "\ufeff"
_STRAY = re.compile("[\ud800-\udfff]")

# Those that editors save in. Rarer ones would only win wrongly on a file with a few accents.
_LIKELY = (
    *("ascii", "utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874", "latin-1"),
    *("cp932", "euc_jp", "gb18030", "big5hkscs", "cp949"),
)


class Decoded(NamedTuple):
    exact: str  # with its byte order mark and line ends; a byte that means nothing is a lone surrogate
    encoding: str  # a codec that neither adds nor drops a mark

    @property
    def text(self) -> str:
        """As if it had been saved as plain UTF-8 with "\\n"."""
        return plain(self.exact)

    @property
    def errors(self) -> str:
        return _errors(self.encoding)

    def size_of(self, start: int, end: int) -> int:
        """The bytes that a stretch of `exact` took."""
        return len(self.exact[start:end].encode(self.encoding, self.errors))

    @property
    def binary(self) -> bool:
        return "\0" in self.exact

    @property
    def line_end(self) -> str:
        """The one that most of its lines have."""
        if "\n" not in self.exact:
            return "\r" if "\r" in self.exact else "\n"
        return "\r\n" if self.exact.count("\r\n") * 2 > self.exact.count("\n") else "\n"


def decode(data: bytes, *, as_declared: bool = False) -> Decoded:
    """ASCII counts as UTF-8. With `as_declared` it has any encoding that it names, as in `coding: latin-1`."""
    encoding = "utf-8" if _is_utf8(data) and not (as_declared and data.isascii()) else _guess(data)
    return Decoded(data.decode(encoding, _errors(encoding)), encoding)


def _is_utf8(data: bytes) -> bool:
    """One stray byte would rule it out for chardet, and an edit would then bring a second encoding into the file."""
    text = data.decode(errors="ignore")
    stray, sound = len(data) - len(text.encode()), len(text) - len(text.encode("ascii", "ignore"))
    return data.startswith(codecs.BOM_UTF8) or ("\0" not in text and (not stray or sound > 2 * stray))


def _guess(data: bytes) -> str:
    import chardet  # its tables take 35 MB

    found = chardet.detect(data, max_bytes=len(data) or 1, include_encodings=_LIKELY, compat_names=False)["encoding"]
    if found in ("utf-16", "utf-32"):
        return f"{found}-le" if data.startswith(codecs.BOM_UTF16_LE) else f"{found}-be"
    return "utf-8" if found is None or found == "ascii" else found


def _errors(encoding: str) -> str:
    """UTF-16 and UTF-32 cannot carry a stray byte as a surrogate."""
    return "replace" if encoding.endswith(("-le", "-be")) else "surrogateescape"


def plain(text: str) -> str:
    return _STRAY.sub("\ufffd", text).removeprefix(BOM).replace("\r\n" if "\n" in text else "\r", "\n")
