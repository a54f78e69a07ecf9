"""The host's supervisor, as the peer of a call. It sees a caller on its own machine who has the user's model keys."""

import socket
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from sessions.errors import AgentViewError, DisconnectedError, LinkDownError, UnresponsiveError
from sessions.hosting import errands
from sessions.hosting.link import complaints
from sessions.hosting.link.tunnel import Tunnel
from sessions.rpc.call import AnyCall, Call
from sessions.rpc.messages import Request
from sessions.rpc.peer import Peer
from sessions.rpc.reaching import GREETING, PATIENCE_SECONDS, Greeted
from sessions.rpc.subscription import ask

_T = TypeVar("_T")

_MODEL_SETTINGS = ("AGENT_VIEW_MODEL", "AGENT_VIEW_CONTEXT_WINDOW", "AGENT_VIEW_MAX_RUNNING")
# An address and its key come from one machine, so that neither's key is sent to the other's server.
_PAIRED = (("OPENAI_BASE_URL", "OPENAI_API_KEY"), ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"))
_STARTS = 3


class HostsSupervisor(Peer):
    """`before_sending` is called at the last moment at which a call can be held back."""

    def __init__(
        self,
        tunnel: Tunnel,
        folder: str,
        users_env: Mapping[str, str],
        before_sending: Callable[[AnyCall], None] = lambda _: None,
    ) -> None:
        self._tunnel, self.folder, self._users_env, self._before_sending = tunnel, folder, users_env, before_sending
        self.env = dict(tunnel.hello.env)
        for names in _PAIRED:
            if any(map(users_env.get, names)):
                self.env = {name: value for name, value in self.env.items() if name not in names}
                self.lend(names)
        self.lend((*_MODEL_SETTINGS, *tunnel.key_variables))

    def lend(self, names: Iterable[str]) -> None:
        """Send these variables of the user's too."""
        self.env |= {name: self._users_env[name] for name in names if self._users_env.get(name)}

    def ask(self, call: Call[_T]) -> _T:
        return ask(self, call)

    def connect(self, deadline: float) -> Greeted | None:
        self._tunnel.require_open()
        link = socket.socket(socket.AF_UNIX)
        link.settimeout(PATIENCE_SECONDS)
        try:
            link.connect(str(self._tunnel.socket))
            if link.recv(len(GREETING)):
                return Greeted(link, by_first_release=False)
        except TimeoutError:
            link.close()
            self._tunnel.confirm_open()
            raise UnresponsiveError(
                f"The supervisor on {self._tunnel.destination} does not answer. Log in there: "
                "`agent-view supervisor status` says what to do."
            ) from None
        except OSError:
            pass
        link.close()
        self._tunnel.confirm_open()
        return None

    def connect_or_start(self, deadline: float) -> Greeted:
        for _ in range(_STARTS):
            if greeted := self.connect(deadline):
                return greeted
            self._tunnel.ask(errands.StartSupervisor(self.env))
        raise complaints.forwarding_refused(self._tunnel.destination)

    def request(self, call: AnyCall, params: dict[str, object]) -> Request:
        self._before_sending(call)
        hello, env = self._tunnel.hello, self.env | {"PWD": self.folder}
        install = {"version": hello.version, "python": hello.python, "code": hello.code}
        return Request(method=call.method(), params=params, folder=self.folder, env=env, **install)

    def lost(self) -> DisconnectedError:
        try:
            self._tunnel.confirm_open()
        except LinkDownError as error:
            return error
        except AgentViewError:
            pass
        return super().lost()
