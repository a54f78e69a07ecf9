"""An app that is being tried listens on the host. Its address is made to work here."""

import contextlib
import socket
import threading
from typing import Any
from urllib.parse import urlsplit

from sessions.errors import AgentViewError
from sessions.hosting.link.tunnel import Tunnel


class AppPorts:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._ports: dict[str, int] = {}  # ours, by the address there
        self._forwarded: dict[str, Tunnel] = {}

    def rewrite(self, tunnel: Tunnel, app: dict[str, Any]) -> None:
        url = urlsplit(app["url"])
        there = url.netloc if url.port else f"{url.netloc}:{443 if url.scheme == 'https' else 80}"
        try:
            name = "localhost" if url.hostname == "localhost" else "127.0.0.1"
            app["url"] = url._replace(netloc=f"{name}:{self._port_for(tunnel, there)}").geturl()
        except AgentViewError:
            tunnel.require_open()
            app["warning"] = f"To reach it, run `ssh -N -L {url.port}:{there} {tunnel.destination}`."

    def restore(self, tunnel: Tunnel) -> None:
        """An open browser tab outlasts a dropped link."""
        for address in list(self._ports):
            with contextlib.suppress(AgentViewError):
                self._port_for(tunnel, address)

    def _port_for(self, tunnel: Tunnel, there: str) -> int:
        with self._lock:
            if self._forwarded.get(there) is not tunnel:
                port = _free_port(self._ports.get(there) or int(there.rpartition(":")[2]))
                tunnel.forward(f"127.0.0.1:{port}", there)
                self._ports[there], self._forwarded[there] = port, tunnel
            return self._ports[there]


def _free_port(wanted: int) -> int:
    """The app's own if that is free, since it may write that into its links."""
    with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", wanted)):
        return wanted
    with socket.create_server(("127.0.0.1", 0)) as other:
        return int(other.getsockname()[1])
