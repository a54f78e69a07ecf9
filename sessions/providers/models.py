"""The supervisor's one way to ask a model, and the one place where a request is made again."""

import asyncio
import random
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from sessions.events import Delta, Reply
from sessions.providers.catalog import Model, Provider
from sessions.providers.failures import StaleReasoningError, TransientError, UnavailableError
from sessions.providers.payload import RequestPayload
from sessions.providers.reasoning import ReasoningFilter, bound_to
from sessions.providers.request import ModelError, ModelRequest, OutageError, Retrying, Wasted

if TYPE_CHECKING:
    from sessions.providers.transport import Transport

ReplyListener = Callable[[Delta | Retrying | Wasted], None]

_ATTEMPTS = 9  # about a minute of waiting in all
_LONGEST_BACKOFF = 30


class Models:
    def __init__(self, first_backoff: float = 0.5) -> None:
        self._first_backoff = first_backoff
        self._loaded: Transport | None = None
        self._warm: set[str] = set()
        self._loading = asyncio.Lock()
        self._cool_until: dict[str, float] = {}  # by endpoint
        self._reasoning = ReasoningFilter()

    async def warm(self, model: Model) -> None:
        """Load the HTTP library and the price list, off the event loop."""
        if model.origin not in self._warm:
            await self._transport()
            await asyncio.to_thread(lambda: model.prices)
            self._warm.add(model.origin)

    async def complete(
        self, model: Model, request: ModelRequest, on: ReplyListener, *, attempts: int = _ATTEMPTS
    ) -> Reply:
        """One whole reply, valid as history in any API. `on` hears its pieces, and of each wait."""
        await self.warm(model)
        sent, prefix = self._reasoning.apply(model, request)
        try:
            reply = await self._persist(model, sent, on, attempts)
        except StaleReasoningError as error:
            if not self._reasoning.learn(model, sent, error):
                raise
            sent, prefix = self._reasoning.apply(model, request)
            reply = await self._persist(model, sent, on, attempts)
        return bound_to(prefix, reply, model)

    async def model_ids(self, provider: Provider) -> list[str]:
        """The models that a provider says it has."""
        return await (await self._transport()).model_ids(provider)

    async def close(self) -> None:
        if self._loaded:
            await self._loaded.close()

    async def _persist(self, model: Model, request: ModelRequest, on: ReplyListener, attempts: int) -> Reply:
        transport, payload = await self._transport(), RequestPayload.of(model, request)
        failures, why, not_before = 0, "Rate limited", 0.0
        while True:
            await self._wait(model.base_url, not_before, why, on)
            try:
                return await transport.stream(model, payload, on)
            except TransientError as error:
                backoff = min(self._first_backoff * 2**failures, _LONGEST_BACKOFF) * random.uniform(0.5, 1)
                failures, why, not_before = failures + 1, error.brief, time.time() + backoff
                if error.throttled:
                    until = time.time() + error.wait if error.wait else not_before
                    self._cool_until[model.base_url] = max(until, self._cool_until.get(model.base_url, 0))
                if failures >= attempts:
                    kind = OutageError if isinstance(error, UnavailableError) else ModelError
                    raise kind(f"{error} Tried {failures} times." if failures > 1 else str(error)) from None

    async def _wait(self, endpoint: str, not_before: float, why: str, on: ReplyListener) -> None:
        """Sit out this request's backoff and the endpoint's cool-down, which another task may extend meanwhile."""
        while not_before or self._cool_until.get(endpoint, 0) > time.time():
            # The jitter keeps the tasks that share a cool-down from all coming back in the same instant.
            at = max(not_before, self._cool_until.get(endpoint, 0) + random.uniform(0, self._first_backoff))
            on(Retrying(why, at))
            await asyncio.sleep(at - time.time())
            on(Delta(kind="reset"))
            not_before = 0

    async def _transport(self) -> "Transport":
        async with self._loading:
            self._loaded = self._loaded or await asyncio.to_thread(_load_transport)
        return self._loaded


def _load_transport() -> "Transport":
    from sessions.providers.transport import Transport

    return Transport()
