"""A command's output on its way from a pipe to a file of bounded size."""

import asyncio
import codecs
import contextlib
import os
from collections.abc import Callable
from pathlib import Path

from sessions.masking import Mask, MaskedStream
from sessions.text import as_displayed

MAX_FILE_BYTES = 4_000_000
_KEPT_BYTES = 1_000_000  # of each end, once the file is full
_HEAD_BYTES, _TAIL_BYTES = 4_000, 8_000  # of the excerpt
_LIVE_BYTES, _LIVE_SECONDS = 4_000, 0.1
_PIPE_BYTES = 1 << 16
_NOT_KEPT = "bytes were not kept …]\n"


def was_cut(saved: bytes) -> bool:
    return _NOT_KEPT.encode() in saved[_KEPT_BYTES : _KEPT_BYTES + 100]


class Output:
    """Takes what is written to `writer` until the last process lets go of it, so a server can outlive its command."""

    def __init__(
        self, path: Path, watcher: Callable[[str], None] | None, mask: Mask, tap: Callable[[bytes], None] | None = None
    ) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._path, self._tap = path, tap
        self._file = path.open("w+b", buffering=0)
        self._reader, self.writer = os.pipe()
        self._has_writer = True
        self._masked = MaskedStream(mask)
        self._total = 0
        self._head = self._tail = self._unshown = b""
        self._watcher = watcher
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._loop = asyncio.get_running_loop()
        os.set_blocking(self._reader, False)
        self._loop.add_reader(self._reader, self._read)

    @property
    def held(self) -> bool:
        """Whether some process can still write to it."""
        self._drain()
        return not self._file.closed

    def excerpt(self) -> str:
        """The head and tail of everything so far. The watcher hears no more after this."""
        self._drain()
        self._take(self._masked.flush())
        self._show()
        self._watcher = None
        left_out = self._total - len(self._head) - len(self._tail)
        gap = os.fsencode(f"\n[… {left_out:,} bytes left out; see {self._path} …]\n") if left_out else b""
        return as_displayed((self._head + gap + self._tail).decode(errors="replace"))

    def add(self, chunk: bytes) -> None:
        """As if it had been written to `writer`."""
        self._take(self._masked.feed(chunk))

    def let_go(self) -> None:
        """Of our own copy of `writer`."""
        if self._has_writer:
            self._has_writer = False
            os.close(self.writer)

    def close(self) -> None:
        self.let_go()
        self._drain()
        self._release()

    def _drain(self) -> None:
        for _ in range(16):  # as much as a pipe can hold; a process that is still writing must not keep us here
            if self._file.closed or not self._read():
                return

    def _read(self) -> bool:
        try:
            chunk = os.read(self._reader, _PIPE_BYTES)
        except BlockingIOError:
            return False
        if not chunk:
            self._release()
            return False
        self.add(chunk)
        return True

    def _take(self, chunk: bytes) -> None:
        if not chunk:
            return
        if self._tap:
            self._tap(chunk)
        self._total += len(chunk)
        room = _HEAD_BYTES - len(self._head)
        self._head += chunk[:room]
        self._tail = (self._tail + chunk[room:])[-_TAIL_BYTES:]
        if self._watcher:
            if not self._unshown:
                self._loop.call_later(_LIVE_SECONDS, self._show)
            self._unshown = (self._unshown + chunk)[-_LIVE_BYTES:]
        with contextlib.suppress(OSError):  # on a full disk the excerpt is all there is
            self._save(chunk)

    def _save(self, chunk: bytes) -> None:
        if self._file.tell() + len(chunk) > MAX_FILE_BYTES:
            self._file.seek(-_KEPT_BYTES, os.SEEK_CUR)
            tail = self._file.read(_KEPT_BYTES)
            self._file.truncate(self._file.seek(_KEPT_BYTES))
            dropped = self._total - len(chunk) - 2 * _KEPT_BYTES
            self._file.write(f"\n[… {dropped:,} {_NOT_KEPT}".encode() + tail)
        self._file.write(chunk)

    def _show(self) -> None:
        unshown, self._unshown = self._unshown, b""
        if self._watcher and unshown:
            self._watcher(self._decoder.decode(unshown))

    def _release(self) -> None:
        if not self._file.closed:
            self._take(self._masked.flush())
            self._loop.remove_reader(self._reader)
            os.close(self._reader)
            self._file.close()
            if self._tap:
                self._tap(b"")
