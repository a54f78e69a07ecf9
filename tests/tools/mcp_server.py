"""A server on the MCP SDK: over stdio, or over HTTP on the given port or a free one, which it prints.

With `sessions` it speaks only the older protocol versions, which have them, and forgets them all on a GET of
/forget/STATUS. After a GET of /spoil, it runs the next call and then answers 400.
"""

import asyncio
import base64
import io
import os
import socket
import sys
from pathlib import Path

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp.types import BlobResourceContents, EmbeddedResource, ImageContent, ToolAnnotations
from PIL import Image
from starlette.requests import Request
from starlette.responses import Response

server = MCPServer("notes", log_level="ERROR")
bumps = []
READ_ONLY = ToolAnnotations(read_only_hint=True)


@server.tool(annotations=READ_ONLY)
def add(left: int, right: int) -> int:
    """Add two numbers."""
    return left + right


@server.tool(annotations=READ_ONLY)
def about(context: Context) -> dict:
    """What this server was given."""
    given = {"argv": sys.argv, "env": dict(os.environ), "headers": dict(context.headers or {})}
    return {"pid": os.getpid(), "cwd": str(Path.cwd()), "parent": os.getppid(), **given}


@server.tool()
async def misbehave(how: str) -> str:
    """Crash, hang or fail."""
    if how == "crash":
        os._exit(1)
    if how == "hang":
        await asyncio.sleep(300)
    raise ValueError(how)


@server.tool()
def bump() -> int:
    """Count this call."""
    bumps.append(1)
    return len(bumps)


@server.tool(annotations=READ_ONLY, structured_output=False)
def pictures(many: int) -> list:
    """A damaged image, a large one as a resource, and then small ones."""

    def png(width, noise):
        Image.frombytes("L", (width, 1000), noise(width * 1000)).save(saved := io.BytesIO(), "PNG")
        return base64.b64encode(saved.getvalue()).decode()

    large = BlobResourceContents(uri="file:///a.png", mime_type="image/png", blob=png(2000, os.urandom))
    small = (png(width, bytes) for width in range(1, many))
    images = [ImageContent(type="image", mime_type="image/png", data=data) for data in ("AAAA", *small)]
    return [images[0], EmbeddedResource(type="resource", resource=large), *images[1:]]


def with_sessions(app):
    known, forgotten, spoiling = set(), {}, []

    async def drop(_):
        pass

    async def older(scope, receive, send):
        if scope["type"] == "http":
            headers = Request(scope).headers
            known.update(headers.getlist("mcp-session-id"))
            if scope["path"].startswith("/forget/"):
                forgotten.update(dict.fromkeys(known, int(scope["path"][-3:])))
            if scope["path"] == "/spoil":
                spoiling.append(True)
            if status := forgotten.get(headers.get("mcp-session-id")):
                return await Response(status_code=status)(scope, receive, send)
            if headers.get("mcp-protocol-version", "") >= "2026":
                return await Response(status_code=400)(scope, receive, send)
            if scope["method"] == "POST" and spoiling and spoiling.pop():
                await app(scope, receive, drop)
                return await Response(status_code=400)(scope, receive, send)
        return await app(scope, receive, send)

    return older


if sys.argv[1:2] in (["http"], ["sessions"], ["sse"]):
    app = server.sse_app() if sys.argv[1] == "sse" else server.streamable_http_app()
    listener = socket.create_server(("127.0.0.1", int(sys.argv[2]) if sys.argv[2:] else 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(with_sessions(app) if sys.argv[1] == "sessions" else app, log_level="error")).run(
        [listener]
    )
else:
    server.run()
