"""The ways to a server: its standard streams, streamable HTTP, or the older SSE."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator
from pathlib import Path
from typing import TYPE_CHECKING

from sessions.tools.mcp.config import ServerConfig
from sessions.tools.round_context import RoundContext
from sessions.tools.tool import ToolError
from sessions.workspace.execution.processes import MARK

if TYPE_CHECKING:
    from httpx2 import Response
    from mcp.client import Transport

_QUIET_SECONDS = 24 * 3600  # an SSE stream may be silent for as long as a task waits


class Transports:
    def __init__(self, config: ServerConfig, job: RoundContext, log: Path) -> None:
        self._config, self._job, self._log = config, job, log
        self.turned_away: set[str] = set()  # the methods that were answered as if their session were unknown
        self.unauthorised = False

    def open(self) -> contextlib.AbstractAsyncContextManager["Transport"]:
        self.unauthorised = False
        return self._http() if self._config.url else self._stdio()

    @contextlib.asynccontextmanager
    async def _stdio(self) -> AsyncIterator["Transport"]:
        """It runs outside the sandbox, so neither its folder nor its PATH may lead to code that the agent wrote."""
        from mcp import StdioServerParameters, stdio_client

        job, config = self._job, self._config
        if not config.command:
            raise ToolError(f"give it a `command` or a `url` in {job.home.config_file}")
        own = (word.replace("{worktree}", str(job.worktree)) for word in config.command)
        program, *words = config.command if config.file else own
        key = {config.key_variable: self._key()} if config.key_variable else {}
        folder = config.folder or str(job.home.task_folder(job.task.id))
        project = {"CLAUDE_PROJECT_DIR": job.task.repo} if config.file else {}
        job.outputs.mkdir(parents=True, exist_ok=True)
        async with job.shell.marked() as marked:
            env = {**job.users_env, "PWD": folder, **project, **config.env, **key, MARK: marked[MARK]}
            with self._log.open("w") as log:
                yield stdio_client(StdioServerParameters(command=program, args=words, env=env, cwd=folder), log)

    @contextlib.asynccontextmanager
    async def _http(self) -> AsyncIterator["Transport"]:
        import httpx2
        from mcp.client.sse import sse_client
        from mcp.client.streamable_http import streamable_http_client

        config, url = self._config, self._config.url or ""
        headers = config.headers | ({"Authorization": f"Bearer {self._key()}"} if config.key_variable else {})
        if config.sse:
            yield sse_client(url, headers, timeout=config.timeout, sse_read_timeout=_QUIET_SECONDS)
            return
        async with await asyncio.to_thread(httpx2.AsyncClient, headers=headers, timeout=None) as http:
            http.event_hooks["response"].append(self._hear)
            yield streamable_http_client(url, http_client=http, max_sse_event_size=None)  # images come in one event

    async def _hear(self, response: "Response") -> None:
        """The SDK does not pass the status on. The protocol says 404 for a lost session, and many servers say 400."""
        request = response.request
        if request.method == "POST":
            self.unauthorised = response.status_code == 401
        if response.status_code in (400, 404) and request.method == "POST" and "mcp-session-id" in request.headers:
            self.turned_away.add(json.loads(await request.aread()).get("method", ""))

    def _key(self) -> str:
        if not (key := self._job.env.get(self._config.key_variable or "", "").strip()):
            raise ToolError(f"{self._config.key_variable} was not set when the task was dispatched")
        return key
