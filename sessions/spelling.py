"""Names that look the same are one file, whichever way their accents and spaces are encoded."""

import os
import unicodedata
from pathlib import Path


def as_on_disk(path: Path) -> Path:
    """The path, with each part that is missing replaced by the one name in its folder that looks the same."""
    if os.path.lexists(path) or path == path.parent:
        return path
    folder = as_on_disk(path.parent)
    if os.path.lexists(folder / path.name):
        return folder / path.name
    alike = [name for name in names_in(folder) if _look(name) == _look(path.name)]
    return folder / (alike[0] if len(alike) == 1 else path.name)


def names_in(folder: Path) -> list[str]:
    """None, where it cannot be listed."""
    try:
        return [entry.name for entry in os.scandir(folder)]
    except OSError:
        return []


def _look(name: str) -> str:
    """macOS decomposes accents, and puts a narrow space in a screenshot's name."""
    if name.isascii():
        return name
    return "".join(" " if unicodedata.category(each) == "Zs" else each for each in unicodedata.normalize("NFC", name))
