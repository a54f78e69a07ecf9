"""The MCP servers of one round, and the index of their tools that the model is given."""

import asyncio
import contextlib
from collections.abc import Mapping

from sessions.events import Notice
from sessions.text import one_line, well_formed
from sessions.tools.mcp.connection import McpConnection, RemoteTool
from sessions.tools.round_context import RoundContext
from sessions.tools.tool import ToolError

INDEX_CHARACTERS = 4_000
INDEX_SECONDS = 8.0  # the first step waits this long for servers; a slower one joins the index later
_NOT_YOUR_FILES = "They do not see your changes. Never change the project's files through them."

_rounds: dict[str, "Servers"] = {}  # by task
_listings: dict[str, Mapping[str, RemoteTool]] = {}  # by server config, so that a later task starts only what it uses


class Servers:
    def __init__(self, job: RoundContext) -> None:
        self._job = job
        self._connections = {name: McpConnection(name, config, job) for name, config in job.servers.items()}
        self._keys = {name: config.model_dump_json() for name, config in job.servers.items()}
        self._asked = False
        self._reported: set[str] = set()

    @classmethod
    def of(cls, job: RoundContext) -> "Servers":
        if job.task.id not in _rounds:
            _rounds[job.task.id] = cls(job)
            job.resources.push_async_callback(_rounds[job.task.id]._close)
        return _rounds[job.task.id]

    def named(self, name: str) -> McpConnection:
        if name not in self._connections:
            raise ToolError(f"There is no MCP server '{one_line(name)}'. There are: {', '.join(self._connections)}.")
        return self._connections[name]

    async def index(self) -> str:
        if not self._asked:
            self._asked = True
            unknown = [each.start() for name, each in self._connections.items() if self._keys[name] not in _listings]
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(INDEX_SECONDS):
                    for settled in unknown:
                        await settled.wait()
        heading = "MCP servers and their tools. Get a tool's arguments with mcp_describe, then use mcp_call."
        lines = [heading, *map(self._entry, self._connections.values())]
        if names := [name for name, config in self._job.servers.items() if config.file and config.command]:
            lines.append(f"Started in the user's checkout: {', '.join(names)}. {_NOT_YOUR_FILES}")
        return well_formed("\n".join(lines))

    def _entry(self, server: McpConnection) -> str:
        if server.problem and server.name not in self._reported:
            self._reported.add(server.name)
            warning = f"The MCP server '{server.name}' is not available: {server.problem}"
            self._job.record(Notice(text=well_formed(warning), level="warning"))
        if server.tools is not None:
            _listings[self._keys[server.name]] = server.tools
        if (tools := _listings.get(self._keys[server.name])) is None:
            return f"{server.name}: has not answered; mcp_describe tries again."
        room = INDEX_CHARACTERS // len(self._connections)
        if len(described := listing(tools, 80)) <= room:
            return f"{server.name}:\n{described}"
        return f"{server.name} (mcp_describe says more): {one_line(', '.join(tools), room)}"

    async def _close(self) -> None:
        del _rounds[self._job.task.id]
        await asyncio.gather(*(connection.close() for connection in self._connections.values()))


def listing(tools: Mapping[str, RemoteTool], width: int) -> str:
    return "\n".join(f"- {name}: {one_line(tool.description, width)}" for name, tool in tools.items())
