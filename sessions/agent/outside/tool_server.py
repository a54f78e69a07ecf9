"""Our tools as an MCP server, for one task's agent. It runs nothing itself: each call joins the agent's updates."""

import asyncio
import contextlib
import os
import sys
import time
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from sessions.agent.outside.profiles import SERVER_NAME
from sessions.agent.pictures import Pictures
from sessions.events import ToolResult
from sessions.tools.schema import spec
from sessions.tools.tool import Tool
from sessions.version import __version__

PYTHON = Path(os.path.realpath(sys.executable))

_MAX_LINE_BYTES = 64_000_000
_ALWAYS_LOADED = {"anthropic/alwaysLoad": True}  # or Claude's model would have to search for them first
# Every agent can start a server, and only some can dial one. So what it starts joins its streams to our socket.
_BRIDGE = """\
import os, socket, sys, threading
link = socket.socket(socket.AF_UNIX)
link.connect(sys.argv[1])
def send():
    while data := os.read(0, 65536):
        link.sendall(data)
    link.shutdown(socket.SHUT_WR)
threading.Thread(target=send, daemon=True).start()
while data := link.recv(65536):
    sys.stdout.buffer.write(data)
    sys.stdout.flush()
"""


@dataclass(frozen=True)
class ToolRequest:
    name: str
    arguments: dict[str, Any]
    result: asyncio.Future[ToolResult] = field(default_factory=asyncio.Future)  # cancelled if the agent gives up
    at: float = field(default_factory=time.monotonic)


class ToolServer:
    """Its socket is in a folder that only the user can open, and that no sandboxed command can see."""

    def __init__(self, socket: Path, outputs: Path) -> None:
        self.socket, self._outputs = socket, outputs
        self.command = (str(PYTHON), "-I", "-S", "-c", _BRIDGE, str(socket))

    @contextlib.asynccontextmanager
    async def serving(
        self, tools: Mapping[str, type[Tool]], on_call: Callable[[ToolRequest], None]
    ) -> AsyncIterator[None]:
        server, connections = self._server(tools, on_call), set[asyncio.Task[None]]()

        def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            connections.add(asyncio.create_task(_converse(server, reader, writer)))

        listener = await asyncio.start_unix_server(accept, self.socket, limit=_MAX_LINE_BYTES)
        try:
            yield
        finally:
            listener.close()
            self.socket.unlink(missing_ok=True)
            for connection in connections:
                connection.cancel()
            await asyncio.gather(*connections, return_exceptions=True)

    def _server(self, tools: Mapping[str, type[Tool]], on_call: Callable[[ToolRequest], None]) -> Server[Any]:
        listed = [
            types.Tool(name=name, description=each.description, input_schema=each.parameters, _meta=_ALWAYS_LOADED)
            for name, each in zip(tools, map(spec, tools.values()), strict=True)
        ]

        async def list_tools(_: ServerRequestContext[Any], __: object) -> types.ListToolsResult:
            return types.ListToolsResult(tools=listed)

        async def call_tool(_: ServerRequestContext[Any], call: types.CallToolRequestParams) -> types.CallToolResult:
            name = tools[call.name].name if call.name in tools else call.name
            on_call(request := ToolRequest(name, call.arguments or {}))
            result = await request.result
            _sent, data = Pictures(self._outputs).load([result], blind=False)
            images = [types.ImageContent(data=data[each.file], mime_type=each.media_type) for each in result.images]
            return types.CallToolResult(content=[types.TextContent(text=result.text), *images], is_error=not result.ok)

        return Server(SERVER_NAME, version=__version__, on_list_tools=list_tools, on_call_tool=call_tool)


class _Lines:
    """A connection as the text files that the SDK reads and writes."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    async def __aiter__(self) -> AsyncIterator[str]:
        async for line in self._reader:
            yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        self._writer.write(text.encode())

    async def flush(self) -> None:
        await self._writer.drain()


async def _converse(server: Server[Any], reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    lines = cast(Any, _Lines(reader, writer))
    with contextlib.closing(writer):
        async with stdio_server(lines, lines) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())
