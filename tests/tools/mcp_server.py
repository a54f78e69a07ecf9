"""A server on the MCP SDK: over stdio, or over HTTP on a free port, which it prints.

With `sessions` it speaks only the older protocol versions, which have them, and forgets them all on a GET of /forget.
"""

import asyncio
import os
import socket
import sys

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp.types import ToolAnnotations
from starlette.requests import Request
from starlette.responses import Response

server = MCPServer("notes", log_level="ERROR")
READ_ONLY = ToolAnnotations(read_only_hint=True)


@server.tool(annotations=READ_ONLY)
def add(left: int, right: int) -> int:
    """Add two numbers."""
    return left + right


@server.tool(annotations=READ_ONLY)
def about(context: Context) -> dict:
    """What this server was given."""
    given = {"argv": sys.argv, "env": dict(os.environ), "headers": dict(context.headers or {})}
    return {"pid": os.getpid(), "parent": os.getppid(), **given}


@server.tool()
async def misbehave(how: str) -> str:
    """Crash, hang or fail."""
    if how == "crash":
        os._exit(1)
    if how == "hang":
        await asyncio.sleep(300)
    raise ValueError(how)


def with_sessions(app):
    known, forgotten = set(), set()

    async def older(scope, receive, send):
        if scope["type"] == "http":
            headers = Request(scope).headers
            known.update(headers.getlist("mcp-session-id"))
            if scope["path"] == "/forget":
                forgotten.update(known)
            if headers.get("mcp-session-id") in forgotten:
                return await Response(status_code=404)(scope, receive, send)
            if headers.get("mcp-protocol-version", "") >= "2026":
                return await Response(status_code=400)(scope, receive, send)
        return await app(scope, receive, send)

    return older


if sys.argv[1:] in (["http"], ["sessions"]):
    app = server.streamable_http_app()
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(with_sessions(app) if sys.argv[1] == "sessions" else app, log_level="error")).run(
        [listener]
    )
else:
    server.run()
