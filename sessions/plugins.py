"""The plugin API. A package names a `Plugin` subclass in the entry point group `agent_view.plugins`."""

import asyncio
import inspect
import logging
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from sessions.events import Event, ToolCall
from sessions.task import Task
from sessions.text import one_line
from sessions.tools.round_context import RoundContext
from sessions.tools.tool import Outcome, Tool, ToolError

__all__ = ["Event", "Job", "Outcome", "Plugin", "Task", "Tool", "ToolCall", "ToolError"]

Job = RoundContext  # the name that plugins know it by

GROUP = "agent_view.plugins"
VETO_SECONDS = 30.0
_log = logging.getLogger(__name__)


class Plugin:
    """Override what you need. One instance serves every task."""

    tools: Sequence[type[Tool]] = ()

    def watch(self, task: Task, event: Event) -> None:
        """Hear of each stored event, in order, in a thread of this plugin's own."""

    async def veto(self, task: Task, call: ToolCall) -> str | None:
        """Return a reason to refuse this call before it runs. The model is told the reason."""
        return None


@dataclass
class Plugins:
    """The installed plugins, kept from harming the supervisor or each other."""

    tools: list[type[Tool]] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    _loaded: dict[str, Plugin] = field(default_factory=dict)
    _watchers: dict[str, ThreadPoolExecutor] = field(default_factory=dict)

    @classmethod
    def load(cls) -> "Plugins":
        from importlib.metadata import entry_points

        plugins = cls()
        for entry in sorted(entry_points(group=GROUP), key=lambda entry: entry.name):
            try:
                plugins._add(entry.name, entry.load()())
            except (Exception, SystemExit) as error:
                plugins._report(entry.name, "was skipped", error)
        return plugins

    def watch(self, task: Task, event: Event) -> None:
        for name, thread in list(self._watchers.items()):
            thread.submit(self._tell, name, task, event)

    async def veto(self, task: Task, call: ToolCall) -> str | None:
        for name, plugin in self._loaded.items():
            try:
                async with asyncio.timeout(VETO_SECONDS):
                    if reason := await plugin.veto(task, call):
                        return f"The plugin '{name}' refused this call: {one_line(str(reason), 2000)}"
            except (Exception, SystemExit) as error:
                # A guard that fails must not let through what it was installed to stop.
                self._report(name, "could not judge a call", error)
                return f"The plugin '{name}' failed while judging this call, so it was not run."
        return None

    def _add(self, name: str, plugin: object) -> None:
        if not isinstance(plugin, Plugin) or not inspect.iscoroutinefunction(plugin.veto):
            raise TypeError("its entry point must name a subclass of Plugin, whose veto is `async`")
        taken = {tool.name for tool in (*_built_in(Tool), *self.tools)}
        for tool in plugin.tools:
            if not issubclass(tool, Tool) or not re.fullmatch(r"[A-Za-z_][\w-]{0,63}", tool.name, re.ASCII):
                raise TypeError(f"{tool.__name__} must be a Tool with a name of letters, digits and underscores")
            if tool.name in taken:
                raise ValueError(f"there is already a tool named {tool.name}")
            tool.model_json_schema()  # fail now, not in every task's first request
            taken.add(tool.name)
        self.tools += plugin.tools
        self._loaded[name] = plugin
        if type(plugin).watch is not Plugin.watch:
            self._watchers[name] = ThreadPoolExecutor(1, f"plugin-{name}")

    def _tell(self, name: str, task: Task, event: Event) -> None:
        try:
            self._loaded[name].watch(task, event)
        except (Exception, SystemExit) as error:
            self._report(name, "failed while watching an event", error)

    def _report(self, name: str, what: str, error: BaseException) -> None:
        """Once for each plugin and kind of failure."""
        opening = f"The plugin '{name}' {what}"
        if not any(problem.startswith(opening) for problem in self.problems):
            _log.error(opening, exc_info=error)
            self.problems.append(f"{opening} ({type(error).__name__}: {one_line(str(error))}). Fix or uninstall it.")


def _built_in(family: type[Tool]) -> Iterator[type[Tool]]:
    """The engine's own tools, all of which the supervisor imports before it loads plugins."""
    for tool in family.__subclasses__():
        if tool.__module__.startswith("sessions.") and hasattr(tool, "name"):
            yield tool
        yield from _built_in(tool)
