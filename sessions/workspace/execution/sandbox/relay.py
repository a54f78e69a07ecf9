"""Passing connections between the machine's loopback and a sandbox's own."""

import contextlib
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple

from sessions.errors import AgentViewError

_LISTENING = "0A"
# A socket stays in the network in which it was made.
_MAKE_SOCKETS = """\
import socket
channel = socket.socket(fileno=0)
while family := channel.recv(1):
    with socket.socket(family[0]) as made:
        socket.send_fds(channel, [b"."], [made.fileno()])
"""


class Listener(NamedTuple):
    host: str
    port: int


class InnerLoopback:
    """The one that `entry` leads to. The process that reaches into it ends with ours."""

    def __init__(self, entry: Sequence[str]) -> None:
        self._lock, (self._channel, theirs) = threading.Lock(), socket.socketpair()
        with theirs:
            argv = [*entry, sys.executable, "-I", "-S", "-c", _MAKE_SOCKETS]
            self._process = subprocess.Popen(argv, stdin=theirs.fileno(), env={})
        try:
            self.new_socket().close()  # once it answers, it is inside
        except OSError:
            self.close()
            raise AgentViewError("The sandbox's network cannot be reached. Run `agent-view doctor`.") from None

    def new_socket(self, family: int = socket.AF_INET) -> socket.socket:
        with self._lock:
            self._channel.sendall(bytes([family]))
            if not (handles := socket.recv_fds(self._channel, 1, 1)[1]):
                raise ConnectionResetError
        return socket.socket(fileno=handles[0])

    def connect(self, listener: Listener) -> socket.socket:
        with self.new_socket(socket.AF_INET6 if ":" in listener.host else socket.AF_INET) as connection:
            connection.connect(listener)
            return connection.dup()

    def listeners(self) -> list[Listener]:
        tables = (Path(f"/proc/{self._process.pid}/net/{name}") for name in ("tcp", "tcp6"))
        rows = (line.split() for table in tables if table.exists() for line in table.read_text().splitlines()[1:])
        return [_listener(*row[1].split(":")) for row in rows if row[3] == _LISTENING]

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._channel.close()


def relay(server: socket.socket, connect: Callable[[], socket.socket]) -> None:
    """In the background, until the server is shut down, join each of its connections to a new one."""

    def accept() -> None:
        with server, contextlib.suppress(OSError):
            while True:
                threading.Thread(target=_join, args=(server.accept()[0], connect), daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()


def _join(near: socket.socket, connect: Callable[[], socket.socket]) -> None:
    with near, contextlib.suppress(OSError), connect() as far:
        answering = threading.Thread(target=_pass_on, args=(far, near), daemon=True)
        answering.start()
        _pass_on(near, far)
        answering.join()


def _pass_on(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def _listener(host: str, port: str) -> Listener:
    """The kernel prints an address as 32-bit numbers."""
    words = (int(host[at : at + 8], 16).to_bytes(4, sys.byteorder) for at in range(0, len(host), 8))
    return Listener(str(ip_address(b"".join(words))), int(port, 16))
