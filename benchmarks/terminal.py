"""A program on a 160x45 pseudo-terminal."""

import contextlib
import os
import pty
import termios
import threading
import time

import psutil

from tests.support.project import COMMAND


class Terminal:
    """Ready once the program has shown `first`."""

    def __init__(self, project, first, command=(COMMAND,)):
        self._ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (45, 160))
        env = project.env | {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
        started = time.perf_counter()
        self.process = psutil.Popen(command, cwd=project.repo, env=env, stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)
        shown = b""
        while first.encode() not in shown:
            shown += os.read(self._ours, 1 << 16)
        self.seconds_to_first = time.perf_counter() - started
        self._reader = threading.Thread(target=self._drain)
        self._reader.start()

    def _drain(self):
        with contextlib.suppress(OSError):
            while os.read(self._ours, 1 << 16):
                pass

    def type(self, keys):
        os.write(self._ours, keys.encode())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self._reader.join()
        os.close(self._ours)
