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
_UNREAD_BYTES = 1 << 17  # beyond which the server is made to wait
_BREAKS = (OSError, anyio.BrokenResourceError, anyio.EndOfStream)


class Sockets(httpcore2.AsyncNetworkBackend):
    async def connect_tcp(
        self, host: str, port: int, timeout: float | None = None, local_address: Any = None, socket_options: Any = None
    ) -> httpcore2.AsyncNetworkStream:
        loop = asyncio.get_running_loop()
        try:
            async with asyncio.timeout(timeout):
                _, plain = await loop.create_connection(_Socket, host, port, happy_eyeballs_delay=_NEXT_ADDRESS_SECONDS)
        except (OSError, UnicodeError) as error:
            raise httpcore2.ConnectError(_why(error)) from error
        return _Channel(plain)


def _why(error: BaseException) -> str:
    """Without the numbers and the tuples that asyncio puts in its messages."""
    if isinstance(error, TimeoutError):
        return "Timed out"
    if not isinstance(error, OSError) or isinstance(error, ssl.SSLError):
        return str(error)
    if not error.errno:
        return "None of its addresses answers"
    return str(error.strerror) if isinstance(error, socket.gaierror) else os.strerror(error.errno)


class _Socket(asyncio.Protocol, ByteStream):
    """Not asyncio's stream, which hides what is unread, and drops it at a reset.

    TLS is AnyIO's, on top of this, since asyncio's takes a quarter of a megabyte for each connection."""

    def __init__(self) -> None:
        self._unread, self._news = bytearray(), asyncio.Event()
        self._end: Exception | None = None

    def connection_made(self, transport: Any) -> None:
        self._transport: asyncio.Transport = transport

    def data_received(self, data: bytes) -> None:
        self._unread += data
        self._news.set()
        if len(self._unread) > _UNREAD_BYTES:
            self._transport.pause_reading()

    def eof_received(self) -> None:
        self.abort()  # or asyncio would first try to send the rest

    def connection_lost(self, exc: Exception | None) -> None:
        self._end = self._end or exc or anyio.EndOfStream()
        self._news.set()

    async def receive(self, max_bytes: int = 65536) -> bytes:
        while not self._unread:
            if self._end:
                raise self._end
            self._transport.resume_reading()
            self._news.clear()
            await self._news.wait()
        data = bytes(self._unread[:max_bytes])
        del self._unread[:max_bytes]
        return data

    async def send(self, item: bytes) -> None:
        """Without waiting, since a server may refuse a request before it has read it all."""
        self._transport.write(item)

    async def send_eof(self) -> None:
        self._transport.write_eof()

    async def aclose(self) -> None:
        self.abort()

    def abort(self) -> None:
        self._transport.abort()

    def has_ended(self) -> bool:
        """Asked of an idle connection, on which anything that the server says is a farewell."""
        if self._unread or self._transport.is_closing():
            return True
        (poll := select.poll()).register(self._transport.get_extra_info("socket"), select.POLLIN)
        return bool(poll.poll(0))


class _Channel(httpcore2.AsyncNetworkStream):
    """Reading and writing have no time limit here, since each exchange has one as a whole."""

    def __init__(self, plain: _Socket) -> None:
        self._plain, self._loop = plain, asyncio.get_running_loop()
        self._stream: ByteStream = plain
        self._unsent: list[bytes] = []

    def __del__(self) -> None:
        """The library drops a channel unclosed when its talk with a SOCKS proxy is cut short."""
        with contextlib.suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._plain.abort)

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
                self._stream = await TLSStream.wrap(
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
        return self

    def get_extra_info(self, info: str) -> Any:
        if info == "ssl_object":
            return self._stream.extra(TLSAttribute.ssl_object, None)
        return self._plain.has_ended() if info == "is_readable" else None
