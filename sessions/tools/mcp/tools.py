"""Two fixed tools stand for all of the servers' tools, so the cached prefix does not depend on what they offer."""

import json
from typing import Any

from pydantic import Field, Json
from pydantic.json_schema import SkipJsonSchema

from sessions.text import one_line, well_formed
from sessions.tools.mcp.connection import RemoteTool
from sessions.tools.mcp.servers import Servers, listing
from sessions.tools.round_context import RoundContext
from sessions.tools.tool import Approval, Effect, Outcome, Tool, ToolError


class McpDescribe(Tool):
    """Get an MCP tool's description and arguments, or list a server's tools."""

    name = "mcp_describe"
    effect = "read"

    server: str
    tool: str | None = None

    def label(self) -> str:
        return f"describe {self.server} {self.tool or ''}".strip()

    async def run(self, job: RoundContext, call_id: str) -> Outcome:
        if not self.tool:
            return Outcome(well_formed(listing(await Servers.of(job).named(self.server).listed(), 200)) or "No tools.")
        tool = await _find(job, self.server, self.tool)
        return Outcome(well_formed(f"{tool.description}\nArguments: {json.dumps(tool.schema, ensure_ascii=False)}"))


class McpCall(Tool):
    """Call an MCP tool."""

    name = "mcp_call"

    server: str
    tool: str
    # Some providers refuse an object with no listed properties, so it is asked for as text and taken either way.
    arguments: SkipJsonSchema[dict[str, Any]] | Json[dict[str, Any]] = Field({}, description="A JSON object")

    def label(self) -> str:
        return f"{self.server} {self.tool}"

    async def effect_on(self, job: RoundContext) -> Effect:
        """Raises for a tool that cannot be found, so the user is never asked about a call that could not run."""
        return "read" if (await _find(job, self.server, self.tool)).read_only else "run"

    async def approval(self, job: RoundContext) -> Approval | None:
        # Servers run outside the sandbox, so only "full" waives the question.
        grant = f"mcp({self.server} {self.tool})"
        if job.task.permissions == "full" or grant in job.grants or await self.effect_on(job) == "read":
            return None
        text = f"{self.server} {self.tool} {json.dumps(self.arguments, ensure_ascii=False)}"
        return Approval(well_formed(text), reason="To call this MCP tool", grant=grant)

    async def run(self, job: RoundContext, call_id: str) -> Outcome:
        if (await _find(job, self.server, self.tool)).read_only:  # other reads are too quick to be shown
            job.record(activity=one_line(self.label(), 120))
        return await Servers.of(job).named(self.server).call(self.tool, self.arguments)


async def _find(job: RoundContext, server: str, name: str) -> RemoteTool:
    tools = await Servers.of(job).named(server).listed()
    if name not in tools:
        raise ToolError(f"'{server}' has no tool '{one_line(name)}'. It has: {one_line(', '.join(tools), 2000)}.")
    return tools[name]
