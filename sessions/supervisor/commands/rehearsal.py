"""Tries a repository's commands in a scratch worktree, just as a task would run them."""

import asyncio
import contextlib
import socket
import time
from collections.abc import AsyncIterator, Callable
from typing import TypeVar

from sessions.events import CheckPurpose, CheckRan
from sessions.reports import Finding
from sessions.supervisor.worktrees.repositories import ProjectCommands
from sessions.supervisor.worktrees.services import Worktrees
from sessions.supervisor.worktrees.shells import way_to_lend
from sessions.task import Task
from sessions.text import count, head_and_tail, listing, one_line, well_formed
from sessions.workspace.execution import installing
from sessions.workspace.execution.borrowing import loans
from sessions.workspace.execution.executor import Finished
from sessions.workspace.git import diffs, spoiling
from sessions.workspace.merging import files
from sessions.workspace.worktree import building, hooks, removal, snapshots, trash
from sessions.workspace.worktree.worktree import Worktree

_T = TypeVar("_T")
_CHECK_SECONDS = 1800
_START_SECONDS = 15  # for `run` to answer on its port


class Rehearsal:
    """`task` is in no registry. Each step yields what it is about to do, in words, and then its finding."""

    def __init__(self, task: Task, commands: ProjectCommands, worktrees: Worktrees) -> None:
        self._task, self._commands = task, commands
        self._git_worker, self._shells, self._checks = worktrees.git_worker, worktrees.shells, worktrees.checks
        self.failure_on_base: CheckRan | None = None

    async def steps(self) -> AsyncIterator[str | Finding]:
        commands = self._commands
        yield "Making a scratch worktree"
        tree = await self._do(_build)
        if commands.setup:
            yield f"Setting up: {one_line(commands.setup)}"
            yield (finding := await self._set_up(commands.setup, tree))
            if finding.level == "error":
                return
        await self._do(lambda worktree: loans.lend(worktree, way_to_lend(worktree)))
        await self._shells.renew(self._task, changed=True)
        if lent := self._git_worker.worktree(self._task).provided.lent:
            names = [folder.removeprefix(f"{self._task.repo}/") for folder in lent]
            yield Finding("borrowed", "ok", well_formed(f"Tasks borrow your {listing(names, 4)}."))
        if commands.run:
            yield f"Starting: {one_line(commands.run)}"
            yield await self._start(commands.run)
        if not commands.check:
            yield Finding("check", "warning", "There is none, so no task can be verified. Add `check`.")
            return
        yield f"Checking: {one_line(commands.check)}"
        yield (finding := await self._check(commands.check))
        if finding.level != "error":
            yield "Checking again, with the source files broken"
            yield await self._check_spoiled(commands.check)

    async def clear_away(self) -> None:
        worktree = self._git_worker.worktree(self._task)
        if self._commands.teardown and worktree.intact:
            await self._run(self._commands.teardown, "teardown")
        await self._shells.close(self._task.id)
        await self._do(_remove)
        await asyncio.to_thread(trash.delete, worktree.folder)

    async def _set_up(self, command: str, tree: str) -> Finding:
        before = await self._do(installing.begin)
        try:
            ran = await self._run(command, "setup")
        finally:
            await self._do(lambda worktree: installing.end(worktree, before))
        if not ran.passed:
            return Finding("setup", "error", f"`{one_line(command)}` fails, so no task could start.", ran.text)
        await self._do(lambda worktree: installing.passed(worktree, command))
        return await self._passed(ran, tree)

    async def _check(self, command: str) -> Finding:
        tree = (await self._do(snapshots.scan)).tree
        if (ran := await self._run(command, "finish")).passed:
            return await self._passed(ran, tree)
        self.failure_on_base = ran
        if self._task.permissions == "sandbox" and not (await self._let_out(command, _CHECK_SECONDS)).status:
            cure = "Widen the sandbox, or choose other permissions; see docs/safety.md."
            return Finding("check", "error", f"`{one_line(command)}` fails only in the sandbox. {cure}", ran.text)
        base = self._task.target or self._task.base[:10]
        text = f"`{one_line(command)}` already fails on {base}, before any task has changed it. Mend that first."
        return Finding("check", "error", text, ran.text)

    async def _check_spoiled(self, command: str) -> Finding:
        if not (spoiled := await self._do(_spoil)):
            return Finding("proof", "ok", "There is no source file to break, so the check was not put to the test.")
        broken = count(spoiled, "source file")
        if (await self._run(command, "finish")).passed:
            why = "It runs another copy of the code, or none of it. Tasks will show as untested."
            return Finding("proof", "warning", f"The check still passes with {broken} broken. {why}")
        return Finding("proof", "ok", f"The check fails with {broken} broken, so it runs a task's own code.")

    async def _start(self, command: str) -> Finding:
        running = asyncio.create_task(self._let_out(command, _START_SECONDS))
        try:
            started = time.monotonic()
            while not running.done():
                if await asyncio.to_thread(_answers, self._task.port):
                    took = time.monotonic() - started
                    return Finding("run", "ok", f"`{one_line(command)}` answers on $PORT after {took:.1f}s.")
                await asyncio.wait([running], timeout=0.2)
            finished = running.result()
        finally:
            running.cancel()
            await asyncio.wait([running])
        if finished.status and not finished.timed_out:
            return Finding("run", "warning", f"`{one_line(command)}` fails.", head_and_tail(finished.text, 2000))
        if finished.timed_out:
            return Finding("run", "warning", f"`{one_line(command)}` keeps running, but does not answer on $PORT.")
        return Finding("run", "ok", f"`{one_line(command)}` runs, and ends.")

    async def _passed(self, ran: CheckRan, tree: str) -> Finding:
        subject, text = (
            "setup" if ran.purpose == "setup" else "check",
            f"`{one_line(ran.command)}` passes in {ran.seconds:.1f}s",
        )
        changed = await self._do(
            lambda worktree: diffs.changes(worktree.repository, tree, snapshots.scan(worktree).tree)
        )
        if not changed:
            return Finding(subject, "ok", f"{text}.")
        paths = listing([change.path for change in changed], 4)
        return Finding(subject, "warning", f"{text}, but changes {paths}, which would land with every task.")

    async def _run(self, command: str, purpose: CheckPurpose) -> CheckRan:
        confined = purpose == "finish"
        return await self._checks.unlogged(self._task, command, purpose, confined=confined, seconds=_CHECK_SECONDS)

    async def _let_out(self, command: str, seconds: float) -> Finished:
        output = self._git_worker.worktree(self._task).home.outputs(self._task.id) / "unconfined.log"
        return await self._shells.of(self._task).run(command, output=output, timeout=seconds, confined=False)

    async def _do(self, work: Callable[[Worktree], _T]) -> _T:
        return await self._git_worker.run_on(self._task, work)


def _build(worktree: Worktree) -> str:
    building.ensure(worktree)
    return snapshots.scan(worktree).tree


def _spoil(worktree: Worktree) -> int:
    git, tree = worktree.repository, snapshots.scan(worktree).tree
    if found := spoiling.candidates(git, tree):
        files.switch(worktree.git, tree, spoiling.spoiled(git, tree, found.items()))
    return len(found)


def _remove(worktree: Worktree) -> None:
    worktree.reach("disposable")
    if worktree.git_dir.is_dir():
        hooks.mend(worktree)
        removal.remove_folder(worktree, worktree.task.base)
        removal.remove_branch(worktree)
    trash.delete(worktree.path)


def _answers(port: int) -> bool:
    with contextlib.suppress(OSError), socket.create_connection(("localhost", port), timeout=1):
        return True
    return False
