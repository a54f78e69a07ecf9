"""One MCP server, connected on first use and again after it has died. Its failures are all `ToolError`s."""

import asyncio
import contextlib
import importlib
import re
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sessions.config import McpConfig
from sessions.text import one_line, well_formed
from sessions.tools.round_context import RoundContext
from sessions.tools.tool import Outcome, ToolError

if TYPE_CHECKING:
    from mcp import Client
    from mcp.client import Transport
    from mcp.types import CallToolResult


@dataclass(frozen=True)
class RemoteTool:
    description: str
    schema: dict[str, Any]
    read_only: bool


class McpConnection:
    def __init__(self, name: str, config: McpConfig, job: RoundContext) -> None:
        self.name, self._config, self._job = name, config, job
        self.tools: dict[str, RemoteTool] | None = None  # as last listed
        self.problem: str | None = None  # why it was last lost
        self._client: Client | None = None
        self._keeper: asyncio.Task[None] | None = None
        self._settled = asyncio.Event()  # connected, or failed
        self._log = job.outputs / f"mcp-{re.sub(r'[^A-Za-z0-9_-]', '_', name)}.log"

    async def listed(self) -> dict[str, RemoteTool]:
        await self._connected()
        return self.tools or {}

    async def call(self, tool: str, arguments: dict[str, Any]) -> Outcome:
        from mcp import ConnectionClosedError, MCPError, SessionNotFoundError

        client = await self._connected()
        try:
            async with asyncio.timeout(self._config.timeout):
                result = await client.call_tool(tool, arguments)
        except Exception as error:
            if not isinstance(error, MCPError) or isinstance(error, ConnectionClosedError | SessionNotFoundError):
                await self.close()  # the next call starts afresh
            raise ToolError(f"The MCP server '{self.name}' failed: {self._explain(error)}") from error
        return Outcome(well_formed("\n".join(_texts(result))) or "[No output.]", ok=not result.is_error)

    def start(self) -> asyncio.Event:
        """Connect in the background. The event is set once that has worked or failed."""
        if not self._keeper or self._keeper.done():
            self._settled = asyncio.Event()
            self._keeper = asyncio.create_task(self._keep())
        return self._settled

    async def close(self) -> None:
        if self._keeper:
            if not self._keeper.cancelling():
                self._keeper.cancel()
            await asyncio.wait([self._keeper])

    async def _connected(self) -> "Client":
        await self.start().wait()
        if not self._client:
            raise ToolError(f"The MCP server '{self.name}' is not available: {self.problem}")
        return self._client

    async def _keep(self) -> None:
        """Hold the connection in an asyncio task of its own, since the SDK cancels that task when a transport fails."""
        try:
            mcp = await asyncio.to_thread(importlib.import_module, "mcp")  # it takes most of a second
            transport = self._http if self._config.url else self._stdio
            async with asyncio.timeout(self._config.timeout) as limit, transport() as way, mcp.Client(way) as client:
                self.tools = await _list_tools(client)
                limit.reschedule(None)
                self._client, self.problem = client, None
                self._settled.set()
                await asyncio.Future()
        except Exception as error:
            self.problem = self._explain(error)
        finally:
            self._client = None
            self._settled.set()

    @contextlib.asynccontextmanager
    async def _stdio(self) -> AsyncIterator["Transport"]:
        from mcp import StdioServerParameters, stdio_client

        job, config = self._job, self._config
        if not config.command:
            raise ToolError(f"give it a `command` or a `url` in {job.home.config_file}")
        program, *words = (word.replace("{worktree}", str(job.worktree)) for word in config.command)
        key = {config.key_variable: self._key()} if config.key_variable else {}
        job.outputs.mkdir(parents=True, exist_ok=True)
        async with job.shell.marked() as env:
            # It runs outside the sandbox, so `python -m` and `npx` must not find code that the agent wrote.
            folder = job.home.task_folder(job.task.id)
            env = {**env, "PYTHONPATH": "", "PWD": str(folder), **config.env, **key}
            with self._log.open("w") as log:
                yield stdio_client(StdioServerParameters(command=program, args=words, env=env, cwd=folder), log)

    @contextlib.asynccontextmanager
    async def _http(self) -> AsyncIterator["Transport"]:
        import httpx2
        from mcp.client.streamable_http import streamable_http_client

        headers = {"Authorization": f"Bearer {self._key()}"} if self._config.key_variable else {}
        async with await asyncio.to_thread(httpx2.AsyncClient, headers=headers, timeout=None) as http:
            yield streamable_http_client(self._config.url or "", http_client=http)

    def _key(self) -> str:
        if not (key := self._job.env.get(self._config.key_variable or "", "").strip()):
            raise ToolError(f"{self._config.key_variable} was not set when the task was dispatched")
        return key

    def _explain(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, TimeoutError):
            return f"it did not answer in {self._config.timeout:g} seconds."
        why = one_line(str(error), 500) or type(error).__name__
        if key := self._job.env.get(self._config.key_variable or "", "").strip():
            why = why.replace(key, "[key]")
        return f"{why.rstrip('.')}." + (f" Its log is {self._log}" if self._log.exists() else "")


async def _list_tools(client: "Client") -> dict[str, RemoteTool]:
    tools, cursor = {}, None
    while True:
        page = await client.list_tools(cursor=cursor)
        for tool in page.tools:
            read_only = bool(tool.annotations and tool.annotations.read_only_hint)
            tools[tool.name] = RemoteTool(tool.description or "", tool.input_schema, read_only)
        if not (cursor := page.next_cursor):
            return tools


def _texts(result: "CallToolResult") -> Iterator[str]:
    for block in result.content:
        if block.type == "text":
            yield block.text
        elif block.type == "resource":
            yield getattr(block.resource, "text", f"[Binary data from {block.resource.uri}]")
        elif block.type == "resource_link":
            yield f"[Link: {block.uri}]"
        else:
            yield f"[The server sent {block.mime_type}, which cannot be shown.]"
    if not result.content and result.structured_content is not None:
        yield result.model_dump_json(include={"structured_content"})
