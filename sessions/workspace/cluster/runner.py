"""Runs one task's commands on a worker, in its mirror, for as long as it hears from the supervisor."""

import asyncio
import contextlib
import os
import socket
import traceback
from dataclasses import replace
from pathlib import Path
from typing import IO

from sessions.errors import AgentViewError
from sessions.text import one_line, well_formed
from sessions.version import __version__
from sessions.workspace.cluster import messages
from sessions.workspace.cluster.mirror import WorkerMirror
from sessions.workspace.cluster.translation import Translation
from sessions.workspace.cluster.wire import LEASE_SECONDS, Wire, new_cargo
from sessions.workspace.execution import installing, processes
from sessions.workspace.execution.environment import command_environment, setup_environment
from sessions.workspace.execution.executor import Finished
from sessions.workspace.execution.sandbox import Sandbox
from sessions.workspace.execution.shell import Shell

_FORWARD_SECONDS = 0.05
_MOST_UNSENT, _KEPT_UNSENT = 8_000_000, 2_000_000  # bytes of one command's output
_DROPPED = "\n[… output came faster than it could be sent, and some was not kept …]\n".encode()


class WorkerRunner:
    _translation: Translation  # from the first command on

    def __init__(self, wire: Wire, mirror: WorkerMirror) -> None:
        self._wire, self._mirror = wire, mirror
        self._shell = Shell(mirror.worktree.path, {}, mirror.worktree.folder, None, on_spared=self._spared)
        self._shell.tap = self._printed
        self._taken_up: messages.Circumstances | None = None
        self._unsent: dict[str, bytearray] = {}
        self._closed: list[str] = []
        self._running: asyncio.Task[Finished] | None = None
        self._called_off = False

    @classmethod
    async def serve(cls, connection: socket.socket, mirror: WorkerMirror, node: str) -> None:
        """Returns when the supervisor has gone. Whatever still runs is for the caller to end."""
        wire = await Wire.over(connection, LEASE_SECONDS)
        runner = cls(wire, mirror)
        wire.post(messages.RunnerHello(__version__, node, socket.gethostname()))
        wire.keep_alive()
        work = {asyncio.create_task(runner._forward_for_ever())}
        with contextlib.suppress(OSError):
            while True:
                request = await wire.receive()
                runner._called_off = isinstance(request, messages.EndCommand)
                if not runner._called_off:
                    work.add(answering := asyncio.create_task(runner._answer(request, wire.unload())))
                    answering.add_done_callback(work.discard)
                elif runner._running:
                    runner._running.cancel()

    async def _answer(self, request: messages.ClusterMessage, received: IO[bytes]) -> None:
        with received, new_cargo() as cargo:
            try:
                answer = await self._carry_out(request, received, cargo)
            except (AgentViewError, OSError) as error:
                answer = messages.ClusterFault(well_formed(str(error)))
            except Exception as error:
                answer = messages.ClusterFault(
                    f"A bug in Agent View: {one_line(traceback.format_exception(error)[-1])}"
                )
            self._forward()
            with contextlib.suppress(OSError):
                await self._wire.send(answer, cargo)

    async def _carry_out(
        self, request: messages.ClusterMessage, received: IO[bytes], cargo: IO[bytes]
    ) -> messages.ClusterMessage:
        finished, overruled = None, []
        match request:
            case messages.OpenMirror():
                if not request.keep:  # otherwise a server that a set-up has just started goes on
                    await self._shell.close()
                    self._taken_up = None
                return await asyncio.to_thread(self._mirror.open, request.keep, request.object_format)
            case messages.DropMirror():
                await asyncio.to_thread(self._mirror.drop, request.id)
                return messages.Collected(None, None, [], busy=False)
            case messages.RunThere():
                overruled = await asyncio.to_thread(self._mirror.receive, request.lineage, request.shipment, received)
                finished = await self._run(request)
                if not request.collect:
                    return messages.Collected(finished, None, overruled, busy=False)
            case messages.Collect(end_background=True):
                await self._shell.close()
        # Asked first, so that whatever a process wrote before it ended is collected.
        # A daemon is found only by a search, which is too slow to follow every command.
        may_be_busy = self._shell.may_have_processes or isinstance(request, messages.Collect)
        busy = may_be_busy and await asyncio.to_thread(self._has_processes)
        return messages.Collected(finished, await asyncio.to_thread(self._mirror.collect, cargo), overruled, busy)

    def _has_processes(self) -> bool:
        return bool(processes.started_for(self._mirror.worktree.folder))

    async def _run(self, request: messages.RunThere) -> Finished | None:
        """None if it was called off."""
        how, translation = request.launching, await self._take_up(request.circumstances)
        worktree, words = translation.worktree, translation.inward
        before = await asyncio.to_thread(installing.begin, self._mirror.worktree) if how.installs else None
        if self._called_off:
            return None
        self._running = running = asyncio.create_task(
            self._shell.run(
                words(how.command) if isinstance(how.command, str) else list(map(words, how.command)),
                output=worktree.home.outputs(worktree.task.id) / request.output,
                timeout=how.timeout,
                confined=how.confined,
                background=how.background,
                env=setup_environment(worktree) if how.bare else None,
            )
        )
        await asyncio.wait([running])
        finished = None if running.cancelled() else running.result()
        if before:
            await asyncio.to_thread(installing.end, self._mirror.worktree, before)
            if finished and not finished.status:
                await asyncio.to_thread(installing.passed, worktree, str(how.command), confined=not how.bare)
            self._taken_up = None  # so that later commands get the environment that it made
        return finished

    async def _take_up(self, circumstances: messages.Circumstances) -> Translation:
        if self._taken_up != circumstances:
            if self._shell.sandbox and self._shell.sandbox.in_use:
                await self._shell.end_background()
            self._taken_up, self._translation = circumstances, Translation(circumstances, self._mirror.worktree)
            worktree, confined = self._translation.worktree, circumstances.permissions == "sandbox"
            sandbox = Sandbox(worktree, self._translation.sandbox) if confined else None
            self._shell.adopt(command_environment(worktree), sandbox)
        return self._translation

    def _printed(self, output: Path, data: bytes) -> None:
        unsent = self._unsent.setdefault(output.name, bytearray())
        unsent += data
        if len(unsent) > _MOST_UNSENT:
            unsent[_KEPT_UNSENT:-_KEPT_UNSENT] = _DROPPED
        if not data:
            self._closed.append(output.name)

    def _spared(self, sentence: str) -> None:
        self._wire.post(messages.ServerSpared(well_formed(sentence)))

    async def _forward_for_ever(self) -> None:
        while True:
            await asyncio.sleep(_FORWARD_SECONDS)
            if not self._wire.is_backed_up:
                self._forward()

    def _forward(self) -> None:
        ended = self._shell.newly_ended()
        for name, data in self._unsent.items():
            if data:
                self._wire.post(messages.Printed(name, self._translation.outward(bytes(data))))
        for name in self._closed:
            self._wire.post(messages.Printed(name, b""))
        self._unsent, self._closed = {}, []
        for each in ended:
            command, text = (
                os.fsdecode(self._translation.outward(os.fsencode(it))) for it in (each.command, each.text)
            )
            self._wire.post(messages.BackgroundEnded(replace(each, command=command, text=text)))
