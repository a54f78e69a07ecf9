"""Pools of HTTP connections for each route, and what it means when one cannot connect."""

import asyncio
import re
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path

import httpcore2
import httpx2
import socksio

from sessions.providers.catalog import Provider
from sessions.providers.failures import TransientError, UnavailableError, proxy_advice, redacted
from sessions.providers.pools import POOL_SIZE, Pools
from sessions.providers.request import ModelError
from sessions.providers.route import Route
from sessions.providers.sockets import Sockets

CONNECTION_ERRORS = (
    *(httpcore2.NetworkError, httpcore2.ProtocolError, httpcore2.ProxyError, httpcore2.TimeoutException),
    *(httpcore2.UnsupportedProtocol, httpx2.InvalidURL, httpx2.DecodingError, ssl.SSLError, socksio.SOCKSError),
)

_CONNECT_SECONDS = 20  # the other limits are the transport's
_HANG_UPS = (ssl.SSLEOFError, ssl.SSLWantReadError, ssl.SSLZeroReturnError)
_PROXY_SAID_NO = re.compile(r"4(?!08|29)\d\d |Invalid username|Requested .+ from proxy|.*not allowed by ruleset")


class Connections:
    """The pools hold no address and no key: those come with each request. They follow no redirect, which could take
    the key elsewhere, and read nothing from the supervisor's environment, which is no task's."""

    def __init__(self) -> None:
        self._pools: dict[tuple[Route, bool, float], Pools] = {}
        self._making = asyncio.Lock()

    @asynccontextmanager
    async def request(
        self, route: Route, method: str, url: str, headers: httpx2.Headers, body: bytes | None
    ) -> AsyncIterator[httpcore2.Response]:
        address, host = _address(url)
        pools = await self._pools_for(route, secure=address.scheme == b"https")
        sent = headers.raw if "host" in headers else [(b"Host", host), *headers.raw]
        limits = {"timeout": {"connect": _CONNECT_SECONDS}}
        async with (
            pools.one_with_room() as pool,
            pool.stream(method, address, headers=sent, content=body, extensions=limits) as response,
        ):
            yield response

    async def close(self) -> None:
        for pools in list(self._pools.values()):
            await pools.close()

    async def _pools_for(self, route: Route, *, secure: bool) -> Pools:
        key = route, secure, _modified(route.certificate_file)  # so that mending the file is enough
        if key not in self._pools:
            async with self._making:
                self._pools[key] = self._pools.get(key) or await asyncio.to_thread(_new_pools, route, secure)
        return self._pools[key]


def connection_failure(provider: Provider, error: Exception) -> ModelError:
    why, route = redacted(provider, str(error) or type(error).__name__).rstrip("."), provider.route
    heading = f"The connection to {provider.label} failed: {why}."
    if isinstance(error, httpcore2.ProxyError) and _PROXY_SAID_NO.match(str(error)):
        return ModelError(f"{heading} {proxy_advice(route)}")
    lasting = _lasting_cause(error)
    if isinstance(lasting, ssl.SSLCertVerificationError):
        advice = "If your network has its own certificates, continue from a shell whose SSL_CERT_FILE names them."
    else:
        advice = proxy_advice(route) if route.proxy else "Check the address and the server."
    brief = "No connection through the proxy" if route.proxy else "No connection"
    return (TransientError if lasting else UnavailableError)(f"{heading} {advice}", brief)


def _lasting_cause(error: BaseException | None) -> BaseException | None:
    """No waiting mends a bad address or certificate."""
    if error is None or (isinstance(error, httpx2.InvalidURL | ssl.SSLError) and not isinstance(error, _HANG_UPS)):
        return error
    return _lasting_cause(error.__cause__ or error.__context__)


def _modified(path: str) -> float:
    with suppress(OSError, ValueError):
        return Path(path).stat().st_mtime if path else 0
    return 0


@lru_cache(maxsize=64)
def _address(url: str) -> tuple[httpcore2.URL, bytes]:
    """As it goes over the wire, and the value for `Host`."""
    parts = httpx2.URL(url)
    address = httpcore2.URL(scheme=parts.raw_scheme, host=parts.raw_host, port=parts.port, target=parts.raw_path)
    return address, parts.netloc


def _new_pools(route: Route, secure: bool) -> Pools:
    trusted = _trusted(route) if secure or route.proxy.startswith("https:") else None  # it takes megabytes
    new_pool = partial(
        httpcore2.AsyncConnectionPool,
        ssl_context=trusted,
        proxy=_proxy(route, trusted) if route.proxy else None,
        max_connections=None,
        max_keepalive_connections=POOL_SIZE,
        keepalive_expiry=30,
        network_backend=Sockets(),
    )
    return Pools(new_pool)


def _proxy(route: Route, trusted: ssl.SSLContext | None) -> httpcore2.Proxy:
    try:
        named = httpx2.Proxy(route.proxy)
        address, _ = _address(str(named.url))
        return httpcore2.Proxy(address, named.raw_auth, ssl_context=trusted if address.scheme == b"https" else None)
    except (ValueError, httpx2.InvalidURL):
        raise ModelError(
            f"The proxy in {route.proxy_source} cannot be used. Give it as http://, https:// or socks5://HOST:PORT, "
            "then continue from that shell."
        ) from None


def _trusted(route: Route) -> ssl.SSLContext:
    file, folder = route.certificate_file, route.certificate_folder
    if not (file or folder):
        return httpx2.create_ssl_context(trust_env=False)
    try:
        return ssl.create_default_context(cafile=file or None, capath=folder or None)
    except (OSError, ValueError):
        raise ModelError(
            f"No certificates can be read from {file or folder}. Mend or unset "
            f"{'SSL_CERT_FILE' if file else 'SSL_CERT_DIR'}, then continue from that shell."
        ) from None
