"""Tells whether anything that a survey looked at has changed, in a few calls of stat."""

import os
import time
from pathlib import Path

FileStamp = tuple[int, int, int]  # when it changed, its size and its inode
_COARSEST_CLOCK = 2 * 10**9  # nanoseconds; within one tick, a folder can change again and keep its time


class ChangeDetector:
    def __init__(self) -> None:
        self._present: dict[str, FileStamp | None] = {}
        self._absent: dict[str, set[str]] = {}  # by the folder in which they would appear
        self._settled: dict[str, FileStamp] = {}  # such a folder, when it was last seen to have none of them

    def add(self, path: Path) -> None:
        if os.path.lexists(path):
            self._present.setdefault(str(path), stamp_of(str(path)))
            return
        while not os.path.lexists(path.parent):
            path = path.parent
        self._absent.setdefault(str(path.parent), set()).add(str(path))
        self._settled.pop(str(path.parent), None)

    def changed(self) -> bool:
        return any(stamp_of(path) != stamp for path, stamp in self._present.items()) or any(
            map(self._grew, self._absent)
        )

    def _grew(self, folder: str) -> bool:
        if not (stamp := stamp_of(folder)) or stamp == self._settled.get(folder):
            return False
        if any(map(os.path.lexists, self._absent[folder])):
            return True
        if time.time_ns() - stamp[0] > _COARSEST_CLOCK:
            self._settled[folder] = stamp
        return False


def stamp_of(path: str) -> FileStamp | None:
    try:
        status = os.stat(path)  # noqa: PTH116 (making a Path costs more than the call)
    except OSError:
        return None
    return status.st_ctime_ns, status.st_size, status.st_ino
