"""A server that keeps its connections open, as real ones do."""

import asyncio
import re
import socket
import ssl
import struct
import subprocess

import pytest

from sessions.providers.request import ModelError

EVENTS = b'data: {"choices": [{"delta": {"content": "Hi"}, "finish_reason": "stop"}]}\n\ndata: [DONE]\n\n'


class KeepingServer:
    def __init__(self):
        self.connections, self.resets_midway = [], False

    async def serve(self, reader, writer):
        self.connections.append(writer)
        while head := await next_head(reader):
            await reader.readexactly(int(re.search(rb"Content-Length: (\d+)", head)[1]))
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % len(EVENTS))
            if self.resets_midway:
                return reset(writer)
            writer.write(EVENTS)
        return writer.close()


async def next_head(reader):
    try:
        return await reader.readuntil(b"\r\n\r\n")
    except (asyncio.IncompleteReadError, OSError):
        return None


def reset(writer):
    writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    writer.transport.abort()


@pytest.fixture(params=["http", "https"])
async def server(request, chat, tmp_path):
    file, tls = tmp_path / "own.pem", None
    if request.param == "https":
        options = "req -x509 -newkey ed25519 -nodes -subj /CN=local -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(["openssl", *options.split(), "-keyout", file, "-out", file], check=True, capture_output=True)
        (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(file)
    server = KeepingServer()
    async with await asyncio.start_server(server.serve, "127.0.0.1", 0, ssl=tls) as listener:
        port = listener.sockets[0].getsockname()[1]
        chat.connect(base_url=f"{request.param}://127.0.0.1:{port}/v1", env={"SSL_CERT_FILE": str(file)})
        yield server
        await chat.models.close()


@pytest.mark.parametrize("hang_up", [reset, lambda writer: writer.transport.abort()])
async def test_a_connection_is_used_again_until_the_server_hangs_up(chat, server, hang_up):
    assert [(await chat.ask(attempts=1)).text for _ in range(2)] == ["Hi", "Hi"]
    (connection,) = server.connections
    hang_up(connection)
    await connection.wait_closed()
    assert (await chat.ask(attempts=1)).text == "Hi" and len(server.connections) == 2


async def test_a_connection_that_is_reset_in_a_reply_is_a_failure_to_connect(chat, server):
    server.resets_midway = True
    with pytest.raises(ModelError, match=r"The connection to .+ failed"):
        await chat.ask(attempts=1)
