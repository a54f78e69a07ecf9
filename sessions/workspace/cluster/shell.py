"""The `Executor` that runs commands on a worker. Programs with pipes, such as MCP servers, stay on this machine."""

import asyncio
import contextlib
import logging
import shlex
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from sessions.config import SandboxConfig
from sessions.errors import AgentViewError
from sessions.workspace.cluster.access import ClusterAccess
from sessions.workspace.cluster.line import WorkerLine
from sessions.workspace.cluster.messages import Launching
from sessions.workspace.cluster.record import MirrorRecord
from sessions.workspace.cluster.tenancy import HomeSide, Tenancy
from sessions.workspace.execution.executor import Ended, Finished, WorkerLostError
from sessions.workspace.execution.sandbox import Sandbox
from sessions.workspace.execution.shell import Shell

_log = logging.getLogger(__name__)
_T = TypeVar("_T")
IDLE_SECONDS = 30  # then its share goes back, so that a task which waits for the user or its parts holds up no other
_STOP_SECONDS = 20  # for a worker to say that a command has ended; otherwise its lease sees to that


class ClusterShell(Shell):
    def __init__(self, env: Mapping[str, str], sandbox: Sandbox | None, access: ClusterAccess, home: HomeSide) -> None:
        super().__init__(home.worktree.path, env, home.worktree.folder, sandbox, on_spared=home.warn)
        self._access, self._home = access, home
        self._tenancy: Tenancy | None = None
        self._turn = asyncio.Lock()
        self._ended: list[Ended] = []
        self._idling: asyncio.Task[None] | None = None

    async def run(
        self,
        command: str | Sequence[str],
        *,
        output: Path,
        timeout: float,
        on_output: Callable[[str], None] | None = None,
        confined: bool = True,
        background: bool = False,
        env: Mapping[str, str] | None = None,
        team_folder: bool = True,
        installs: bool = False,
    ) -> Finished:
        """`env` is for this machine, so the worker makes a set-up's environment in its place."""
        launching = Launching(
            command=command if isinstance(command, str) else list(command),
            timeout=timeout,
            confined=confined,
            background=background,
            bare=env is not None,
            installs=installs,
        )
        async with self._turn:
            tenancy = await self._housed(on_output)
            config = self.sandbox.config if self.sandbox else SandboxConfig()
            finished = await self._see_through(tenancy, tenancy.run(launching, config, output, on_output))
            assert finished
            if finished.running:
                tenancy.line.left_running(command if isinstance(command, str) else shlex.join(command))
            return finished

    def newly_ended(self) -> list[Ended]:
        ended, self._ended = self._ended, []
        return [replace(each, text=self.mask.hide(each.text)) for each in ended]

    async def catch_up(self) -> None:
        async with self._turn:
            await self._collect(end_background=False)

    async def end_background(self) -> None:
        async with self._turn:
            await self._collect(end_background=True)

    async def close(self) -> None:
        async with self._turn:
            try:
                async with asyncio.timeout(_STOP_SECONDS):
                    await self._collect(end_background=True)
            except (AgentViewError, OSError) as error:
                self._home.warn(f"What background commands last wrote on the worker did not get here. {error}")
            await self._move_out()
        await super().close()

    async def _housed(self, on_output: Callable[[str], None] | None) -> Tenancy:
        if self._tenancy and self._tenancy.line.is_open:
            return self._tenancy
        worktree, waited = self._home.worktree, False

        def on_wait() -> None:
            nonlocal waited
            if not waited and on_output:
                on_output("[Waiting for a worker]\n")
            waited = True
            self._home.waiting(True)

        try:
            node = MirrorRecord.read(worktree.folder).node
            share = await self._access.share(worktree.gateway.env, worktree.task.id, node, on_wait)
        finally:
            self._home.waiting(False)
        line = WorkerLine(share, lambda ended: self._ended.append(ended), self._home.warn)
        tenancy = Tenancy(line, self._home, self.mask)
        self._home.placed(share.name)
        await self._see_through(tenancy, tenancy.move_in())
        return tenancy

    async def _see_through(self, tenancy: Tenancy, work: Awaitable[_T]) -> _T:
        """When this is cancelled, the command is ended, and what it wrote until then is brought home."""
        self._stop_idling()
        working, self._tenancy = asyncio.ensure_future(work), None
        try:
            return await asyncio.shield(working)
        except WorkerLostError:
            self._home.warn(f"The worker {tenancy.line.name} was lost. The task's files are as they were before.")
            self._home.placed(None)
            raise
        except asyncio.CancelledError:
            tenancy.call_off()
            await asyncio.wait([working], timeout=_STOP_SECONDS)
            raise
        finally:
            if working.done() and not working.exception():
                self._tenancy, self._idling = tenancy, asyncio.create_task(self._leave_when_idle())
            else:
                await tenancy.line.close()
                await asyncio.gather(working, return_exceptions=True)

    async def _collect(self, *, end_background: bool, in_any_case: bool = False) -> None:
        if (tenancy := self._tenancy) and tenancy.line.is_open and (tenancy.busy or in_any_case):
            with contextlib.suppress(WorkerLostError):
                await self._see_through(tenancy, tenancy.collect(end_background=end_background))

    async def _leave_when_idle(self) -> None:
        await asyncio.sleep(IDLE_SECONDS)
        async with self._turn:
            try:
                await self._collect(end_background=False, in_any_case=True)  # a daemon may be running
            except (AgentViewError, OSError):
                _log.exception("cannot collect from a worker")
            if not (self._tenancy and self._tenancy.busy):
                await self._move_out()

    async def _move_out(self) -> None:
        self._stop_idling()
        tenancy, self._tenancy = self._tenancy, None
        if tenancy:
            await tenancy.line.close()

    def _stop_idling(self) -> None:
        if self._idling and self._idling is not asyncio.current_task():
            self._idling.cancel()
