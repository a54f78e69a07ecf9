"""One MCP server, connected on first use and again after it has died. Its failures are all `ToolError`s."""

import asyncio
import contextlib
import importlib
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sessions.text import one_line
from sessions.tools.mcp.config import ServerConfig
from sessions.tools.mcp.results import outcome_of
from sessions.tools.mcp.transports import Transports
from sessions.tools.round_context import RoundContext
from sessions.tools.tool import Outcome, ToolError

if TYPE_CHECKING:
    from mcp import Client
    from mcp.types import CallToolResult


@dataclass(frozen=True)
class RemoteTool:
    description: str
    schema: dict[str, Any]
    read_only: bool


class McpConnection:
    def __init__(self, name: str, config: ServerConfig, job: RoundContext) -> None:
        self.name, self._config, self._job = name, config, job
        self.tools: dict[str, RemoteTool] | None = None  # as last listed
        self.problem: str | None = None  # why it was last lost
        self._client: Client | None = None
        self._keeper: asyncio.Task[None] | None = None
        self._settled = asyncio.Event()  # connected, or failed
        self._log = job.outputs / f"mcp-{re.sub(r'[^A-Za-z0-9_-]', '_', name)}.log"
        self._transports = Transports(config, job, self._log)
        # Over HTTP, one call at a time, so that a refusal is known to be that call's.
        self._turn = asyncio.Lock() if config.url else contextlib.nullcontext()

    async def listed(self) -> dict[str, RemoteTool]:
        await self._connected()
        return self.tools or {}

    async def call(self, tool: str, arguments: dict[str, Any]) -> Outcome:
        async with self._turn:
            # Over SSE a lost session gives no sign of whether a call ran, so that is found out first.
            if self._config.sse and self._client and not await self._answers(self._client):
                await self.close()
            result = await self._call(tool, arguments, may_repeat=True)
        return await asyncio.to_thread(outcome_of, result, tool, self._job.outputs)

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

    async def _call(self, tool: str, arguments: dict[str, Any], *, may_repeat: bool) -> "CallToolResult":
        from mcp import ConnectionClosedError, MCPError

        client = await self._connected()
        self._transports.turned_away.clear()
        try:
            async with asyncio.timeout(self._config.timeout):
                return await client.call_tool(tool, arguments)
        except Exception as error:
            never_ran = "tools/call" in self._transports.turned_away and await self._session_is_lost(client)
            if never_ran or not isinstance(error, MCPError) or isinstance(error, ConnectionClosedError):
                await self.close()  # the next call starts afresh
            if not (never_ran and may_repeat):
                raise ToolError(f"The MCP server '{self.name}' failed: {self._explain(error)}") from error
        return await self._call(tool, arguments, may_repeat=False)

    async def _session_is_lost(self, client: "Client") -> bool:
        """A 400 may be about the call itself, which may have run. Then a harmless request still gets through."""
        return not await self._answers(client) and "tools/list" in self._transports.turned_away

    async def _answers(self, client: "Client") -> bool:
        try:
            async with asyncio.timeout(self._config.timeout):
                await client.session.list_tools()
        except Exception:
            return False
        return True

    async def _connected(self) -> "Client":
        await self.start().wait()
        if not self._client:
            raise ToolError(f"The MCP server '{self.name}' is not available: {self.problem}")
        return self._client

    async def _keep(self) -> None:
        """Hold the connection in an asyncio task of its own, since the SDK cancels that task when a transport fails."""
        try:
            mcp = await asyncio.to_thread(importlib.import_module, "mcp")  # it takes most of a second
            async with (
                asyncio.timeout(self._config.timeout) as limit,
                self._transports.open() as way,
                mcp.Client(way, mode="legacy" if self._config.sse else "auto") as client,
            ):
                self.tools = {
                    name: tool for name, tool in (await _list_tools(client)).items() if self._config.offers(name)
                }
                limit.reschedule(None)
                self._client, self.problem = client, None
                self._settled.set()
                await asyncio.Future()
        except Exception as error:
            self.problem = self._explain(error)
        finally:
            self._client = None
            self._settled.set()

    def _explain(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, TimeoutError):
            return f"it did not answer in {self._config.timeout:g} seconds."
        if self._transports.unauthorised:
            return "it refused the log-in. Give it a valid token in a header, as OAuth is not supported."
        why = str(error)
        for secret in (self._job.env.get(self._config.key_variable or "", "").strip(), *self._config.secrets):
            why = why.replace(secret, "[key]") if secret else why
        why = one_line(why, 500) or type(error).__name__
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
