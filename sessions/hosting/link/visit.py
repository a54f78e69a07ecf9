"""One call on its way through the link."""

import contextlib
import select
import socket
import threading
from collections.abc import Iterator
from functools import cached_property

import msgspec

from sessions.errors import AgentViewError
from sessions.home import Home
from sessions.hosting.link.mirror import Mirror
from sessions.hosting.link.supervisor import HostsSupervisor
from sessions.hosting.link.tunnel import Tunnel
from sessions.rpc.call import AnyCall, Caller, StreamCall
from sessions.rpc.transport import Connection
from sessions.workspace.git.gateway import Git
from sessions.workspace.git.repository import Checkout, locate


class Visit:
    def __init__(self, tunnel: Tunnel, mirror: Mirror, home: Home, caller: Caller, client: socket.socket) -> None:
        self.tunnel, self.mirror, self.home, self.caller, self._client = tunnel, mirror, home, caller, client
        self.supervisor = HostsSupervisor(tunnel, mirror.path, caller.env, self._before_sending)
        self.sent = False  # the host may have acted on it
        self._call: AnyCall | None = None

    @cached_property
    def git(self) -> Git:
        return Git(self.caller.folder, self.caller.env).without_hooks()

    @cached_property
    def checkout(self) -> Checkout:
        return locate(self.git)

    def catch_up(self, *named: str | None) -> None:
        """Give the host the user's commits and checkout, as far as that can be done."""
        self.mirror.level(self.tunnel, filter(None, (self.checkout.branch, *named)))
        if self.checkout.commit:
            with contextlib.suppress(AgentViewError):  # the host's own state is an answer too
                self.mirror.resemble(self.tunnel, self.checkout)
            self.tunnel.require_open()

    def require_caught_up(self, branch: str | None) -> None:
        """For a call that acts on the branch, with the commands in the user's checkout."""
        self.mirror.level(self.tunnel, filter(None, (self.checkout.branch, branch)))
        self.mirror.require_sent(branch)
        self.mirror.require_sent(self.checkout.branch)
        self.mirror.resemble(self.tunnel, self.checkout)

    def forward(self, call: AnyCall) -> Iterator[msgspec.Raw]:
        """The one result of a call; or those of a stream, until the client goes."""
        self._call = call
        connection = Connection(self.supervisor, call)
        try:
            if isinstance(call, StreamCall):
                threading.Thread(target=self._close_with_client, args=[connection], daemon=True).start()
                yield from connection.results()
            else:
                yield next(connection.results())
        finally:
            connection.close()

    def _before_sending(self, call: AnyCall) -> None:
        if select.select([self._client], [], [], 0)[0] and not self.sent:  # it sends nothing more, so that is its end
            raise AgentViewError("The command was called off before it was sent.")
        self.sent = self.sent or call is self._call

    def _close_with_client(self, connection: Connection) -> None:
        with contextlib.suppress(OSError):
            self._client.recv(1)
        connection.close()
