"""Bytes as text, in whichever encoding they were saved."""

import codecs
from typing import NamedTuple

from sessions.text import well_formed

BOM = "\ufeff"

# Those that editors save in. Rarer ones would only win wrongly on a file with a few accents.
_LIKELY = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("cp932", "euc_jp", "gb18030", "big5hkscs", "cp949"),
)


class Decoded(NamedTuple):
    exact: str  # with its byte order mark and line ends; a byte that means nothing is a lone surrogate
    encoding: str  # a codec that neither adds nor drops a mark

    @property
    def text(self) -> str:
        """As if it had been saved as plain UTF-8 with "\\n"."""
        return plain(self.exact)


def decode(data: bytes) -> Decoded:
    import chardet  # its tables take 35 MB, so only a process that reads a file pays for them

    found = chardet.detect(data, max_bytes=len(data) or 1, include_encodings=_LIKELY, compat_names=False)["encoding"]
    if found in ("utf-16", "utf-32"):
        encoding = f"{found}-le" if data.startswith(codecs.BOM_LE) else f"{found}-be"
    else:
        encoding = "utf-8" if found is None or found in ("ascii", "utf-8-sig") else found
    errors = "replace" if encoding.endswith(("-le", "-be")) else "surrogateescape"
    return Decoded(data.decode(encoding, errors), encoding)


def plain(text: str) -> str:
    return well_formed(text).removeprefix(BOM).replace("\r\n", "\n")
