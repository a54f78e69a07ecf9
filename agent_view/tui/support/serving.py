"""The page's server, which outlives the dialog that starts it. Both of its calls block."""

import threading
from typing import TYPE_CHECKING

from sessions.client import Client

if TYPE_CHECKING:
    from agent_view.web.server import WebServer


class PageServing:
    def __init__(self, client: Client, banner: str | None) -> None:
        self._client, self._banner = client, banner
        self._changing = threading.Lock()
        self.server: WebServer | None = None
        self.detour: str | None = None  # why it is not where config.toml says

    def start(self) -> "WebServer":
        """Does nothing new if it is serving already."""
        from agent_view.web.server import PortTakenError, WebServer

        with self._changing:
            if not self.server:
                try:
                    self.server, self.detour = WebServer(self._client, banner=self._banner), None
                except PortTakenError:
                    # Its holder has a token of its own, which only it can tell.
                    usual = self._client.settings().serve
                    self.server = WebServer(self._client, port=0, banner=self._banner)
                    unreached = f", which {usual.url} does not reach" if usual.url else ""
                    self.detour = f"Port {usual.port} is taken, perhaps by `serve`. This is another{unreached}."
            return self.server

    def stop(self) -> None:
        with self._changing:
            if self.server:
                self.server.close()
                self.server = None
