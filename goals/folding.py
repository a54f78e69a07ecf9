"""Text with each character in one spelling, for comparing."""

import re
import unicodedata

# Ordering a run of accents costs its square. Nothing combines with ASCII that follows it, so a piece ends there.
_PIECE = re.compile(r".{1,300}[^\0-\x7f]{0,300}", re.DOTALL)


def normalised(text: str) -> str:
    """As NFKC has it."""
    return text if text.isascii() else "".join(unicodedata.normalize("NFKC", piece) for piece in _PIECE.findall(text))
