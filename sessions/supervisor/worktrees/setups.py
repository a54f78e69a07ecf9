"""Keeps a worktree's dependencies true to its lock files: by the set-up command, or by a loan of the user's."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from sessions.errors import AgentViewError, NotTrustedError
from sessions.events import CheckRan, Notice
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.worktrees.accepted import AcceptedFiles
from sessions.supervisor.worktrees.checks import Checks
from sessions.supervisor.worktrees.git_worker import GitWorker
from sessions.supervisor.worktrees.repositories import FILE_NAME, ProjectCommands, Repositories
from sessions.supervisor.worktrees.shells import Shells, way_to_lend
from sessions.supervisor.worktrees.trial_checkouts import TrialCheckouts
from sessions.task import Task
from sessions.text import head_and_tail, listing
from sessions.workspace.execution import installing
from sessions.workspace.execution.borrowing import conda, loans
from sessions.workspace.merging.threeway import tree_of
from sessions.workspace.worktree import pristine, snapshots, trash
from sessions.workspace.worktree.worktree import Worktree

Leave = Callable[[str, str], Awaitable[bool]]  # asks whether a command may run outside the sandbox, and says why


class SetupError(AgentViewError):
    def __init__(self, ran: CheckRan) -> None:
        super().__init__(
            f"The setup command of {FILE_NAME} failed. Put it right, then continue the task.\n"
            f"$ {ran.command}\n{head_and_tail(ran.text.strip(), 1000)}"
        )
        self.ran = ran


class RefusedError(AgentViewError):
    def __init__(self, files: list[str]) -> None:
        super().__init__(
            f"The project's set-up has to run again for {listing(files)}, and the user did not allow that. "
            "Undo that change, or ask them."
        )


@dataclass(frozen=True)
class Setups:
    tasks: TaskRegistry
    git_worker: GitWorker
    repositories: Repositories
    checks: Checks
    shells: Shells
    trials: TrialCheckouts
    accepted: AcceptedFiles

    async def refresh(self, task_id: str, *, accepted: bool = False, leave: Leave | None = None) -> bool:
        """Run the set-up if it is due, and return whether it was.

        A set-up runs the task's code unconfined, so a confined agent must not be able to set it off. For lock files
        of the agent's it waits until the user has `accepted` the work, or it tries the sandbox and then asks `leave`.
        """
        task = self.tasks.get(task_id)
        commands = await self._commands(task)
        if not commands.setup or not await self._is_due(task, commands.setup):
            return False
        if self.git_worker.worktree(task).stage != "ready" and await self._start_on_base(task, commands, accepted):
            return True
        suspects = [] if accepted else await self._changed_by_confined_agent(task, commands.setup)
        if suspects and leave:
            self.git_worker.worktree(task).provide(set_off_by_agent=True)
        if not suspects:
            ran = await self._run(task, commands)
        elif not leave:
            return False
        elif not (ran := await self._run(task, commands, confined=True)).passed:
            who = "team" if task.team or task.parent else "task"
            why = f"The {who} changed {listing(suspects)}, and the set-up fails in the sandbox. To run it outside it"
            if not await leave(commands.setup, why):
                raise RefusedError(suspects)
            ran = await self.accepted.allow(task, partial(self._run, task, commands))
        if not ran.passed:
            raise SetupError(ran)
        return True

    async def run_now(self, task: Task) -> CheckRan:
        commands = await self.repositories.commands(task)
        if not commands.setup:
            raise AgentViewError(f"{FILE_NAME} has no setup command. Add one, or run `agent-view init`.")
        return await self.accepted.allow(task, partial(self._run, task, commands))

    async def tear_down(self, task: Task) -> None:
        if not (teardown := (await self.repositories.commands(task)).teardown):
            return
        if not (base := self.accepted.base_for(task)):
            await self.checks.run(task.id, teardown, "teardown", confined=False)
            return
        self.git_worker.environments.require_variables(task)
        await self.shells.close(task.id)
        try:
            copy = await self.git_worker.run(task.id, lambda worktree: _untouched(worktree, base))
            self.tasks.record(task.id, await self.checks.unlogged(copy.task, teardown, "teardown", confined=False))
        finally:
            await self.git_worker.run(task.id, pristine.remove)

    async def lend(self, task_id: str) -> None:
        changed = await self.git_worker.run(task_id, lambda worktree: loans.lend(worktree, way_to_lend(worktree)))
        await self.shells.renew(self.tasks.get(task_id), changed=changed)

    async def _commands(self, task: Task) -> ProjectCommands:
        try:
            return await self.repositories.commands(task)
        except AgentViewError as error:
            if self.git_worker.worktree(task).stage != "ready":
                raise
            cause = "" if isinstance(error, NotTrustedError) else "The set-up may be out of date. "
            self.tasks.warn_once(task.id, f"{cause}{error}")
            return ProjectCommands()

    async def _is_due(self, task: Task, command: str) -> bool:
        worktree = self.git_worker.worktree(task)
        if worktree.stage != "ready":
            return True
        now = await asyncio.to_thread(installing.digest, worktree, command)
        if worktree.provided.setup is None:  # an earlier release may have run it, and kept no record
            runs = (run for run in self.tasks.store.events_of(task.id, CheckRan) if not run.tree)  # not a spare's
            if any((run.purpose, run.command, run.passed) == ("setup", command, True) for run in runs):
                await self.git_worker.run(task.id, lambda worktree: installing.adopt(worktree, now))
        return worktree.provided.setup != now

    async def _start_on_base(self, task: Task, commands: ProjectCommands, accepted: bool) -> bool:
        """False unless it is confined, and its new worktree has work in it: its team's, or as after an import."""
        setup, git, tree = commands.setup or "", self.git_worker.worktree(task).repository, task.tree or task.base
        confined = task.permissions == "sandbox" and not accepted
        unread = confined and await asyncio.to_thread(lambda: tree_of(git, tree) != tree_of(git, task.base))
        if not (commit := await self.accepted.closest(task, tree, setup, unread=unread)):
            return False
        async with self.trials.holding(task.id, await asyncio.to_thread(tree_of, git, commit), forced=True):
            if not (ran := await self._run(task, commands)).passed:
                raise SetupError(ran)
        if await self._is_due(task, setup):  # if this fails, it is still due when the task finishes
            await self._run(task, commands, confined=True)
            await self.lend(task.id)
        return True

    async def _changed_by_confined_agent(self, task: Task, command: str) -> list[str]:
        worktree = self.git_worker.worktree(task)
        if task.permissions != "sandbox" or worktree.stage != "ready" or worktree.provided.setup is None:
            return []
        leads_base = self.accepted.base_for(task)
        old, new = leads_base or task.base, task.tree or task.base
        if task.team:  # parts may have landed since its last checkpoint
            new = (await self.git_worker.run(task.id, snapshots.scan)).tree
        changed = await asyncio.to_thread(installing.changed_inputs, worktree.repository, old, new, command)
        # Where it may have been set up on later files than that base, a return to it is a change too.
        return changed or (["the dependencies"] if leads_base or worktree.provided.set_off_by_agent else [])

    async def _run(self, task: Task, commands: ProjectCommands, *, confined: bool = False) -> CheckRan:
        setup, again = commands.setup or "", self.git_worker.worktree(task).provided.setup is not None
        await self.shells.of(task).end_background()
        if again and commands.teardown and not confined:  # a set-up may count on a clean slate, as `createdb` does
            await self.checks.run(task.id, commands.teardown, "teardown", confined=False)
        self.tasks.record(task.id, verified=False)
        before = await self.git_worker.run(task.id, lambda worktree: installing.begin(worktree, confined=confined))
        try:
            if confined:
                await self.lend(task.id)
            ran = await self.checks.run(task.id, setup, "setup", confined=confined)
        finally:
            mended = await self.git_worker.run(task.id, lambda worktree: installing.end(worktree, before))
        if mended:
            text = f"The set-up pointed your git hooks at this worktree, so they were put back: {listing(mended)}."
            self.tasks.record(task.id, Notice(text=text))
        if ran.passed:
            await self.git_worker.run(task.id, lambda worktree: installing.passed(worktree, setup, confined=confined))
            await self.lend(task.id)
            await self.shells.renew(task, changed=True)
        return ran


def _untouched(worktree: Worktree, commit: str) -> Worktree:
    """A teardown's environment leads to these two folders, which a confined agent can write."""
    trash.delete(conda.layer_folder(worktree))
    trash.delete(worktree.home.sandbox(worktree.task.id) / "cache")
    return pristine.make(worktree, commit)
