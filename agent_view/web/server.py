"""Listens, serves and stops."""

import asyncio
import json
import logging
import socket

import uvicorn

from agent_view.web.access import Access
from agent_view.web.routes import application
from sessions.client import AgentViewError, Client

_GRACE_SECONDS = 0.7  # AG-UI's streams notice a signal within half a second, and end themselves


def serve(client: Client, host: str, port: int) -> None:
    """Print the address and a new token, then serve until interrupted."""
    access = Access(host, None)
    app = application(client, access, None)
    with _listen(host, port) as listener:
        name = f"[{host}]" if listener.family == socket.AF_INET6 else host
        url = f"http://{name}:{listener.getsockname()[1]}/"
        print(json.dumps({"url": url, "token": access.token, "page": f"{url}#token={access.token}"}), flush=True)
        config = uvicorn.Config(app, log_level="warning", ws="none", lifespan="off", timeout_graceful_shutdown=1)
        _PromptServer(config).run([listener])


class _PromptServer(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Hangs up on the page's streams, which never end, and does not report what that cuts short."""
        logging.getLogger("uvicorn.error").setLevel(logging.CRITICAL)
        asyncio.get_running_loop().call_later(_GRACE_SECONDS, self._hang_up)
        await super().shutdown(sockets)

    def _hang_up(self) -> None:
        for connection in list(self.server_state.connections):
            connection.transport.abort()


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise AgentViewError(f"Cannot listen on {host}, port {port}: {error}. Choose another with --port.") from error
