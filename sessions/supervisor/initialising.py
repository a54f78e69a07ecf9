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
from sessions.home import Home
from sessions.reports import Finding, Trial
from sessions.supervisor import base_failures
from sessions.supervisor.board import Board
from sessions.supervisor.checks import Checks
from sessions.supervisor.commands import Caller, command
from sessions.supervisor.environments import Environments
from sessions.supervisor.placement import Placer
from sessions.supervisor.rehearsal import Rehearsal
from sessions.supervisor.repositories import FILE_NAME, Commands, Repositories
from sessions.supervisor.shells import Shells
from sessions.supervisor.workbench import Workbench
from sessions.task import Task
from sessions.workspace import proposal
from sessions.workspace.git import Git
from sessions.workspace.sandbox import default_permissions

_log = logging.getLogger(__name__)
_UNDER_WAY = "rehearsal"  # facts: the scratch worktrees that have yet to be removed


@dataclass(frozen=True)
class Initialising:
    board: Board
    home: Home
    environments: Environments
    repositories: Repositories
    placer: Placer
    bench: Workbench
    shells: Shells
    checks: Checks

    @command
    async def propose(self, caller: Caller) -> dict[str, str]:
        """What the file already says stands."""
        found = await self.repositories.repository(caller)
        return await asyncio.to_thread(proposal.propose, Git(Path(found.root), caller.env)) | found.commands

    @command
    async def init(self, caller: Caller, commands: dict[str, str] | None) -> AsyncIterator[Trial]:
        """A subscription, so that the trial ends when its client goes."""
        wanted = _commands(await self.propose(caller) if commands is None else commands)
        trial = Trial(commands=wanted.given)
        async with contextlib.aclosing(self._try(caller, wanted)) as steps:
            async for trial in steps:
                yield trial
        if any((finding.subject, finding.level) == ("setup", "error") for finding in trial.findings):
            yield replace(trial, activity=None)
        else:
            yield replace(trial, activity=None, written=str(await self.repositories.write(caller, wanted)))

    async def examine(self, caller: Caller) -> list[Finding]:
        try:
            checkout = await self.repositories.checkout(caller)
        except AgentViewError:
            return []
        try:
            commands = await self.repositories.trusted_commands(checkout.root, str(checkout.git_dir))
            if not commands.given:
                return [Finding("project", "warning", f"It has no commands in {FILE_NAME}. Run `agent-view init`.")]
            return list([trial async for trial in self._try(caller, commands)][-1].findings)
        except AgentViewError as error:
            return [Finding("project", "warning" if isinstance(error, NotTrustedError) else "error", str(error))]

    async def recover(self) -> None:
        for task in self.board.store.recall_all(_UNDER_WAY, Task).values():
            await self._clear_away(task, Rehearsal(task, Commands(), self.bench, self.shells, self.checks))

    async def _try(self, caller: Caller, commands: Commands) -> AsyncGenerator[Trial, None]:
        task = await self._scratch_task(caller, commands)
        self.environments.adopt(task.id, caller.env)
        self.board.store.remember(_UNDER_WAY, task.id, task)
        rehearsal, trial = (
            Rehearsal(task, commands, self.bench, self.shells, self.checks),
            Trial(commands=commands.given),
        )
        try:
            async for step in rehearsal.steps():
                found = () if isinstance(step, str) else (step,)
                trial = replace(trial, findings=trial.findings + found, activity=trial.activity if found else step)
                yield trial
            if any(finding.subject == "check" for finding in trial.findings):
                base_failures.record(self.board.store, task, rehearsal.failure_on_base)
        finally:
            await asyncio.shield(self._clear_away(task, rehearsal))

    async def _scratch_task(self, caller: Caller, commands: Commands) -> Task:
        checkout, task_id = await self.repositories.checkout(caller), f"trial-{secrets.token_hex(3)}"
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
            worktree=self.placer.folder_for(checkout.root, task_id),
            branch=f"agent-view-{task_id}",
            target=checkout.branch,
            base=checkout.commit,
            port=self.placer.free_port(),
            check=commands.check,
            permissions=await asyncio.to_thread(default_permissions, load_config(self.home, caller.env), caller.env),
        )

    async def _clear_away(self, task: Task, rehearsal: Rehearsal) -> None:
        try:
            await rehearsal.clear_away()
        except (AgentViewError, OSError):
            _log.exception("cannot remove %s", task.worktree)
        self.board.store.forget(_UNDER_WAY, task.id)
        self.environments.drop(task.id)


def _commands(given: dict[str, str]) -> Commands:
    try:
        commands = msgspec.convert({name: text.strip() for name, text in given.items()}, Commands)
    except msgspec.ValidationError as error:
        raise AgentViewError(f"{error}. The commands are setup, check, run and teardown.") from error
    if not commands.given:
        raise AgentViewError(
            "No pyproject.toml, package.json, Makefile, Cargo.toml or go.mod in git tells how to test this repository. "
            'Name the command, as in: agent-view init --check "./run-tests"'
        )
    return commands
