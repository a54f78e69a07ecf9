"""`sandbox.hosts`: a confined command's only way out is nono's proxy, which serves the listed hosts."""

import contextlib
import socket
from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec

from sessions.errors import AgentViewError
from sessions.workspace.execution.sandbox.relay import InnerLoopback, relay

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
INNER_PORT = 19_999  # just below the tasks' ports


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
        """Listen on the loopback that `entry` leads to."""
        with contextlib.closing(InnerLoopback(entry)) as loopback:
            self._inner = loopback.new_socket()
        self._inner.bind(("127.0.0.1", INNER_PORT))
        self._inner.listen()
        self.port = INNER_PORT
        relay(self._inner, partial(socket.create_connection, ("127.0.0.1", self._proxy.port)))

    def close(self) -> None:
        if self._inner:
            self._inner.shutdown(socket.SHUT_RDWR)
        self._proxy.shutdown()
