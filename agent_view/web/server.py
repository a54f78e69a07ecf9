"""Serves the page and AG-UI from a thread of its own."""

import asyncio
import contextlib
import errno
import logging
import socket
import threading
from typing import Self

import anyio
import uvicorn
from starlette.types import ASGIApp, Receive, Scope, Send

from agent_view.web import reach
from agent_view.web.access import WebAccess
from agent_view.web.routes import application
from sessions.client import AgentViewError, Client
from sessions.public_url import origin, public_url

_SECONDS_TO_STOP = 2


class PortTakenError(AgentViewError):
    """Another program listens there."""


class WebServer:
    """Serves from the moment that it is made until `close`. What is not given comes from `[serve]` in config.toml."""

    url: str  # where it listens, for AG-UI
    token: str
    page: str  # the address for a browser, with the token in its fragment
    warning: str | None  # if the token would cross a network unencrypted

    def __init__(
        self,
        client: Client,
        *,
        host: str | None = None,
        port: int | None = None,
        url: str | None = None,
        banner: str | None = None,
    ) -> None:
        usual = client.settings().serve
        host = usual.host if host is None else host
        port = usual.port if port is None else port
        if url is not None:
            url = _checked_url(url)
        elif usual.port in (0, port):  # or else its proxy leads to another port
            url = usual.url
        access = WebAccess(host, url)
        self._server = _PromptServer(application(client, access, banner))
        listener = _listen(host, port)
        bound, port = listener.getsockname()[:2]
        self.url, self.token = f"{origin('http', host, port)}/", access.token
        link = url or f"{origin('http', reach.name_for(host, bound), port)}/"
        self.page, self.warning = f"{link}#token={self.token}", reach.warning(bound, link)
        # Its workers are daemons too, so a call that waits for a long merge does not keep the process from ending.
        self._thread = threading.Thread(target=self._server.run, args=([listener],), name="web", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Ends every connection, and with it the token's worth. Tasks and merges go on."""
        self._server.should_exit = True
        self._thread.join(_SECONDS_TO_STOP)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _PromptServer(uvicorn.Server):
    """Uvicorn waits for open responses before it stops, and ours are endless."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._requests: set[anyio.CancelScope] = set()
        config = uvicorn.Config(
            self._answer,
            interface="asgi3",
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="warning",
            timeout_graceful_shutdown=1,
        )
        super().__init__(config)

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._requests.add(request := anyio.CancelScope())
        try:
            with request:
                await self._app(scope, receive, send)
        finally:
            self._requests.remove(request)
        if request.cancelled_caught:
            # Uvicorn's own 500 would pass for a refusal, while what was asked for may well go on.
            for message in ({"type": "http.response.start", "status": 503}, {"type": "http.response.body"}):
                with contextlib.suppress(RuntimeError):  # that much had been sent
                    await send(message)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        logging.getLogger("uvicorn.error").setLevel(logging.CRITICAL)  # it would report each request that is cut short
        for request in self._requests:
            request.cancel()
        asyncio.get_running_loop().call_later(0.5, self._hang_up)
        await super().shutdown(sockets)

    def _hang_up(self) -> None:
        """On those who have stopped reading, such as a phone that is asleep."""
        for connection in list(self.server_state.connections):
            connection.transport.abort()


def _checked_url(url: str) -> str:
    try:
        return public_url(url)
    except ValueError as error:
        raise AgentViewError(f"--url {error}.") from None


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError, TypeError) as error:  # the last, for a name that cannot be encoded
        kind = PortTakenError if getattr(error, "errno", None) == errno.EADDRINUSE else AgentViewError
        remedy = "Choose another with --host and --port, or under [serve] in config.toml."
        raise kind(f"Cannot listen on {host}, port {port}: {error}. {remedy}") from error
