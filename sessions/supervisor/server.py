"""The supervisor's end of the socket."""

import asyncio
import contextlib
import inspect
import os
import time
from collections.abc import AsyncGenerator, Callable
from typing import Never

import msgspec

from sessions.errors import AgentViewError
from sessions.home import Home
from sessions.store import Store
from sessions.supervisor.commands import Commands
from sessions.supervisor.faults import describe
from sessions.wire import GREETING, MAX_REQUEST_BYTES, Answer, Request

_encode = msgspec.json.Encoder().encode


class Server:
    def __init__(self, home: Home, store: Store, commands: Commands, on_request: Callable[[Request], None]) -> None:
        self._path, self._store, self._commands, self._on_request = home.socket, store, commands, on_request
        self._connections: set[asyncio.Task[None]] = set()
        self._last_seen = time.monotonic()
        self.commands_under_way = 0

    async def listen(self) -> None:
        self._path.parent.mkdir(mode=0o700, exist_ok=True)
        if self._path.parent.stat().st_uid != os.getuid():
            raise AgentViewError(f"{self._path.parent} belongs to another user. Choose another AGENT_VIEW_HOME.")
        self._path.parent.chmod(0o700)
        self._listener = await asyncio.start_unix_server(
            self._accept, self._path, limit=MAX_REQUEST_BYTES, backlog=1024
        )
        self._inode = self._path.stat().st_ino

    def stop_listening(self) -> None:
        if self.reachable:
            self._path.unlink()
        self._listener.close()

    @property
    def reachable(self) -> bool:
        """False once someone has deleted the socket, or the whole home."""
        try:
            return self._path.stat().st_ino == self._inode
        except OSError:
            return False

    @property
    def idle_seconds(self) -> float:
        return 0 if self._connections else time.monotonic() - self._last_seen

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = asyncio.create_task(self._serve(reader, writer))
        self._connections.add(connection)
        connection.add_done_callback(self._connections.discard)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            writer.write(GREETING)
            request = await _read_request(reader)
            self._on_request(request)
            answer = self._commands.call(request)
            if inspect.isasyncgen(answer):
                await _stream(answer, reader, writer)
            else:
                writer.write(_line(await self._complete(answer)))
        except Exception as fault:
            kind = type(fault) if isinstance(fault, AgentViewError) else AgentViewError
            writer.write(_encode(Answer(error=describe(fault), error_type=kind.__name__)) + b"\n")
        finally:
            self._last_seen = time.monotonic()
        with contextlib.suppress(ConnectionError):
            writer.close()
            await writer.wait_closed()

    async def _complete(self, command: "asyncio.Future[object]") -> object:
        """A command runs to its end whether or not its client stays, and is durable before it is acknowledged."""
        self.commands_under_way += 1
        try:
            writes = self._store.writes
            result = await command
            if self._store.writes != writes:
                await asyncio.to_thread(self._store.sync)
            return result
        finally:
            self.commands_under_way -= 1


async def _read_request(reader: asyncio.StreamReader) -> Request:
    try:
        return msgspec.json.decode(await reader.readline(), type=Request)
    except (ValueError, RecursionError, ConnectionError, msgspec.DecodeError) as error:
        raise AgentViewError(f"The request could not be read: {error}") from error


async def _stream(
    updates: AsyncGenerator[object, Never], reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    async def send() -> None:
        async with contextlib.aclosing(updates):
            async for update in updates:
                writer.write(_line(update))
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
