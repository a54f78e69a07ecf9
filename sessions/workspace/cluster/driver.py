"""The process that talks to Ray, which ends its driver when the head is lost, and takes over its signals.

Its input brings a socket for each conversation. One begins with a `Demand`, and is then joined to an actor.
"""

import asyncio
import contextlib
import logging
import os
import socket
import sys
from typing import Any

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from sessions.errors import AgentViewError
from sessions.text import one_line
from sessions.version import __version__
from sessions.workspace.cluster import actor
from sessions.workspace.cluster.messages import Capacity, ClusterFault, Demand, NoRoomYet
from sessions.workspace.cluster.wire import BLOCK, HEARTBEAT_SECONDS, Wire

_HEAD_SECONDS = 30
_STARTS = 3  # on a busy machine, Ray's worker may die before it has run anything
_GB = 2**30


class HeadLostError(AgentViewError):
    pass


class RayDriver:
    def __init__(self, address: str) -> None:
        self._address = address
        self._joined = asyncio.create_task(asyncio.to_thread(self._join))

    async def serve(self, control: socket.socket) -> None:
        """Until the supervisor has let go of it, and its conversations are over."""
        conversations: set[asyncio.Task[None]] = set()
        while handles := (await asyncio.to_thread(socket.recv_fds, control, 1, 1))[1]:
            conversations.add(conversation := asyncio.create_task(self._converse(socket.socket(fileno=handles[0]))))
            conversation.add_done_callback(conversations.discard)
        await asyncio.gather(*conversations, return_exceptions=True)

    def _knock(self) -> None:
        host, _, port = self._address.rpartition(":")
        try:  # Ray would go on trying for minutes
            socket.create_connection((host.strip("[]"), int(port)), _HEAD_SECONDS).close()
        except OSError as error:
            raise self._lost(error.strerror or "no answer") from None

    def _join(self) -> None:
        self._knock()
        try:
            ray.init(self._address, log_to_driver=False, logging_level=logging.ERROR)
        except Exception as error:
            raise HeadLostError(
                f"Ray could not join the cluster at {self._address}: {one_line(str(error), 400)} This machine must be "
                f"one of its nodes, as after `ray start --address={self._address} --num-cpus=0`, with the same Ray, "
                "Python and token."
            ) from None
        ray.cloudpickle.register_pickle_by_value(actor)  # type: ignore[no-untyped-call]
        self._conduit: Any = ray.remote(max_restarts=0, max_task_retries=0)(actor.Conduit)

    def _lost(self, why: str) -> HeadLostError:
        return HeadLostError(
            f"The cluster's head at {self._address} cannot be reached ({why}). Start it, or put `cluster.address` "
            "right in config.toml, then try again."
        )

    async def _converse(self, connection: socket.socket) -> None:
        wire = await Wire.over(connection)
        with contextlib.closing(wire.writer), contextlib.suppress(OSError):
            demand = await wire.receive()
            assert isinstance(demand, Demand)
            conduits: list[Any] = []
            placing = asyncio.create_task(self._place(demand, wire, conduits))
            leaving = asyncio.create_task(wire.reader.read(1))  # the supervisor says nothing until it is answered
            try:
                await asyncio.wait([placing, leaving], return_when=asyncio.FIRST_COMPLETED)
                leaving.cancel()
                await asyncio.wait([leaving])
                if placing.done() and placing.result():
                    await _relay(wire, conduits[-1])
            except AgentViewError as error:
                wire.post(ClusterFault(str(error), head_lost=isinstance(error, HeadLostError)))
            finally:
                placing.cancel()
                wire.writer.close()
                for conduit in conduits:
                    await asyncio.to_thread(ray.kill, conduit)

    async def _place(self, demand: Demand, wire: Wire, conduits: list[Any]) -> bool:
        """Whether there is now an actor. Ray decides where, and keeps the demand waiting until there is room."""
        await asyncio.shield(self._joined)
        capacity = await self._capacity(demand)
        if not demand.task:
            wire.post(capacity)
            return False
        options: dict[str, Any] = {"num_cpus": demand.processors, "memory": demand.memory or None, "max_concurrency": 2}
        if demand.node:
            options["scheduling_strategy"] = NodeAffinitySchedulingStrategy(demand.node, soft=not demand.only_there)
        for _ in range(_STARTS):
            conduits.append(await asyncio.to_thread(self._conduit.options(**options).remote))
            started = asyncio.ensure_future(conduits[-1].start.remote(demand.task))
            try:
                while not (await asyncio.wait([started], timeout=HEARTBEAT_SECONDS))[0]:
                    await self._capacity(demand)
                    wire.post(NoRoomYet())
            finally:
                started.cancel()
            if not (fault := started.exception()):
                if why := started.result():
                    raise AgentViewError(
                        f"A worker could not start. {one_line(why, 400)}. Every worker needs git, and "
                        f"Agent View {__version__} in the Python that runs Ray."
                    )
                return True
        raise AgentViewError(f"Ray could not start a worker: {one_line(str(fault), 400)} See `ray status`.")

    async def _capacity(self, demand: Demand) -> Capacity:
        try:
            async with asyncio.timeout(_HEAD_SECONDS):
                await asyncio.to_thread(self._knock)
                nodes = await asyncio.to_thread(ray.nodes)
        except (TimeoutError, RayError, ConnectionError):
            raise self._lost("it has stopped answering") from None
        sizes = [
            (node["Resources"].get("CPU", 0), node["Resources"].get("memory", 0)) for node in nodes if node["Alive"]
        ]
        shares = [min(_times(cpus, demand.processors), _times(memory, demand.memory)) for cpus, memory in sizes]
        if any(shares):
            return Capacity(sum(map(bool, shares)), sum(shares))
        cpus, memory = max(sizes, default=(0, 0))
        if not cpus:
            raise AgentViewError(
                f"The cluster has no worker. Start one with `ray start --address={self._address}`, then try again."
            )
        raise AgentViewError(
            f"No worker of the cluster can ever give a task {_size(demand.processors, demand.memory)}. The largest has "
            f"{_size(cpus, memory)}. Ask for less under [cluster] in config.toml, or add a larger worker."
        )


async def _relay(wire: Wire, conduit: Any) -> None:
    """Until either end has gone. A call is never made again, since bytes may have been acted on."""

    async def outward() -> None:
        while data := await wire.reader.read(BLOCK):
            await conduit.write.remote(data)

    async def homeward() -> None:
        while data := await conduit.read.remote():
            wire.writer.write(data)
            await wire.writer.drain()

    both = [asyncio.create_task(outward()), asyncio.create_task(homeward())]
    await asyncio.wait(both, return_when=asyncio.FIRST_COMPLETED)
    for one in both:
        one.cancel()
    await asyncio.gather(*both, return_exceptions=True)


def _times(there: float, wanted: float) -> int:
    return int(there / wanted + 1e-9) if wanted else sys.maxsize >> 16


def _size(processors: float, memory: float) -> str:
    return f"{processors:g} processor{'s' * (processors != 1)}" + (f" and {memory / _GB:,.1f} GB" if memory else "")


async def _main(address: str) -> None:
    await RayDriver(address).serve(socket.socket(fileno=0))


if __name__ == "__main__":
    asyncio.new_event_loop().run_until_complete(_main(sys.argv[1]))
    os._exit(0)  # a thread may be waiting for a head that is gone
