"""A server on the MCP SDK: over stdio, or over HTTP on a free port, which it prints."""

import asyncio
import os
import socket
import sys

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp.types import ToolAnnotations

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


if sys.argv[1:] == ["http"]:
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).run([listener])
else:
    server.run()
