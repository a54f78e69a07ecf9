"""A subscription, read in a thread and handed to the event loop in batches."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import NoReturn

from agent_view.blocking import call
from sessions.client import Subscription
from sessions.errors import AgentViewError
from sessions.events import Update

_SECONDS_BETWEEN_BATCHES = 0.1
_SECONDS_TO_RECONNECT = 1.0

Deliver = Callable[[Sequence[Update]], None]


async def feed(
    subscribe: Callable[[], Subscription], deliver: Deliver, lost: Callable[[AgentViewError], None]
) -> NoReturn:
    """Deliver updates until cancelled. Whenever the subscription breaks, report that to `lost` and subscribe again."""
    await feed_from(partial(call, subscribe), deliver, lost)


async def feed_from(
    subscribe: Callable[[], Awaitable[Subscription]], deliver: Deliver, lost: Callable[[AgentViewError], None]
) -> NoReturn:
    """The same, for a way to subscribe that does not block."""
    while True:
        try:
            with await subscribe() as subscription:
                await _relay(subscription, deliver)
        except AgentViewError as error:
            lost(error)
        await asyncio.sleep(_SECONDS_TO_RECONNECT)


async def _relay(subscription: Subscription, deliver: Deliver) -> None:
    loop, arrived = asyncio.get_running_loop(), asyncio.Event()
    queue: deque[Update] = deque()

    def read() -> None:
        for update in subscription:
            queue.append(update)
            if not arrived.is_set():
                loop.call_soon_threadsafe(arrived.set)

    reader = asyncio.create_task(call(read))
    reader.add_done_callback(lambda _: arrived.set())
    try:
        while queue or not reader.done():
            await arrived.wait()
            arrived.clear()
            if queue:
                deliver([queue.popleft() for _ in range(len(queue))])
                await asyncio.sleep(_SECONDS_BETWEEN_BATCHES)
        reader.result()
    finally:
        reader.cancel()
