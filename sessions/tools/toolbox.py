"""The tools with which the agent does its work."""

from collections.abc import Collection

from sessions.config import Config
from sessions.plugins import Plugins
from sessions.tools.commands import RunPython, RunShell
from sessions.tools.files import EditFile, WriteFile
from sessions.tools.mcp.tools import McpCall, McpDescribe
from sessions.tools.reading import ReadFile
from sessions.tools.search import Search
from sessions.tools.tool import Tool


def working_tools(config: Config, plugins: Plugins, servers: Collection[str] = ()) -> list[type[Tool]]:
    mcp = (McpDescribe, McpCall) if config.mcp or servers else ()
    return [ReadFile, WriteFile, EditFile, Search, RunShell, RunPython, *mcp, *plugins.tools]
