"""The supervisor's way to the cluster: it starts a driver when one is needed, and has it find a worker."""

import asyncio
import contextlib
import os
import socket
import sys
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from typing import NamedTuple

from sessions.config import ClusterConfig, load_config
from sessions.errors import AgentViewError
from sessions.home import Home
from sessions.version import __version__
from sessions.workspace.cluster import messages
from sessions.workspace.cluster.wire import Wire

RAY_PREFIX = "RAY_"
_GB = 2**30
_DriverKey = tuple[str, tuple[tuple[str, str], ...]]  # an address, and Ray's own variables


class WorkerShare(NamedTuple):
    """A share of a worker, held until the wire is closed."""

    wire: Wire
    node: str
    name: str


class ClusterAccess:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._drivers: dict[_DriverKey, socket.socket] = {}
        self._starting = asyncio.Lock()

    def settings(self, env: Mapping[str, str]) -> ClusterConfig:
        if not (config := load_config(self._home, env).cluster):
            raise AgentViewError(
                f"No cluster is set up. Add these lines to {self._home.config_file}, with the address of your Ray "
                'cluster\'s head:\n[cluster]\naddress = "HOST:6379"'
            )
        if not find_spec("ray"):
            raise AgentViewError(
                "A cluster needs Ray, which is not installed. In Agent View's clone, run: "
                "pipx install --force --include-deps '.[cluster]'"
            )
        return config

    async def capacity(self, env: Mapping[str, str]) -> messages.Capacity:
        """Raises unless some worker is large enough for a task."""
        config = self.settings(env)
        wire, answer = await self._ask(env, messages.Demand(config.processors, int(config.memory * _GB)), lambda: None)
        wire.close()
        assert isinstance(answer, messages.Capacity)
        return answer

    async def share(
        self, env: Mapping[str, str], task_id: str, node: str | None, on_wait: Callable[[], None]
    ) -> WorkerShare:
        """On that node, while it lives."""
        config = self.settings(env)
        demand = messages.Demand(config.processors, int(config.memory * _GB), task_id, node)
        return _greeted(*await self._ask(env, demand, on_wait))

    async def visit(self, env: Mapping[str, str], task_id: str, node: str) -> WorkerShare:
        """On that node or none. It takes no share, so it does not wait for one."""
        return _greeted(*await self._ask(env, messages.Demand(0, 0, task_id, node, only_there=True), lambda: None))

    async def _ask(
        self, env: Mapping[str, str], demand: messages.Demand, on_wait: Callable[[], None]
    ) -> tuple[Wire, messages.ClusterMessage]:
        """A driver that has lost its head cannot join the next one, so a new driver gets a try."""
        address = self.settings(env).address
        key = (address, tuple(sorted(item for item in env.items() if item[0].startswith(RAY_PREFIX))))
        is_new = key not in self._drivers
        while True:
            control, (ours, theirs) = await self._driver(key), socket.socketpair()
            with contextlib.ExitStack() as unless_answered:
                with theirs, contextlib.suppress(OSError):  # if it has ended, the wire says so
                    socket.send_fds(control, [b"."], [theirs.fileno()])
                wire = unless_answered.enter_context(contextlib.closing(await Wire.over(ours)))
                wire.post(demand)
                answer = await self._answer(wire, address, on_wait)
                if not isinstance(answer, messages.ClusterFault):
                    unless_answered.pop_all()
                    return wire, answer
            if answer.head_lost and self._drivers.get(key) is control:
                self._drivers.pop(key).close()
            if is_new or not answer.head_lost:
                raise AgentViewError(answer.text)
            is_new = True

    async def _answer(self, wire: Wire, address: str, on_wait: Callable[[], None]) -> messages.ClusterMessage:
        try:
            while isinstance(answer := await wire.receive(), messages.NoRoomYet):
                on_wait()
        except OSError:
            text = (
                f"The cluster at {address} does not answer. See `ray status` and {self._home.state / 'cluster.log'}, "
                "then try again."
            )
            return messages.ClusterFault(text, head_lost=True)
        return answer

    async def _driver(self, key: _DriverKey) -> socket.socket:
        """It ends by itself once this is closed. It gets Ray's variables, and none that could hold a model's key."""
        async with self._starting:
            if key not in self._drivers:
                (address, variables), (ours, theirs) = key, socket.socketpair()
                env = {name: os.environ[name] for name in ("PATH", "HOME", "TMPDIR", "LANG") if name in os.environ}
                with theirs, (self._home.state / "cluster.log").open("ab") as log:
                    await asyncio.create_subprocess_exec(
                        *(sys.executable, "-E", "-P", "-m", "sessions.workspace.cluster.driver", address),
                        stdin=theirs.fileno(),
                        stdout=log,
                        stderr=log,
                        cwd="/",
                        env=env | {"RAY_USAGE_STATS_ENABLED": "0"} | dict(variables),
                        start_new_session=True,
                    )
                self._drivers[key] = ours
            return self._drivers[key]


def _greeted(wire: Wire, hello: messages.ClusterMessage) -> WorkerShare:
    assert isinstance(hello, messages.RunnerHello)
    if hello.version != __version__:
        wire.close()
        raise AgentViewError(
            f"The worker {hello.host} has Agent View {hello.version}, and this is {__version__}. "
            "Install the same version there, and start its Ray again."
        )
    wire.keep_alive()
    return WorkerShare(wire, hello.node, f"{hello.host}/{hello.node[:4]}")
