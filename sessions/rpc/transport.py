"""The client's end of the socket: one call a connection."""

import contextlib
import math
import socket
import time
from collections.abc import Iterator

import msgspec

from sessions import errors
from sessions.errors import AgentViewError, DisconnectedError
from sessions.rpc import calls, first_release, reaching
from sessions.rpc.call import AnyCall
from sessions.rpc.messages import HANDOVER_SECONDS, MAX_REQUEST_BYTES, SLOW_HANDOVER, Request, Response
from sessions.rpc.peer import Peer

_MAX_RESENDS = 3
_CHUNK_BYTES = 1 << 18
_ERRORS = {name: kind for name, kind in vars(errors).items() if name.endswith("Error")}
_responses = msgspec.json.Decoder(Response)


class Connection:
    """Past `deadline`, on the monotonic clock, a supervisor that is silent is given little more time."""

    def __init__(self, peer: Peer, call: AnyCall, deadline: float = math.inf) -> None:
        self._peer, self.call, self._deadline = peer, call, deadline
        self._closed = False
        self._link = self._send()

    def results(self) -> Iterator[msgspec.Raw]:
        """Each result, until `close` is called. Raises what the supervisor reports, or that it went away."""
        for _ in range(_MAX_RESENDS):
            resend = False
            for response in _read(self._link, self._peer, self._deadline):
                if not (resend := response.resend):
                    yield response.result
            if self._closed:
                return
            if not resend:
                raise self._peer.lost()
            self._link = self._send()
            if self._closed:  # while the new link was being made
                self.close()
        self.close()
        raise AgentViewError("Each new supervisor makes way for another. Install Agent View again.")

    def close(self) -> None:
        """Safe from any thread; a reader that is waiting sees the end."""
        self._closed = True
        with contextlib.suppress(OSError):
            self._link.shutdown(socket.SHUT_RDWR)

    def _send(self) -> socket.socket:
        give_up_at = time.monotonic() + HANDOVER_SECONDS
        while True:
            link, by_first_release = self._peer.connect_or_start(self._deadline)
            if by_first_release:
                self._peer.home.handover.touch()  # it is about to make way, and keeps no lock for its successor
            params = first_release.params_of(self.call) if by_first_release else self.call.params()
            if params is not None:
                return _write(link, self._peer, self._peer.request(self.call, params))
            # It would drop what it does not know. Any request of a later version has it make way.
            with _write(link, self._peer, self._peer.request(calls.GetPid(), {})), contextlib.suppress(OSError):
                link.recv(_CHUNK_BYTES)
            if time.monotonic() > give_up_at:
                raise AgentViewError(SLOW_HANDOVER)
            time.sleep(0.2)


def ask_if_running(peer: Peer, call: calls.GetPid | calls.ShutDown) -> int | None:
    """The supervisor's pid. With no environment in the request, it neither starts one nor replaces one."""
    if not (greeted := peer.connect(math.inf)):
        return None
    pids = []
    with contextlib.suppress(DisconnectedError):
        # Read on until the link closes: a supervisor that is stopping holds it open to the last.
        link = _write(greeted.link, peer, Request(method=call.method(), folder="/"))
        pids = [msgspec.json.decode(response.result, type=int) for response in _read(link, peer, math.inf)]
    return pids[0] if pids else None


def _write(link: socket.socket, peer: Peer, request: Request) -> socket.socket:
    try:
        link.sendall(_encode(request))
    except OSError as error:
        link.close()
        raise peer.lost() from error
    return link


def _read(link: socket.socket, peer: Peer, deadline: float) -> Iterator[Response]:
    unread = bytearray()
    with link, contextlib.suppress(ConnectionError):
        while chunk := _receive(link, peer, deadline):
            unread += chunk
            if b"\n" not in chunk:
                continue
            *lines, unread = unread.split(b"\n")
            yield from map(_response, lines)


def _response(line: bytearray) -> Response:
    try:
        response = _responses.decode(line)
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        advice = "Run `agent-view supervisor stop`, then try again."
        raise AgentViewError(f"The supervisor's answer could not be read: {error}. {advice}") from None
    if response.error is not None:
        raise _ERRORS.get(response.error_type, AgentViewError)(response.error)
    return response


def _receive(link: socket.socket, peer: Peer, deadline: float) -> bytes:
    """A call may take any time, so long as the supervisor still greets."""
    while True:
        link.settimeout(reaching.patience(deadline))
        with contextlib.suppress(TimeoutError):
            return link.recv(_CHUNK_BYTES)
        if greeted := peer.connect(deadline):
            greeted.link.close()


def _encode(request: Request) -> bytes:
    try:
        line = msgspec.json.encode(request) + b"\n"
    except UnicodeEncodeError as error:
        raise AgentViewError("The text or the folder's name is not valid UTF-8. Convert it and try again.") from error
    if len(line) > MAX_REQUEST_BYTES:
        raise AgentViewError("The request is far over the limit of 1 MB of text. Put the text in a file and name it.")
    return line
