"""One HTTP exchange with a provider, through its SDK. Slow to import, so `Models` loads it in a thread.

The SDKs sign and send the request. The body goes in as bytes and the stream comes out as bytes, because the SDKs'
typed layers cost several times the CPU and raise on what real servers send.
"""

import asyncio
import json
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from types import ModuleType
from typing import Any

import httpx2

from sessions.config import Api
from sessions.events import Delta, Reply
from sessions.providers.apis import DIALECTS
from sessions.providers.catalog import Model, Provider
from sessions.providers.draft import Draft, GarbledError, StreamError
from sessions.providers.failures import PassingError, redacted, refusal
from sessions.providers.request import ModelError

_MAX_LINE_BYTES = 32_000_000
_CLOSING_SECONDS = 1  # reading a finished stream to its end lets the connection be used again
_LISTING_SECONDS = 15


class Transport:
    """One SDK client, which holds no address and no key: those come with each request."""

    def __init__(self, api: Api) -> None:
        self._anthropic = api == "messages"
        options: dict[str, Any] = {
            "api_key": "unused",
            "base_url": "http://unused.invalid",
            "http_client": _http_client(),
            "max_retries": 0,
            "timeout": httpx2.Timeout(None, connect=20),  # the other limits are ours
        }
        self._sdk: ModuleType
        self._client: Any
        if self._anthropic:
            import anthropic

            self._sdk, self._client = anthropic, anthropic.AsyncAnthropic(**options, open_telemetry=False)
        else:
            import openai

            self._sdk, self._client = openai, openai.AsyncOpenAI(**options)
        # The SDKs take headers from this process's environment, which is not the task's.
        ours = ("accept", "content-type", "user-agent", "anthropic-version")
        self._omitted = {name: self._sdk.omit for name in self._client.default_headers if name.lower() not in ours}

    async def stream(self, model: Model, body: bytes, purpose: str, on: Callable[[Delta], None]) -> Reply:
        provider, draft = model.provider, DIALECTS[model.api].draft()
        try:
            await self._fill(draft, model, body, purpose, on)
            if not draft.complete:
                raise PassingError(f"{provider.base_url} ended its reply early.", "The reply ended early")
            return draft.reply(model)
        except TimeoutError:
            raise _too_slow(provider, started=draft.size > 0) from None
        except StreamError as error:
            raise refusal(provider, 200, json.dumps(error.report), {}) from None
        except GarbledError:
            message = f"{provider.base_url} sent a reply that cannot be read. Check the provider's `api`."
            raise PassingError(message, "The reply was garbled") from None

    async def model_ids(self, provider: Provider) -> list[str]:
        path = "/v1/models?limit=1000" if self._anthropic else "/models"
        try:
            async with asyncio.timeout(_LISTING_SECONDS), self._exchange(provider, path, "list", None) as response:
                return [redacted(provider, entry["id"]) for entry in json.loads(await response.aread())["data"] or []]
        except TimeoutError:
            raise ModelError(f"{provider.base_url} did not answer in {_LISTING_SECONDS} seconds.") from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ModelError(f"{provider.base_url} gave no list of models. Check the address.") from None

    async def close(self) -> None:
        await self._client.close()

    async def _fill(self, draft: Draft, model: Model, body: bytes, purpose: str, on: Callable[[Delta], None]) -> None:
        try:
            async with (
                asyncio.timeout(model.provider.settings.first_token_seconds) as limit,
                self._exchange(model.provider, DIALECTS[model.api].path, purpose, body) as response,
            ):
                await _read(response, model.provider, draft, limit, on)
        except (TimeoutError, PassingError):
            if not draft.closed:  # after the last event, how the connection ends does not matter
                raise

    @asynccontextmanager
    async def _exchange(
        self, provider: Provider, path: str, purpose: str, body: bytes | None
    ) -> AsyncIterator[httpx2.Response]:
        url = (provider.base_url.removesuffix("/v1") if self._anthropic else provider.base_url) + path
        options = {"headers": self._headers(provider, purpose)}
        try:
            if body is None:
                response = await self._client.get(url, cast_to=httpx2.Response, options=options)
            else:
                response = await self._client.post(
                    url, cast_to=httpx2.Response, content=body, options=options, stream=True
                )
            async with aclosing(response):
                yield response
        except self._sdk.APIStatusError as error:
            raise refusal(provider, error.status_code, error.response.text, error.response.headers) from None
        except (self._sdk.APIConnectionError, httpx2.RequestError, httpx2.InvalidURL, ssl.SSLError) as error:
            cause = error.__cause__ or error
            why = redacted(provider, str(cause) or type(cause).__name__).rstrip(".")
            message = f"The connection to {provider.base_url} failed: {why}. Check the address and the server."
            raise PassingError(message, "No connection") from None

    def _headers(self, provider: Provider, purpose: str) -> dict[str, Any]:
        name, value = ("X-Api-Key", provider.key) if self._anthropic else ("Authorization", f"Bearer {provider.key}")
        key = {name: value if provider.key else self._sdk.omit}
        sources = self._omitted, key, provider.settings.headers, {"X-Agent-View-Purpose": purpose}
        # The last value of each header counts, however its name is capitalised.
        return dict({name.lower(): (name, value) for source in sources for name, value in source.items()}.values())


def _http_client() -> httpx2.AsyncClient:
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=64, keepalive_expiry=30)
    try:
        return httpx2.AsyncClient(limits=limits, follow_redirects=False)  # a redirect could take the key elsewhere
    except (ImportError, ValueError, OSError, httpx2.InvalidURL):
        raise ModelError(
            "The proxy or certificate settings cannot be used. Mend HTTPS_PROXY, ALL_PROXY or SSL_CERT_FILE (a SOCKS "
            "proxy needs the `socksio` package), then run `agent-view supervisor stop`."
        ) from None


async def _read(
    response: httpx2.Response, provider: Provider, draft: Draft, limit: asyncio.Timeout, on: Callable[[Delta], None]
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
            size = draft.size
            for line in lines:
                if line.startswith(b"data:"):
                    _feed(draft, line, on)
                elif not draft.size and len(stray) < 10_000:
                    stray += line
            if draft.closed:
                limit.reschedule(min(limit.when() or 0, clock() + _CLOSING_SECONDS))
            elif draft.size > size:
                limit.reschedule(clock() + provider.settings.silence_seconds)
    if unread.startswith(b"data:"):
        _feed(draft, unread, on)
    if not draft.complete and (stray + unread).startswith((b"{", b"[")):
        raise refusal(provider, 200, (stray + unread).decode(errors="replace"), response.headers)


def _feed(draft: Draft, line: bytes, on: Callable[[Delta], None]) -> None:
    if (data := line[5:].decode(errors="replace").strip()) and not draft.closed:
        for delta in draft.feed(data):
            on(delta)


def _too_slow(provider: Provider, *, started: bool) -> PassingError:
    setting, what = ("silence_seconds", "fell silent") if started else ("first_token_seconds", "sent nothing")
    seconds = getattr(provider.settings, setting)
    return PassingError(
        f"{provider.base_url} {what} for {seconds:g} seconds. For a slow model, raise `{setting}` in config.toml.",
        f"The model {what}",
    )
