"""`sandbox.hosts`: a confined command's only way out is nono's proxy, which serves the listed hosts."""

import contextlib
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from importlib.util import find_spec

from sessions.errors import AgentViewError

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_INNER_PORT = 19_999  # just below the tasks' ports
_LISTEN = f"""\
import socket
server = socket.create_server(("127.0.0.1", {_INNER_PORT}))
socket.send_fds(socket.socket(fileno=0), [b"."], [server.fileno()])
"""


class Proxy:
    def __init__(self, hosts: Sequence[str]) -> None:
        if not find_spec("nono_py"):
            raise AgentViewError("`sandbox.hosts` needs nono-py, which has no build for this machine. Remove it.")
        import nono_py

        self._hosts = hosts
        self._proxy = nono_py.start_proxy(nono_py.ProxyConfig(allowed_hosts=list(hosts)))
        self.port = self._proxy.port
        self._inner: socket.socket | None = None

    @property
    def reaches_in(self) -> bool:
        return self._inner is not None

    @property
    def variables(self) -> dict[str, str]:
        given = self._proxy.env_vars()
        address = given["HTTP_PROXY"].removesuffix(str(self._proxy.port)) + str(self.port)
        listed = {host.lower().partition(":")[0] for host in self._hosts}
        direct = ",".join(name for name in _LOOPBACK if name not in listed)  # the task's own servers
        named = {"HTTP_PROXY": address, "HTTPS_PROXY": address, "ALL_PROXY": "", "NO_PROXY": direct}
        return {**named, **{name.lower(): value for name, value in named.items()}, "NODE_USE_ENV_PROXY": "1"}

    def refused(self) -> list[str]:
        """The hosts that were asked for in vain, since the last call."""
        events = self._proxy.drain_audit_events()
        return sorted({event["target"] for event in events if event["denial_category"] == "host_denied"})

    def reach_into(self, entry: Sequence[str]) -> None:
        """Listen on the loopback that `entry` leads to. A socket stays in the network in which it was made."""
        ours, theirs = socket.socketpair()
        with ours, theirs:
            subprocess.run(
                [*entry, sys.executable, "-I", "-S", "-c", _LISTEN], stdin=theirs.fileno(), env={}, check=True
            )
            self._inner = socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0])
        self.port = _INNER_PORT
        threading.Thread(target=self._accept, args=(self._inner,), daemon=True).start()

    def close(self) -> None:
        if self._inner:
            self._inner.shutdown(socket.SHUT_RDWR)
        self._proxy.shutdown()

    def _accept(self, server: socket.socket) -> None:
        with server, contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._relay, args=(server.accept()[0],), daemon=True).start()

    def _relay(self, inner: socket.socket) -> None:
        with inner, contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self._proxy.port)) as outer:
            answering = threading.Thread(target=_pass_on, args=(outer, inner), daemon=True)
            answering.start()
            _pass_on(inner, outer)
            answering.join()


def _pass_on(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
