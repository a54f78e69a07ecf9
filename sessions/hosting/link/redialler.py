"""The tunnel to a host, opened again whenever it has dropped."""

import threading
import time

from sessions.errors import AgentViewError, DisconnectedError
from sessions.hosting.link import complaints
from sessions.hosting.link.tunnel import Tunnel, open_tunnel

_PAUSE_SECONDS = 1
_LONGEST_WAIT, _LONGEST_WAIT_AFTER_REFUSAL = 5, 300


class Redialler:
    def __init__(self, destination: str, env: dict[str, str]) -> None:
        self.destination = destination
        self.env = env  # the latest caller's, which knows where the ssh-agent is now
        self.failure: AgentViewError | None = None
        self._tunnel: Tunnel | None = None
        self._opening = threading.Lock()
        self._tried_at = self._wait = 0.0
        self._closed = False

    @property
    def present(self) -> Tunnel | None:
        return self._tunnel if self._tunnel and not self._tunnel.closed.is_set() else None

    def tunnel(self, *, repeated: bool = False) -> Tunnel:
        """A user's command always gets a try of its own. What is `repeated` until it works is slowed down."""
        asked_at = time.monotonic()
        with self._opening:
            if self._closed:
                raise DisconnectedError(f"The link to {self.destination} was closed. See `agent-view host status`.")
            if tunnel := self.present:
                return tunnel
            if not (self.failure and asked_at < self._tried_at + (self._wait if repeated else 0)):
                try:
                    self._tunnel, self.failure, self._wait = open_tunnel(self.destination, self.env), None, 0
                    return self._tunnel
                except AgentViewError as error:
                    self._failed(error)
            failure = self.failure
        assert failure
        time.sleep(_PAUSE_SECONDS if repeated else 0)
        raise type(failure)(str(failure))

    def close(self) -> None:
        self._closed = True
        if tunnel := self.present:
            tunnel.close()

    def _failed(self, error: AgentViewError) -> None:
        self.failure, self._tried_at = error, time.monotonic()
        if complaints.is_refusal(error):
            self._wait = min(self._wait * 4 + _LONGEST_WAIT, _LONGEST_WAIT_AFTER_REFUSAL)
        else:
            self._wait = min(self._wait + _PAUSE_SECONDS, _LONGEST_WAIT)
