"""The supervisor's end of the socket."""

import asyncio
import contextlib
import time
from collections.abc import AsyncGenerator, Callable
from pathlib import Path
from typing import Never

import msgspec

from sessions.errors import AgentViewError
from sessions.home import Home
from sessions.rpc import first_release
from sessions.rpc.call import AnyCall, Caller, StreamCall
from sessions.rpc.messages import HANDOVER_SECONDS, MAX_REQUEST_BYTES, SLOW_HANDOVER, Request, Response
from sessions.rpc.reaching import GREETING, require_own_folder
from sessions.store import Store
from sessions.supervisor.commands.unread import UnreadMarks
from sessions.supervisor.core.faults import describe
from sessions.supervisor.core.handlers import Handlers, UnknownCallError, read_call
from sessions.supervisor.serving.lifetime import Lifetime
from sessions.supervisor.worktrees.moved_repositories import MovedRepositories

_IDLE_SECONDS = 600
_GRACE_SECONDS = 10  # for commands under way; one that takes longer is recovered like any after a crash
_encode = msgspec.json.Encoder().encode


class Server:
    def __init__(
        self,
        home: Home,
        store: Store,
        handlers: Handlers,
        lifetime: Lifetime,
        moved: MovedRepositories,
        marks: UnreadMarks,
    ) -> None:
        self._path, self._store, self._handlers, self._lifetime = home.socket, store, handlers, lifetime
        self._moved, self._marks = moved, marks
        self._connections: set[asyncio.Task[None]] = set()
        self._last_seen = time.monotonic()
        self._commands_under_way = self._requests_unread = 0

    async def listen(self) -> None:
        self._path.parent.mkdir(mode=0o700, exist_ok=True)
        require_own_folder(self._path)
        self._path.parent.chmod(0o700)
        self._listener = await asyncio.start_unix_server(
            self._accept, self._path, limit=MAX_REQUEST_BYTES, backlog=1024
        )
        self._inode = self._path.stat().st_ino

    async def serve(self) -> None:
        """Return when it is time to go, with the socket closed."""
        lifetime, worked_at = self._lifetime, time.monotonic()
        while not lifetime.asked_to_end and self._reachable:
            if self._busy:
                worked_at = time.monotonic()
            elif lifetime.successor or min(time.monotonic() - worked_at, self._idle_seconds) > _IDLE_SECONDS:
                break
            await lifetime.pause()
        self._stop_listening()
        deadline = time.monotonic() + _GRACE_SECONDS
        while (lifetime.must_finish(self._commands_under_way) or self._requests_unread) and time.monotonic() < deadline:
            await asyncio.sleep(0.05)

    def _stop_listening(self) -> None:
        if self._reachable:
            self._path.unlink()
        self._listener.close()

    @property
    def _busy(self) -> bool:
        return self._lifetime.is_working or self._lifetime.must_finish(self._commands_under_way)

    @property
    def _reachable(self) -> bool:
        """False once someone has deleted the socket, or the whole home."""
        try:
            return self._path.stat().st_ino == self._inode
        except OSError:
            return False

    @property
    def _idle_seconds(self) -> float:
        return 0 if self._connections else time.monotonic() - self._last_seen

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = asyncio.create_task(self._serve(reader, writer))
        self._connections.add(connection)
        connection.add_done_callback(self._connections.discard)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            request = await self._greet(reader, writer)
            if call := self._accepted_call(request):
                await self._answer(call, request, reader, writer)
            else:
                writer.write(_encode(Response(resend=True)) + b"\n")
                await asyncio.sleep(HANDOVER_SECONDS)  # the client learns that we have gone when the connection closes
                raise AgentViewError(SLOW_HANDOVER)
        except Exception as fault:
            kind = type(fault) if isinstance(fault, AgentViewError) else AgentViewError
            writer.write(_encode(Response(error=describe(fault), error_type=kind.__name__)) + b"\n")
        finally:
            self._last_seen = time.monotonic()
        with contextlib.suppress(ConnectionError):
            writer.close()
            await writer.wait_closed()

    async def _greet(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> Request:
        self._requests_unread += 1
        try:
            writer.write(GREETING)
            if (request := await _read_request(reader)).env:
                await self._moved.notice(_caller(request))
            return request
        finally:
            self._requests_unread -= 1

    def _accepted_call(self, request: Request) -> AnyCall | None:
        """None if it is for the successor: this supervisor cannot honour it, or is free to go at once."""
        try:
            call = read_call(request)
        except AgentViewError as error:
            if self._lifetime.makes_way(request, asks_for_more=isinstance(error, UnknownCallError)):
                return None
            raise
        if not (self._lifetime.makes_way(request) and request.code):
            return call
        if not self._busy:
            self._stop_listening()
            return None
        return call if self._handlers.is_loaded(call) or self._lifetime.can_load_code else None

    async def _answer(
        self, call: AnyCall, request: Request, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        answer = self._handlers.answer(call, _caller(request))
        line = _line_for_first_release if call.open_ended and not request.code else _line
        if isinstance(call, StreamCall):
            await _stream(answer, line, reader, writer)
        else:
            with self._marks.answering(call):
                writer.write(line(await self._complete(answer)))

    async def _complete(self, command: "asyncio.Future[object]") -> object:
        """A command runs to its end whether or not its client stays, and is durable before it is acknowledged."""
        self._commands_under_way += 1
        try:
            writes = self._store.writes
            result = await command
            if self._store.writes != writes:
                await asyncio.to_thread(self._store.sync)
            return result
        finally:
            self._commands_under_way -= 1


async def _read_request(reader: asyncio.StreamReader) -> Request:
    try:
        return msgspec.json.decode(await reader.readline(), type=Request)
    except (ValueError, RecursionError, ConnectionError, msgspec.DecodeError) as error:
        raise AgentViewError(f"The request could not be read: {error}") from error


def _caller(request: Request) -> Caller:
    return Caller(Path(request.folder), request.env, of_first_release=not request.code)


async def _stream(
    updates: AsyncGenerator[object, Never],
    line: Callable[[object], bytes],
    reader: asyncio.StreamReader,
    writer: asyncio.StreamWriter,
) -> None:
    async def send() -> None:
        async with contextlib.aclosing(updates):
            async for update in updates:
                writer.write(line(update))
                await writer.drain()

    racers = [asyncio.create_task(send()), asyncio.create_task(reader.read(1))]  # the read ends when the client goes
    await asyncio.wait(racers, return_when=asyncio.FIRST_COMPLETED)
    for racer in racers:
        racer.cancel()
    outcome, _ = await asyncio.gather(*racers, return_exceptions=True)
    if isinstance(outcome, Exception) and not isinstance(outcome, ConnectionError):
        raise outcome


def _line(result: object) -> bytes:
    return b'{"result":%s}\n' % _encode(result)


def _line_for_first_release(result: object) -> bytes:
    if isinstance(result, list):
        return _line(list(filter(first_release.understands, result)))
    return _line(result) if first_release.understands(result) else b""
