"""Sockets for the HTTP library. Its own stop and start listening around every read, which is costly for a stream."""

import asyncio
import contextlib
import os
import select
import socket
import ssl
from typing import Any

import anyio
import httpcore2
from anyio.abc import ByteStream
from anyio.streams.tls import TLSAttribute, TLSStream

_NEXT_ADDRESS_SECONDS = 0.25  # a host's IPv6 address may lead nowhere
_BREAKS = (OSError, anyio.BrokenResourceError, anyio.EndOfStream)


class Sockets(httpcore2.AsyncNetworkBackend):
    async def connect_tcp(
        self, host: str, port: int, timeout: float | None = None, local_address: Any = None, socket_options: Any = None
    ) -> httpcore2.AsyncNetworkStream:
        try:
            async with asyncio.timeout(timeout):
                plain = _Socket(*await asyncio.open_connection(host, port, happy_eyeballs_delay=_NEXT_ADDRESS_SECONDS))
        except (OSError, UnicodeError) as error:
            raise httpcore2.ConnectError(_why(error)) from error
        return _Channel(plain, plain)


def _why(error: BaseException) -> str:
    """Without the numbers and the tuples that asyncio puts in its messages."""
    if isinstance(error, TimeoutError):
        return "Timed out"
    if not isinstance(error, OSError) or isinstance(error, ssl.SSLError):
        return str(error)
    if not error.errno:
        return "None of its addresses answers"
    return str(error.strerror) if isinstance(error, socket.gaierror) else os.strerror(error.errno)


class _Socket(ByteStream):
    """TLS is AnyIO's, on top of this, since asyncio's takes a quarter of a megabyte for each connection."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    async def receive(self, max_bytes: int = 65536) -> bytes:
        if data := await self._reader.read(max_bytes):
            return data
        raise anyio.EndOfStream

    async def send(self, item: bytes) -> None:
        self._writer.write(item)
        await self._writer.drain()

    async def send_eof(self) -> None:
        self._writer.write_eof()

    async def aclose(self) -> None:
        self._writer.transport.abort()

    def has_ended(self) -> bool:
        """Asked of an idle connection, which is readable only once the server has hung up."""
        if self._writer.is_closing():
            return True
        (poll := select.poll()).register(self._writer.get_extra_info("socket"), select.POLLIN)
        return bool(poll.poll(0))


class _Channel(httpcore2.AsyncNetworkStream):
    """Reading and writing have no time limit here, since each exchange has one as a whole."""

    def __init__(self, plain: _Socket, stream: ByteStream) -> None:
        self._plain, self._stream = plain, stream
        self._unsent: list[bytes] = []

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        if self._unsent:
            await self._flush()
        try:
            return await self._stream.receive(max_bytes)
        except anyio.EndOfStream:
            return b""
        except _BREAKS as error:
            raise httpcore2.ReadError(_why(error)) from error

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        """It is sent once the answer is asked for, so that a request's head and body leave together."""
        self._unsent.append(buffer)

    async def _flush(self) -> None:
        request, self._unsent = b"".join(self._unsent), []
        with contextlib.suppress(*_BREAKS):  # a server that hung up early may still have said why
            await self._stream.send(request)

    async def aclose(self) -> None:
        await self._plain.aclose()

    async def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore2.AsyncNetworkStream:
        try:
            async with asyncio.timeout(timeout):
                secured = await TLSStream.wrap(
                    self._stream,
                    server_side=False,
                    hostname=server_hostname,
                    ssl_context=ssl_context,
                    standard_compatible=False,  # many servers hang up without a farewell
                )
        except BaseException as error:
            await self.aclose()
            if isinstance(error, _BREAKS):
                raise httpcore2.ConnectError(_why(error)) from error
            raise
        return _Channel(self._plain, secured)

    def get_extra_info(self, info: str) -> Any:
        if info == "ssl_object":
            return self._stream.extra(TLSAttribute.ssl_object, None)
        return self._plain.has_ended() if info == "is_readable" else None
