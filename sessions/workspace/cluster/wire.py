"""Messages over a socket, with heartbeats, so that each end notices when the other has gone silent."""

import asyncio
import socket
import tempfile
from typing import IO

import msgspec

from sessions.workspace.cluster.messages import Cargo, ClusterMessage, Heartbeat

HEARTBEAT_SECONDS = 2
LEASE_SECONDS = 30  # a worker that hears nothing for this long ends its commands
PATIENCE_SECONDS = LEASE_SECONDS + 15  # so they have ended before the task goes on elsewhere
BLOCK = 1 << 18
_LENGTH_BYTES = 4
_decoder: msgspec.msgpack.Decoder[ClusterMessage] = msgspec.msgpack.Decoder(ClusterMessage)


class Wire:
    """Once the other end is gone, `receive` raises `OSError`, and what is sent is dropped."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, patience: float) -> None:
        self.reader, self.writer, self._patience = reader, writer, patience
        self._cargo: IO[bytes] | None = None
        self._beating: asyncio.Task[None] | None = None

    @classmethod
    async def over(cls, connection: socket.socket, patience: float = PATIENCE_SECONDS) -> "Wire":
        return cls(*await asyncio.open_unix_connection(sock=connection, limit=BLOCK), patience)

    def post(self, message: ClusterMessage) -> None:
        if not self.writer.is_closing():
            data = msgspec.msgpack.encode(message)
            self.writer.write(len(data).to_bytes(_LENGTH_BYTES) + data)

    async def send(self, message: ClusterMessage, cargo: IO[bytes]) -> None:
        cargo.seek(0)
        while not self.writer.is_closing() and (data := cargo.read(BLOCK)):
            self.post(Cargo(data))
            await self.writer.drain()
        self.post(message)

    async def receive(self) -> ClusterMessage:
        while True:
            try:
                message = _decoder.decode(await self._read(int.from_bytes(await self._read(_LENGTH_BYTES))))
            except msgspec.DecodeError as error:
                raise ConnectionError(f"an unknown message: {error}") from None
            if isinstance(message, Cargo):
                self._cargo = self._cargo or new_cargo()
                self._cargo.write(message.data)
            elif not isinstance(message, Heartbeat):
                return message

    def unload(self) -> IO[bytes]:
        """The bytes that came with the latest request or answer, for the caller to close."""
        cargo, self._cargo = self._cargo or new_cargo(), None
        cargo.seek(0)
        return cargo

    @property
    def is_backed_up(self) -> bool:
        return self.writer.transport.get_write_buffer_size() > BLOCK

    def keep_alive(self) -> None:
        async def beat() -> None:
            while True:
                await asyncio.sleep(HEARTBEAT_SECONDS)
                self.post(Heartbeat())

        self._beating = asyncio.create_task(beat())

    def close(self) -> None:
        if self._beating:
            self._beating.cancel()
        self.writer.transport.abort()

    async def _read(self, size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            async with asyncio.timeout(self._patience):
                if not (more := await self.reader.read(size - len(data))):
                    raise ConnectionError("the other end has gone")
            data += more
        return bytes(data)


def new_cargo() -> IO[bytes]:
    return tempfile.SpooledTemporaryFile(BLOCK)
