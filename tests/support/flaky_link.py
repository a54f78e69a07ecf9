"""A TCP proxy on loopback that fails as a phone's connection does."""

import contextlib
import socket
import threading
from urllib.parse import urlsplit

_ACTION = b"PUT /api/actions/"


class FlakyLink:
    """`address` is the page's, by way of the proxy."""

    def __init__(self, page):
        self._server = ("127.0.0.1", urlsplit(page).port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = page.replace(f":{self._server[1]}/", f":{self._listener.getsockname()[1]}/", 1)
        self._down = self._silent = False
        self._sockets, self._dead = [], set()
        self._loses = None
        self._held = b""
        spawn(self._accept)

    def cut(self):
        """Ends every connection, and each new one until `mend`."""
        self._down = True
        for each in self._sockets.copy():
            hang_up(each)

    def mend(self):
        self._down = self._silent = self._loses = False

    def stall(self):
        """Until `mend`, a connection that is used stays open and never carries anything again."""
        self._silent = True

    def lose_the_next(self, half):
        """It is cut during the next action, which loses its "request" or its "response"."""
        self._loses = half

    def deliver_late(self):
        """The request that was lost arrives after all. Returns the start of the response."""
        with socket.create_connection(self._server) as server:
            server.sendall(self._held)
            return server.recv(65536)

    def close(self):
        hang_up(self._listener)
        self.cut()
        for each in (self._listener, *self._sockets):
            each.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                browser, _ = self._listener.accept()
                self._sockets += [browser, server := socket.create_connection(self._server)]
                spawn(self._carry, browser, server)
                spawn(self._carry, server, browser)

    def _carry(self, source, sink):
        with contextlib.suppress(OSError):
            while (data := source.recv(65536)) and not self._down:
                if self._silent:
                    self._dead |= {source, sink}
                if self._loses and data.startswith(_ACTION):
                    self._spoil(data, source)
                elif source not in self._dead:
                    sink.sendall(data)
        hang_up(sink)

    def _spoil(self, request, browser):
        while not request.endswith(b"}"):
            request += browser.recv(65536)
        self._held = request
        if self._loses == "response":
            self.deliver_late()
        self.cut()


def spawn(work, *args):
    threading.Thread(target=work, args=args, daemon=True).start()


def hang_up(end):
    with contextlib.suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
