"""A server that keeps its connections open, as real ones do."""

import asyncio
import gc
import gzip
import re
import socket
import ssl
import struct
import subprocess

import pytest

from sessions.providers.request import ModelError
from sessions.providers.sockets import Sockets

EVENTS = b'data: {"choices": [{"delta": {"content": "Hi"}, "finish_reason": "stop"}]}\n\ndata: [DONE]\n\n'


def answer(body, status=b"200 OK", encoding=b"identity"):
    return b"HTTP/1.1 %s\r\nContent-Encoding: %s\r\nContent-Length: %d\r\n\r\n%s" % (status, encoding, len(body), body)


class KeepingServer:
    def __init__(self):
        self.connections, self.answer, self.resets = [], answer(EVENTS), False

    async def serve(self, reader, writer):
        self.connections.append(writer)
        while head := await next_head(reader):
            await reader.readexactly(int(re.search(rb"Content-Length: (\d+)", head)[1]))
            writer.write(self.answer)
            if self.resets:
                return reset(writer)
        return writer.close()


async def next_head(reader):
    try:
        return await reader.readuntil(b"\r\n\r\n")
    except (asyncio.IncompleteReadError, OSError):
        return None


def reset(writer):
    writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    writer.transport.abort()


async def turns_of_the_loop():
    """Enough for it to take in what has reached its sockets."""
    for _ in range(5):
        await asyncio.sleep(0)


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
    server.answer, server.resets = server.answer.removesuffix(EVENTS), True
    with pytest.raises(ModelError, match=r"The connection to .+ failed"):
        await chat.ask(attempts=1)


async def test_what_a_server_says_on_an_idle_connection_answers_no_request(chat, server):
    """Some say that it has timed out, or end its TLS, and then wait for the client to hang up."""
    await chat.ask(attempts=1)
    server.connections[0].write(answer(b"", b"408 Request Timeout"))
    await turns_of_the_loop()
    assert (await chat.ask(attempts=1)).text == "Hi" and len(server.connections) == 2


async def test_what_came_before_a_reset_is_read():
    async def serve(reader, writer):
        await reader.read(1)
        writer.write(b"Too large")
        reset(writer)

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as listener:
        channel = await Sockets().connect_tcp(*listener.sockets[0].getsockname())
        await channel.write(b"?")
        assert await channel.read(3) == b"Too"
        await turns_of_the_loop()
        assert await channel.read(100) == b" large"
        await channel.aclose()


async def test_a_server_may_compress_though_it_was_asked_not_to(chat, server):
    server.answer = answer(gzip.compress(EVENTS), encoding=b"gzip")
    assert (await chat.ask(attempts=1)).text == "Hi"
    server.answer = answer(gzip.compress(b'{"error": {"message": "No such tool"}}'), b"400 Bad Request", b"gzip")
    with pytest.raises(ModelError, match="No such tool"):
        await chat.ask(attempts=1)
    server.answer = answer(EVENTS, encoding=b"gzip")
    with pytest.raises(ModelError, match=r"The connection to .+ failed"):
        await chat.ask(attempts=1)


async def test_a_request_that_is_given_up_hangs_up_on_a_silent_proxy(chat):
    greeted = asyncio.Queue()
    async with await asyncio.start_server(lambda *ends: greeted.put_nowait(ends), "127.0.0.1", 0) as listener:
        proxy = f"socks5://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
        chat.connect(base_url="http://model.test/v1", env={"ALL_PROXY": proxy})
        asking = asyncio.create_task(chat.ask(attempts=1))
        reader, writer = await greeted.get()
        await reader.readexactly(3)
        asking.cancel()
        await asyncio.wait([asking])
        del asking
        await turns_of_the_loop()
        gc.collect()
        assert await asyncio.wait_for(reader.read(), 10) == b""
        writer.close()
