"""The link's socket, on which it answers as a supervisor would, and how long it lives."""

import contextlib
import logging
import socket
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

import msgspec

from sessions.errors import AgentViewError
from sessions.home import Home
from sessions.hosting.link.keeper import Keeper
from sessions.rpc import host_calls
from sessions.rpc.call import AnyCall, Call, Caller, StreamCall
from sessions.rpc.limits import require_within_limits
from sessions.rpc.messages import MAX_REQUEST_BYTES, Request, Response
from sessions.rpc.reaching import GREETING, require_own_folder
from sessions.supervisor.core.handlers import read_call
from sessions.supervisor.serving.succession import Succession

_LOOK_SECONDS = 2
_IDLE_SECONDS = 600
_OWN_CALLS = {kind.method(): kind for kind in Call.__subclasses__() if kind.__module__ == host_calls.__name__}


class LinkServer:
    def __init__(self, path: Path, users_home: Home) -> None:
        self._path, self._keeper, self._succession = path, Keeper(users_home), Succession()
        self._calls: list[AnyCall] = []  # under way
        self._last_seen, self._ended = time.monotonic(), threading.Event()
        self._ending = threading.Lock()
        path.parent.mkdir(mode=0o700, exist_ok=True)
        require_own_folder(path)
        path.unlink(missing_ok=True)
        self._listener = socket.create_server(str(path), family=socket.AF_UNIX, backlog=1024)

    def serve(self) -> None:
        for work in (self._accept, self._keep_up):
            threading.Thread(target=work, daemon=True).start()
        while not self._ended.wait(_LOOK_SECONDS) and self._path.exists():
            if not self._calls and time.monotonic() - self._last_seen > _IDLE_SECONDS:
                if not self._keeper.is_needed():
                    break
                self._last_seen = time.monotonic()
        with self._ending:
            self._path.unlink(missing_ok=True)
        self._keeper.close()

    def _keep_up(self) -> None:
        while not self._ended.wait(_LOOK_SECONDS):
            try:
                self._keeper.keep_up()
            except Exception:
                logging.exception("While keeping up with the host")

    def _accept(self) -> None:
        while True:
            threading.Thread(target=self._serve, args=[self._listener.accept()[0]], daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with client, contextlib.suppress(OSError):
            client.sendall(GREETING)
            with client.makefile("rb") as lines:
                line = lines.readline(MAX_REQUEST_BYTES)
            try:
                if line:  # or it only wanted the greeting
                    self._answer(msgspec.json.decode(line, type=Request), client)
            except AgentViewError as error:
                self._say_last(client, Response(error=str(error), error_type=type(error).__name__))
            except ConnectionError:
                pass
            except Exception as fault:
                logging.exception("While answering a call")
                self._say_last(client, Response(error=f"The link to the host failed: {fault!r}. See {Path.cwd()}."))
            client.shutdown(socket.SHUT_RDWR)

    def _answer(self, request: Request, client: socket.socket) -> None:
        try:
            kind = _OWN_CALLS.get(request.method)
            call = msgspec.convert(request.params, kind) if kind else read_call(request)
            if kind:
                require_within_limits(call)
        except AgentViewError:
            self._make_way_if_due(request, client, asks_for_more=True)
            raise
        self._make_way_if_due(request, client, asks_for_more=False)
        self._calls.append(call)
        try:
            for result in self._results(call, Caller(Path(request.folder), request.env), client):
                say = self._say_last if isinstance(call, host_calls.RemoveHost) else _say
                say(client, Response(msgspec.Raw(result)))
        finally:
            self._calls.remove(call)
            self._last_seen = time.monotonic()

    def _make_way_if_due(self, request: Request, client: socket.socket, *, asks_for_more: bool) -> None:
        """For newer code, as a supervisor does."""
        streams_only = all(isinstance(each, StreamCall) for each in self._calls)
        if streams_only and self._succession.successor_for(request, asks_for_more=asks_for_more):
            self._end(client, Response(resend=True))

    def _results(self, call: AnyCall, caller: Caller, client: socket.socket) -> Iterator[bytes]:
        keeper = self._keeper
        match call:
            case host_calls.AddHost():
                yield msgspec.json.encode(keeper.add(call, caller))
            case host_calls.GetHostStatus():
                yield msgspec.json.encode(keeper.status(call, caller))
            case host_calls.PushToHost(branch):
                yield msgspec.json.encode(keeper.push(branch, caller))
            case host_calls.RemoveHost():
                yield msgspec.json.encode(keeper.remove(caller))
            case host_calls.GetHostsPid():
                yield msgspec.json.encode(keeper.supervisor_pid(call, caller))
            case _:
                yield from keeper.relay(caller).answers(call, caller, client)

    def _say_last(self, client: socket.socket, response: Response) -> None:
        """With no host, the link has no more to do, once whoever is adding or removing one has their answer."""
        awaited = (host_calls.AddHost, host_calls.RemoveHost) if response.error else host_calls.AddHost
        if self._keeper.has_host or any(isinstance(call, awaited) for call in self._calls):
            _say(client, response)
        else:
            self._end(client, response)

    def _end(self, client: socket.socket, response: Response) -> NoReturn:
        """The socket goes first, so that the client's next call starts another link."""
        with self._ending, contextlib.suppress(OSError):
            self._ended.set()
            self._path.unlink(missing_ok=True)
            _say(client, response)
        while True:
            time.sleep(_IDLE_SECONDS)  # a client that is to send again waits for its connection to close


def _say(client: socket.socket, response: Response) -> None:
    client.sendall(msgspec.json.encode(response) + b"\n")
