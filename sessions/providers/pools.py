"""As many pools as the requests need, since a pool looks through all of its connections twice for each request."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from httpcore2 import AsyncConnectionPool

POOL_SIZE = 64


class Pools:
    def __init__(self, new_pool: Callable[[], AsyncConnectionPool]) -> None:
        self._new_pool, self._first = new_pool, new_pool()
        self._loads = {self._first: 0}

    @asynccontextmanager
    async def one_with_room(self) -> AsyncIterator[AsyncConnectionPool]:
        pool = next((pool for pool, load in self._loads.items() if load < POOL_SIZE), None) or self._new_pool()
        self._loads[pool] = self._loads.get(pool, 0) + 1
        try:
            yield pool
        finally:
            self._loads[pool] -= 1
            if not self._loads[pool] and pool is not self._first:  # an unused pool never closes its idle connections
                del self._loads[pool]
                await pool.aclose()

    async def close(self) -> None:
        for pool in list(self._loads):
            await pool.aclose()
