"""`init`: propose a repository's commands, try them, and write them down. `doctor` has the same trial."""

import asyncio
import contextlib
import logging
import secrets
from collections.abc import AsyncGenerator, AsyncIterator
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from goals import Goal
from sessions.config import load_config
from sessions.errors import AgentViewError, NotTrustedError
from sessions.reports import Finding, Trial
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.store import facts
from sessions.supervisor.commands.rehearsal import Rehearsal
from sessions.supervisor.core.services import Core
from sessions.supervisor.worktrees import base_failures
from sessions.supervisor.worktrees.repositories import FILE_NAME, ProjectCommands
from sessions.supervisor.worktrees.services import Worktrees
from sessions.task import Task
from sessions.workspace.execution import proposal
from sessions.workspace.execution.sandbox import default_permissions
from sessions.workspace.git.gateway import Git

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Initialising:
    core: Core
    worktrees: Worktrees

    @calls.Propose.handler
    async def propose(self, call: calls.Propose, caller: Caller) -> dict[str, str]:
        """What the file already says stands."""
        found = await self.worktrees.repositories.repository(calls.GetRepository(), caller)
        return await asyncio.to_thread(proposal.propose, Git(Path(found.root), caller.env)) | found.commands

    @calls.Init.handler
    async def init(self, call: calls.Init, caller: Caller) -> AsyncIterator[Trial]:
        """A subscription, so that the trial ends when its client goes."""
        wanted = _commands(await self.propose(calls.Propose(), caller) if call.commands is None else call.commands)
        trial = Trial(commands=wanted.given)
        async with contextlib.aclosing(self._try(caller, wanted)) as steps:
            async for trial in steps:
                yield trial
        if any((finding.subject, finding.level) == ("setup", "error") for finding in trial.findings):
            yield replace(trial, activity=None)
        else:
            yield replace(trial, activity=None, written=str(await self.worktrees.repositories.write(caller, wanted)))

    async def examine(self, caller: Caller) -> list[Finding]:
        try:
            checkout = await self.worktrees.repositories.checkout(caller)
        except AgentViewError:
            return []
        try:
            commands = await self.worktrees.repositories.trusted_commands(checkout.root, str(checkout.git_dir))
            if not commands.given:
                return [Finding("project", "warning", f"It has no commands in {FILE_NAME}. Run `agent-view init`.")]
            return list([trial async for trial in self._try(caller, commands)][-1].findings)
        except AgentViewError as error:
            return [Finding("project", "warning" if isinstance(error, NotTrustedError) else "error", str(error))]

    async def recover(self) -> None:
        for task in self.core.tasks.store.all(facts.REHEARSAL).values():
            await self._clear_away(task, Rehearsal(task, ProjectCommands(), self.worktrees))

    async def _try(self, caller: Caller, commands: ProjectCommands) -> AsyncGenerator[Trial, None]:
        task = await self._scratch_task(caller, commands)
        self.core.environments.adopt(task.id, caller.env)
        self.core.tasks.store.put(facts.REHEARSAL, task.id, task)
        rehearsal, trial = Rehearsal(task, commands, self.worktrees), Trial(commands=commands.given)
        try:
            async for step in rehearsal.steps():
                found = () if isinstance(step, str) else (step,)
                trial = replace(trial, findings=trial.findings + found, activity=trial.activity if found else step)
                yield trial
            if any(finding.subject == "check" for finding in trial.findings):
                base_failures.record(self.core.tasks.store, task, rehearsal.failure_on_base)
        finally:
            await asyncio.shield(self._clear_away(task, rehearsal))

    async def _scratch_task(self, caller: Caller, commands: ProjectCommands) -> Task:
        checkout, task_id = await self.worktrees.repositories.checkout(caller), f"trial-{secrets.token_hex(3)}"
        if checkout.commit is None:
            raise AgentViewError(
                f"{checkout.root} has no commits yet, and a trial starts from one. Make a first commit."
            )
        return Task(
            id=task_id,
            title="Trial",
            goal=Goal("Trial"),
            repo=str(checkout.root),
            git_dir=str(checkout.git_dir),
            worktree=self.worktrees.allocator.folder_for(checkout.root, task_id),
            branch=f"agent-view-{task_id}",
            target=checkout.branch,
            base=checkout.commit,
            port=self.worktrees.allocator.free_port(),
            check=commands.check,
            permissions=await asyncio.to_thread(
                default_permissions, load_config(self.core.home, caller.env), caller.env
            ),
        )

    async def _clear_away(self, task: Task, rehearsal: Rehearsal) -> None:
        try:
            await rehearsal.clear_away()
        except (AgentViewError, OSError):
            _log.exception("cannot remove %s", task.worktree)
        self.core.tasks.store.drop(facts.REHEARSAL, task.id)
        self.core.environments.drop(task.id)


def _commands(given: dict[str, str]) -> ProjectCommands:
    try:
        commands = msgspec.convert({name: text.strip() for name, text in given.items()}, ProjectCommands)
    except msgspec.ValidationError as error:
        raise AgentViewError(f"{error}. The commands are setup, check, run and teardown.") from error
    if not commands.given:
        raise AgentViewError(
            "No pyproject.toml, package.json, Makefile, Cargo.toml or go.mod in git tells how to test this repository. "
            'Name the command, as in: agent-view init --check "./run-tests"'
        )
    return commands
