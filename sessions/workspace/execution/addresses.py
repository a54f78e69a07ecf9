"""Finds where an app listens, and gives it an address that the user's browser can reach. Everything here blocks."""

import contextlib
import re
import socket
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil

from sessions.errors import AgentViewError
from sessions.workspace.execution import processes
from sessions.workspace.execution.sandbox import Sandbox
from sessions.workspace.execution.sandbox.hosts import INNER_PORT
from sessions.workspace.execution.sandbox.relay import Listener, relay

_LOCAL = "127.0.0.1"
_EVERYWHERE = {"0.0.0.0": _LOCAL, "::": "::1"}
_PRINTED = re.compile(r"(https?)://(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]):(\d{1,5})\b(/[\w/?=&#%+~.-]*)?", re.A)


class AppAddress(NamedTuple):
    listener: Listener
    scheme: str = "http"
    path: str = ""

    @property
    def url(self) -> str:
        host, port = self.listener
        return f"{self.scheme}://{f'[{host}]' if ':' in host else host}:{port}{self.path}"


def choose(listeners: Sequence[Listener], port: int, output: str, *, any_will_do: bool) -> AppAddress | None:
    """The port that it was given, or else the first that it has printed. An app may print others' addresses too."""
    reachable = (Listener(_EVERYWHERE.get(host, host), number) for host, number in listeners)
    by_port = {each.port: each for each in sorted(reachable, key=lambda each: ":" not in each.host)}
    printed = [
        AppAddress(by_port[int(number)], scheme, path.rstrip("."))
        for scheme, number, path in _PRINTED.findall(output)
        if int(number) in by_port
    ]
    if port in by_port:
        return next((each for each in printed if each.listener.port == port), AppAddress(by_port[port]))
    return next(iter(printed), AppAddress(by_port[min(by_port)]) if by_port and any_will_do else None)


class AppNetwork:
    """For the commands whose marks name `folder`. `port` is the first of `ports` that is free."""

    def __init__(self, folder: Path, ports: range, sandbox: Sandbox | None) -> None:
        if not (port := next(filter(_is_free, ports), None)):
            raise AgentViewError(f"Other programs have ports {ports[0]} to {ports[-1]}. End one, then try again.")
        self.port, self._folder = port, folder
        self._inner = sandbox.loopback() if sandbox else None
        self._door: socket.socket | None = None

    def has_processes(self) -> bool:
        return bool(processes.started_for(self._folder))

    def listeners(self) -> list[Listener]:
        if self._inner:
            return [each for each in self._inner.listeners() if each.port != INNER_PORT]
        # Docker may listen for it, but another task's command may also have taken the port meanwhile.
        for_it = not _is_free(self.port) and all(each.port != self.port for each in _listeners_for(None))
        return [Listener(_LOCAL, self.port)] * for_it + _listeners_for(self._folder)

    def publish(self, address: AppAddress) -> str:
        """A confined app gets that one port on the machine, so it cannot stand in for another program."""
        if not self._inner:
            return address.url
        self._door = socket.create_server((_LOCAL, self.port))
        relay(self._door, partial(self._inner.connect, address.listener))
        return address._replace(listener=Listener(_LOCAL, self.port)).url

    def close(self) -> None:
        if self._door:
            self._door.shutdown(socket.SHUT_RDWR)
        if self._inner:
            self._inner.close()


def _listeners_for(folder: Path | None) -> list[Listener]:
    found = []
    for process in processes.started_for(folder):
        with contextlib.suppress(psutil.Error):
            own = process.net_connections("tcp")
            found += [Listener(*each.laddr) for each in own if each.status == psutil.CONN_LISTEN]
    return found


def _is_free(port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((_LOCAL, port)) != 0
