"""One run of a task's app, in a spare. Nothing that it writes there can become the task's work, or void its proof."""

import asyncio
import contextlib
import re
import time
from collections.abc import Callable
from typing import NoReturn

from msgspec.structs import replace

from sessions.errors import AgentViewError
from sessions.supervisor.worktrees.checks import Watcher
from sessions.supervisor.worktrees.spares import Spares
from sessions.task import APP_OUTPUT, PORTS_PER_TASK, Task, TriedApp
from sessions.text import as_displayed, one_line
from sessions.workspace.execution.addresses import AppNetwork, choose
from sessions.workspace.execution.executor import Finished

_SILENT_SECONDS, _START_SECONDS = 30, 300
_PRINT_SECONDS = 3  # for an app that ignores $PORT to say which of its ports is meant
_FOR_EVER = 1e9
_KEPT_CHARACTERS, _TAIL_LINES = 20_000, 15
_GIVEN_PORT = re.compile(r"\$\{?PORT\b")  # then what listens sooner is a helper, such as a database
_AT_HOME = "It runs on this machine, not on the cluster, and lacks whatever the task installed there by hand."
_STALE = (
    "What the set-up builds lacks the task's changes, which may not run outside the sandbox. "
    "Build in `run`, or read the diff, run `agent-view setup {}`, then stop the app and try it again."
)


class AppRun:
    def __init__(self, spares: Spares, task: Task, app: TriedApp, report: Callable[[TriedApp], None]) -> None:
        self._spares, self._task, self._app, self._report = spares, task, app, report
        self._printed, self._heard_at = "", 0.0

    async def serve(self) -> NoReturn:
        """Until it is cancelled, which ends all that it started. An error says why the app is not running."""
        task, shells = self._task, self._spares.pool.shells
        output = self._spares.git_worker.worktree(task).home.outputs(task.id) / APP_OUTPUT
        output.unlink(missing_ok=True)
        # The lower half stays free for the agent's servers and for checks, which must never reach this copy.
        ports = range(task.port + PORTS_PER_TASK // 2, task.port + PORTS_PER_TASK)
        here = replace(task, on=None)  # where the user's browser can reach it
        async with self._spares.copy_of(here, self._app.tree, Watcher(self._doing)) as (spare, stale):
            warning = _STALE.format(task.id) if stale else _AT_HOME if task.on else None
            await shells.close(spare.task.id)
            shell = shells.of(replace(spare.task, port=task.port))
            network = await asyncio.to_thread(
                AppNetwork, self._spares.git_worker.worktree(spare.task).folder, ports, shell.sandbox
            )
            with contextlib.closing(network):
                self._doing(f"Starting: {one_line(self._app.command)}")
                line = f"export PORT={network.port} AGENT_VIEW_PORTS={network.port}-{ports[-1]}\n{self._app.command}"
                running = asyncio.create_task(shell.run(line, output=output, timeout=_FOR_EVER, on_output=self._hear))
                try:
                    url = await self._address(network, running)
                    self._report(replace(self._app, activity=None, url=url, warning=warning))
                    await asyncio.wait([running])
                    while not await _has_ended(network, running):
                        await asyncio.sleep(2)
                    raise self._ended(running.result(), "")
                finally:
                    running.cancel()
                    await asyncio.wait([running])

    async def _address(self, network: AppNetwork, running: asyncio.Task[Finished]) -> str:
        began = self._heard_at = deaf_at = time.monotonic()
        while not await _has_ended(network, running):
            listeners, now = await asyncio.to_thread(network.listeners), time.monotonic()
            deaf_at = deaf_at if listeners else now
            await asyncio.sleep(0.2)  # for what it prints as it begins to listen
            patient = now < deaf_at + _PRINT_SECONDS
            insists = _GIVEN_PORT.search(self._app.command) and now < deaf_at + _SILENT_SECONDS
            meant = [each for each in listeners if each.port == network.port or not insists]
            if address := choose(meant, network.port, as_displayed(self._printed), any_will_do=not patient):
                return network.publish(address)
            if not listeners and now > min(self._heard_at + _SILENT_SECONDS, began + _START_SECONDS):
                what = f"listened on no port in {now - began:.0f} seconds, and was stopped. Have it serve on $PORT."
                raise self._failure(what, as_displayed(self._printed))
        raise self._ended(running.result(), " before it listened on a port")

    def _doing(self, activity: str) -> None:
        self._report(replace(self._app, activity=activity))

    def _hear(self, text: str) -> None:
        self._printed, self._heard_at = (self._printed + text)[-_KEPT_CHARACTERS:], time.monotonic()

    def _ended(self, finished: Finished, when: str) -> AgentViewError:
        return self._failure(f"ended with status {finished.status}{when}. {finished.blocked or ''}", finished.text)

    def _failure(self, what: str, output: str) -> AgentViewError:
        tail = "\n".join(output.strip()[-2000:].splitlines()[-_TAIL_LINES:])
        return AgentViewError(f"`{one_line(self._app.command)}` {what.strip()}\n{tail or 'It printed nothing.'}")


async def _has_ended(network: AppNetwork, running: asyncio.Task[Finished]) -> bool:
    """A command that succeeds may have left its server in the background."""
    return running.done() and bool(running.result().status or not await asyncio.to_thread(network.has_processes))
