"""One HTTP exchange with a provider. Slow to import, so `Models` loads it in a thread."""

import asyncio
import json
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager

import httpx2

from sessions.config import Api
from sessions.events import Delta, Reply
from sessions.providers.apis import DIALECTS
from sessions.providers.catalog import Model, Provider
from sessions.providers.failures import TransientError, UnavailableError, redacted, refusal
from sessions.providers.payload import Payload
from sessions.providers.reply_builder import GarbledError, ReplyBuilder, StreamError
from sessions.providers.request import ModelError, Wasted
from sessions.version import __version__

_MAX_LINE_BYTES = 32_000_000
_CLOSING_SECONDS = 1  # reading a finished stream to its end lets the connection be used again
_LISTING_SECONDS = 15


class Transport:
    """One HTTP client, which holds no address and no key: those come with each request."""

    def __init__(self) -> None:
        self._client = _http_client()

    async def stream(self, model: Model, payload: Payload, on: Callable[[Delta | Wasted], None]) -> Reply:
        builder = DIALECTS[model.api].builder()
        try:
            return await self._reply(builder, model, payload, on)
        except BaseException:
            if usage := builder.wasted(model, payload.tokens):
                on(Wasted(usage))
            raise

    async def model_ids(self, provider: Provider) -> list[str]:
        path = "/v1/models?limit=1000" if provider.api == "messages" else "/models"
        try:
            async with (
                asyncio.timeout(_LISTING_SECONDS),
                self._exchange(provider, provider.api, path, None) as response,
            ):
                return [redacted(provider, entry["id"]) for entry in json.loads(await response.aread())["data"] or []]
        except TimeoutError:
            raise ModelError(f"{provider.base_url} did not answer in {_LISTING_SECONDS} seconds.") from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ModelError(f"{provider.base_url} gave no list of models. Check the address.") from None

    async def close(self) -> None:
        await self._client.aclose()

    async def _reply(self, builder: ReplyBuilder, model: Model, payload: Payload, on: Callable[[Delta], None]) -> Reply:
        provider = model.provider
        try:
            await self._fill(builder, model, payload, on)
            if not builder.complete:
                raise TransientError(f"{provider.base_url} ended its reply early.", "The reply ended early")
            return builder.reply(model)
        except TimeoutError:
            raise _too_slow(provider, started=builder.size > 0) from None
        except StreamError as error:
            raise refusal(provider, 200, error.body, error.headers, has_images=payload.has_images) from None
        except GarbledError:
            message = f"{provider.base_url} sent a reply that cannot be read. Check the provider's `api`."
            raise TransientError(message, "The reply was garbled") from None

    async def _fill(self, builder: ReplyBuilder, model: Model, payload: Payload, on: Callable[[Delta], None]) -> None:
        try:
            async with (
                asyncio.timeout(model.provider.settings.first_token_seconds) as limit,
                self._exchange(model.provider, model.api, DIALECTS[model.api].path, payload) as response,
            ):
                await _read(response, model.provider, builder, limit, on)
        except (TimeoutError, TransientError):
            if not builder.closed:  # after the last event, how the connection ends does not matter
                raise

    @asynccontextmanager
    async def _exchange(
        self, provider: Provider, api: Api, path: str, payload: Payload | None
    ) -> AsyncIterator[httpx2.Response]:
        url = (provider.base_url.removesuffix("/v1") if api == "messages" else provider.base_url) + path
        method, body, purpose = ("POST", payload.body, payload.purpose) if payload else ("GET", None, "list")
        headers, has_images = _headers(provider, api, purpose), bool(payload and payload.has_images)
        try:
            async with self._client.stream(method, url, content=body, headers=headers) as response:
                if not response.is_success:
                    await response.aread()
                    raise refusal(
                        provider, response.status_code, response.text, response.headers, has_images=has_images
                    )
                yield response
        except (httpx2.RequestError, httpx2.InvalidURL, ssl.SSLError) as error:
            why = redacted(provider, str(error) or type(error).__name__).rstrip(".")
            message = f"The connection to {provider.base_url} failed: {why}. Check the address and the server."
            raise (TransientError if _is_misconfigured(error) else UnavailableError)(message, "No connection") from None


def _is_misconfigured(error: BaseException | None) -> bool:
    """No waiting mends a bad address or certificate."""
    lasting = isinstance(error, httpx2.InvalidURL | ssl.SSLError) and not isinstance(error, ssl.SSLEOFError)
    return error is not None and (lasting or _is_misconfigured(error.__cause__ or error.__context__))


def _headers(provider: Provider, api: Api, purpose: str) -> httpx2.Headers:
    headers = httpx2.Headers({"Accept": "application/json", "Content-Type": "application/json"})
    headers["User-Agent"] = f"agent-view/{__version__}"
    if api == "messages":
        headers["anthropic-version"] = "2023-06-01"
    if provider.key:
        headers.update(
            {"X-Api-Key": provider.key} if api == "messages" else {"Authorization": f"Bearer {provider.key}"}
        )
    for name, value in {**provider.settings.headers, "X-Agent-View-Purpose": purpose}.items():
        headers[name] = value
    return headers


def _http_client() -> httpx2.AsyncClient:
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=64, keepalive_expiry=30)
    timeout = httpx2.Timeout(None, connect=20)  # the other limits are ours
    try:
        # A redirect could take the key elsewhere.
        return httpx2.AsyncClient(limits=limits, timeout=timeout, follow_redirects=False)
    except (ImportError, ValueError, OSError, httpx2.InvalidURL):
        raise ModelError(
            "The proxy or certificate settings cannot be used. Mend HTTPS_PROXY, ALL_PROXY or SSL_CERT_FILE (a SOCKS "
            "proxy needs the `socksio` package), then run `agent-view supervisor stop`."
        ) from None


async def _read(
    response: httpx2.Response,
    provider: Provider,
    builder: ReplyBuilder,
    limit: asyncio.Timeout,
    on: Callable[[Delta], None],
) -> None:
    kind = response.headers.get("content-type", "")
    if kind.startswith("text/html"):
        raise ModelError(f"{provider.base_url} answered with a web page. Check the address: it often ends in /v1.")
    clock, unread, stray = asyncio.get_running_loop().time, b"", b""
    async with aclosing(response.aiter_bytes()) as chunks:
        async for chunk in chunks:
            # Split as bytes: as text, a line would also end at U+2028, which JSON allows inside a string.
            *lines, unread = (unread + chunk).split(b"\n")
            if len(unread) > _MAX_LINE_BYTES:
                raise GarbledError
            size = builder.size
            for line in lines:
                if line.startswith(b"data:"):
                    _feed(builder, line, on)
                elif not builder.size and len(stray) < 10_000:
                    stray += line
            if builder.closed:
                limit.reschedule(min(limit.when() or 0, clock() + _CLOSING_SECONDS))
            elif builder.size > size:
                limit.reschedule(clock() + provider.settings.silence_seconds)
    if unread.startswith(b"data:"):
        _feed(builder, unread, on)
    if not builder.complete and (stray + unread).startswith((b"{", b"[")):
        raise StreamError((stray + unread).decode(errors="replace"), response.headers)


def _feed(builder: ReplyBuilder, line: bytes, on: Callable[[Delta], None]) -> None:
    if (data := line[5:].decode(errors="replace").strip()) and not builder.closed:
        for delta in builder.feed(data):
            on(delta)


def _too_slow(provider: Provider, *, started: bool) -> TransientError:
    setting, what = ("silence_seconds", "fell silent") if started else ("first_token_seconds", "sent nothing")
    seconds = getattr(provider.settings, setting)
    return TransientError(
        f"{provider.base_url} {what} for {seconds:g} seconds. For a slow model, raise `{setting}` in config.toml.",
        f"The model {what}",
    )
