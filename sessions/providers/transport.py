"""One HTTP exchange with a provider. Slow to import, so `Models` loads it in a thread."""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace

import httpcore2
import httpx2

from sessions.config import BEARER_VARIABLE
from sessions.events import Delta, Reply
from sessions.providers.apis import DIALECTS
from sessions.providers.catalog import Model, Provider
from sessions.providers.connections import CONNECTION_ERRORS, Connections, connection_failure
from sessions.providers.failures import AbortedError, TransientError, redacted, refusal
from sessions.providers.payload import RequestPayload
from sessions.providers.reply_builder import GarbledError, ReplyBuilder, StreamError
from sessions.providers.request import ModelError, Wasted
from sessions.version import __version__

_MAX_LINE_BYTES = 32_000_000  # and of an answer that is no stream
_CLOSING_SECONDS = 1  # reading a finished stream to its end lets the connection be used again
_LISTING_SECONDS = 15


class Transport:
    def __init__(self) -> None:
        self._connections = Connections()

    async def stream(self, model: Model, payload: RequestPayload, on: Callable[[Delta | Wasted], None]) -> Reply:
        builder = DIALECTS[model.api].builder()
        try:
            return await self._reply(builder, model, payload, on)
        except BaseException as error:
            if usage := builder.wasted(model, payload.tokens, accepted=isinstance(error, AbortedError)):
                on(Wasted(usage))
            raise

    async def model_ids(self, provider: Provider) -> list[str]:
        path = "/v1/models?limit=1000" if provider.api == "messages" else "/models"
        try:
            async with (
                asyncio.timeout(_LISTING_SECONDS),
                self._exchange(provider, path, None) as response,
            ):
                return [redacted(provider, entry["id"]) for entry in json.loads(await _body(response))["data"] or []]
        except TimeoutError:
            raise ModelError(f"{provider.label} did not answer in {_LISTING_SECONDS} seconds.") from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise ModelError(f"{provider.base_url} gave no list of models. Check the address.") from None

    async def close(self) -> None:
        await self._connections.close()

    async def _reply(
        self, builder: ReplyBuilder, model: Model, payload: RequestPayload, on: Callable[[Delta], None]
    ) -> Reply:
        provider = model.provider
        try:
            await self._fill(builder, model, payload, on)
            if not builder.complete:
                raise TransientError(f"{provider.base_url} ended its reply early.", "The reply ended early")
            return builder.reply(model)
        except TimeoutError:
            raise _too_slow(provider, started=builder.progress > 0) from None
        except GarbledError:
            message = f"{provider.base_url} sent a reply that cannot be read. Check the provider's `api`."
            raise TransientError(message, "The reply was garbled") from None

    async def _fill(
        self, builder: ReplyBuilder, model: Model, payload: RequestPayload, on: Callable[[Delta], None]
    ) -> None:
        provider = replace(model.provider, api=model.api)
        try:
            async with (
                asyncio.timeout(provider.settings.first_token_seconds) as limit,
                self._exchange(provider, DIALECTS[model.api].path, payload) as response,
            ):
                try:
                    await _read(response, provider, builder, limit, on)
                except StreamError as error:
                    heard = httpx2.Headers(response.headers)
                    raise refusal(provider, 200, error.body, heard, has_images=payload.has_images) from None
        except (TimeoutError, TransientError):
            if not builder.closed:  # after the last event, how the connection ends does not matter
                raise

    @asynccontextmanager
    async def _exchange(
        self, provider: Provider, path: str, payload: RequestPayload | None
    ) -> AsyncIterator[httpcore2.Response]:
        url = (provider.base_url.removesuffix("/v1") if provider.api == "messages" else provider.base_url) + path
        method, body, purpose = ("POST", payload.body, payload.purpose) if payload else ("GET", None, "list")
        headers, has_images = _headers(provider, purpose), bool(payload and payload.has_images)
        try:
            async with self._connections.request(provider.route, method, url, headers, body) as response:
                if not 200 <= response.status < 300:
                    said, heard = await _body(response), httpx2.Headers(response.headers)
                    raise refusal(provider, response.status, said, heard, has_images=has_images)
                yield response
        except CONNECTION_ERRORS as error:
            raise connection_failure(provider, error) from None


def _headers(provider: Provider, purpose: str) -> httpx2.Headers:
    headers = {"Accept": "application/json", "Accept-Encoding": "identity", "Content-Type": "application/json"}
    headers["User-Agent"] = f"agent-view/{__version__}"
    if provider.api == "messages":
        headers["anthropic-version"] = "2023-06-01"
    if provider.key:
        bearer = provider.api != "messages" or provider.key_variable == BEARER_VARIABLE
        headers |= {"Authorization": f"Bearer {provider.key}"} if bearer else {"X-Api-Key": provider.key}
    given = (*headers.items(), *provider.settings.headers.items(), ("X-Agent-View-Purpose", purpose))
    return httpx2.Headers(list({name.lower(): (name, value) for name, value in given}.values()))  # the last one wins


def _chunks(response: httpcore2.Response) -> AsyncGenerator[bytes, None]:
    """Some gateways compress, whatever they are asked."""
    if any(name.lower() == b"content-encoding" for name, _ in response.headers):
        return httpx2.Response(response.status, headers=response.headers, content=response.aiter_stream()).aiter_bytes()
    return response.aiter_stream()


async def _body(response: httpcore2.Response) -> str:
    """As far as the limit."""
    body = bytearray()
    async with aclosing(_chunks(response)) as chunks:
        async for chunk in chunks:
            body += chunk
            if len(body) > _MAX_LINE_BYTES:
                break
    return body.decode(errors="replace").removeprefix("\ufeff")


async def _read(
    response: httpcore2.Response,
    provider: Provider,
    builder: ReplyBuilder,
    limit: asyncio.Timeout,
    on: Callable[[Delta], None],
) -> None:
    if any(name.lower() == b"content-type" and value.startswith(b"text/html") for name, value in response.headers):
        raise ModelError(f"{provider.label} answered with a web page. Check the address: it often ends in /v1.")
    clock, unread, stray = asyncio.get_running_loop().time, bytearray(), b""
    async with aclosing(_chunks(response)) as chunks:
        async for chunk in chunks:
            unread += chunk
            # Split as bytes: as text, a line would also end at U+2028, which JSON allows inside a string.
            *lines, unread = unread.split(b"\n") if b"\n" in chunk else [unread]
            if len(unread) > _MAX_LINE_BYTES:
                raise GarbledError
            progress = builder.progress
            for line in lines:
                if line.startswith(b"data:"):
                    _feed(builder, line, on)
                elif not builder.size and len(stray) < 10_000:
                    stray += line
            if builder.closed:
                limit.reschedule(min(limit.when() or 0, clock() + _CLOSING_SECONDS))
            elif builder.progress > progress:
                _allow(limit, clock(), provider.settings.silence_seconds)
    if unread.startswith(b"data:"):
        _feed(builder, unread, on)
    if not builder.complete and (stray + unread).startswith((b"{", b"[")):
        raise StreamError((stray + unread).decode(errors="replace"))


def _allow(limit: asyncio.Timeout, now: float, seconds: float) -> None:
    """With a little to spare, so that not every chunk sets a new timer."""
    latest = now + seconds * 1.01
    if not now + seconds <= (limit.when() or 0) <= latest:
        limit.reschedule(latest)


def _feed(builder: ReplyBuilder, line: bytearray, on: Callable[[Delta], None]) -> None:
    if (data := line[5:].decode(errors="replace").strip()) and not builder.closed:
        for delta in builder.feed(data):
            on(delta)


def _too_slow(provider: Provider, *, started: bool) -> TransientError:
    setting, what = ("silence_seconds", "fell silent") if started else ("first_token_seconds", "sent nothing")
    seconds = getattr(provider.settings, setting)
    return TransientError(
        f"{provider.label} {what} for {seconds:g} seconds. For a slow model, raise `{setting}` in config.toml.",
        f"The model {what}",
    )
