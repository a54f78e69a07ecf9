"""Reaching a path that has been checked, so that the answer still holds."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

_FOLDER = os.O_DIRECTORY | os.O_NOFOLLOW | getattr(os, "O_PATH", os.O_RDONLY)


@contextlib.contextmanager
def folder_of(path: Path, create: bool = False) -> Iterator[int]:
    """Walk down without following links: a sandboxed command may have put one there since the path was checked."""
    folder = os.open("/", _FOLDER)
    try:
        for name in path.parts[1:-1]:
            if create and not os.access(name, os.F_OK, dir_fd=folder):
                os.mkdir(name, dir_fd=folder)
            folder, outer = os.open(name, _FOLDER, dir_fd=folder), folder
            os.close(outer)
        yield folder
    finally:
        os.close(folder)
