"""An HTTP client for each route, and what it means when one cannot connect."""

import asyncio
import re
import ssl
from contextlib import suppress
from pathlib import Path

import httpx2
import socksio

from sessions.providers.catalog import Provider
from sessions.providers.failures import TransientError, UnavailableError, proxy_advice, redacted
from sessions.providers.request import ModelError
from sessions.providers.route import Route

CONNECTION_ERRORS = (httpx2.RequestError, httpx2.InvalidURL, ssl.SSLError, socksio.SOCKSError)

_HANG_UPS = (ssl.SSLEOFError, ssl.SSLWantReadError, ssl.SSLZeroReturnError)
_PROXY_SAID_NO = re.compile(r"4(?!08|29)\d\d |Invalid username|Requested .+ from proxy|.*not allowed by ruleset")


class Connections:
    """The clients hold no address and no key: those come with each request."""

    def __init__(self) -> None:
        self._clients: dict[tuple[Route, float], httpx2.AsyncClient] = {}
        self._making = asyncio.Lock()

    async def client(self, route: Route) -> httpx2.AsyncClient:
        key = route, _modified(route.certificate_file)  # so that mending the file is enough
        if key not in self._clients:
            async with self._making:
                self._clients[key] = self._clients.get(key) or await asyncio.to_thread(_client, route)
        return self._clients[key]

    async def close(self) -> None:
        for client in list(self._clients.values()):
            await client.aclose()


def connection_failure(provider: Provider, error: Exception) -> ModelError:
    why, route = redacted(provider, str(error) or type(error).__name__).rstrip("."), provider.route
    heading = f"The connection to {provider.label} failed: {why}."
    if isinstance(error, httpx2.ProxyError) and _PROXY_SAID_NO.match(str(error)):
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


def _client(route: Route) -> httpx2.AsyncClient:
    trusted = _trusted(route)
    try:
        secure = route.proxy.startswith("https:")
        return httpx2.AsyncClient(
            proxy=httpx2.Proxy(route.proxy, ssl_context=trusted if secure else None) if route.proxy else None,
            verify=trusted,
            trust_env=False,  # the supervisor's environment is no task's
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=64, keepalive_expiry=30),
            timeout=httpx2.Timeout(None, connect=20),  # the other limits are ours
            follow_redirects=False,  # a redirect could take the key elsewhere
        )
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
