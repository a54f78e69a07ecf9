"""The tools with which the agent does its work."""

from sessions.config import Config
from sessions.plugins import Plugins
from sessions.tools.commands import RunPython, RunShell
from sessions.tools.files import EditFile, ReadFile, WriteFile
from sessions.tools.search import Search
from sessions.tools.tool import Tool


def working_tools(config: Config, plugins: Plugins) -> list[type[Tool]]:
    return [ReadFile, WriteFile, EditFile, Search, RunShell, RunPython, *plugins.tools]
