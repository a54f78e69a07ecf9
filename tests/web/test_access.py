"""The server around a stand-in for the page's API, which answers every call with an endless stream."""

import asyncio
import threading

import pytest
from starlette.responses import StreamingResponse

from agent_view.web import routes
from agent_view.web.server import WebServer
from sessions.client import AgentViewError

PROXY = "https://box.example.ts.net"


@pytest.fixture(autouse=True)
def endless_api(monkeypatch):
    async def answer(scope, receive, send):
        async def stream():
            yield b"open\n"
            while scope["path"] == "/api/flood":
                yield bytes(1_000_000)
                await asyncio.sleep(0)
            await asyncio.Event().wait()

        await StreamingResponse(stream(), headers={"Cache-Control": "max-age=60"})(scope, receive, send)

    monkeypatch.setattr(routes, "api", lambda client, banner: answer)


def test_only_the_page_with_its_token_gets_data(project, get):
    with WebServer(project.client, url=PROXY) as server:
        token = {"Authorization": f"Bearer {server.token}"}
        tailscale = {"Host": "box.example.ts.net", "X-Forwarded-Proto": "https"}
        cases = [
            (200, "/", {}),
            (403, "/", {"Host": "site.example"}),
            (401, "/api/x", {}),
            (401, f"/api/x?token={server.token}", {"Authorization": "Bearer wrong"}),
            (200, "/api/x", token),
            (200, "/api/x", {**token, "Origin": server.url.rstrip("/")}),
            (200, "/api/x", {**token, "Host": "localhost:9000", "Origin": "http://localhost:9000"}),  # a tunnel
            (200, "/api/x", {**token, **tailscale, "Origin": PROXY}),
            (200, "/api/x", {**token, "Origin": PROXY}),  # a proxy that does not keep the Host
            (403, "/api/x", {**token, **tailscale, "Origin": f"{PROXY}:8443"}),
            (403, "/api/x", {**token, **tailscale, "Origin": "http://box.example.ts.net"}),
            (403, "/api/x", {**token, "Origin": "http://127.0.0.1:3000"}),
            (403, "/api/x", {**token, "Origin": "null"}),
            (403, "/api/x", {**token, "Host": "site.example", "Origin": "http://site.example"}),
        ]
        for status, path, headers in cases:
            response = get(server.url, path, headers)
            assert response.status == status, (path, headers)
            assert "default-src 'none'" in response.headers["Content-Security-Policy"]
            assert response.headers["X-Content-Type-Options"] == "nosniff"
            assert "Access-Control-Allow-Origin" not in response.headers
        assert get(server.url, "/api/x", token).headers.get_all("Cache-Control") == ["no-store"]
        asking = {"Origin": "http://localhost:3000", "Access-Control-Request-Method": "POST"}
        assert get(server.url, "/api/x", asking, "OPTIONS").status == 403
        assert (server.page, server.warning) == (f"{PROXY}/#token={server.token}", None)


def test_closing_ends_every_stream_quietly_though_one_is_not_read(project, get, caplog):
    with WebServer(project.client) as server:
        token = {"Authorization": f"Bearer {server.token}"}
        idle, _unread = get(server.url, "/api/x", token), get(server.url, "/api/flood", token)
        assert idle.readline() == b"open\n"
    assert idle.read() == b""
    for thread in threading.enumerate():
        if thread.name == "web":
            thread.join()
    assert caplog.text == ""
    with pytest.raises(ConnectionRefusedError):
        get(server.url, "/")


def test_the_config_gives_what_is_not_given(project):
    with WebServer(project.client) as first:
        port = int(first.url.rstrip("/").rpartition(":")[2])
    project.configure(f'[serve]\nport = {port}\nurl = "{PROXY}"')
    with WebServer(project.client) as usual, WebServer(project.client, port=0) as other:
        assert (usual.url, usual.page) == (first.url, f"{PROXY}/#token={usual.token}")
        assert other.page == f"{other.url}#token={other.token}"
        with pytest.raises(AgentViewError, match="--url should be an address"):
            WebServer(project.client, url="box.example.ts.net")
