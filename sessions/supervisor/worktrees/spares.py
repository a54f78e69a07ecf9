"""Checks a tree that is no task's own, or gives a task's app a copy to run in."""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from pathlib import Path

from sessions.events import CheckRan
from sessions.store.facts import Spare
from sessions.supervisor.worktrees.accepted import AcceptedFiles
from sessions.supervisor.worktrees.checks import Checks, Watcher
from sessions.supervisor.worktrees.git_worker import GitWorker
from sessions.supervisor.worktrees.repositories import Repositories
from sessions.supervisor.worktrees.setups import SetupError
from sessions.supervisor.worktrees.spare_pool import SparePool
from sessions.task import Task
from sessions.workspace.execution.borrowing import additions
from sessions.workspace.execution.executor import Finished
from sessions.workspace.merging.threeway import tree_of
from sessions.workspace.spare import building, given
from sessions.workspace.worktree import snapshots, unversioned
from sessions.workspace.worktree.worktree import Worktree

# A check that reads the name of its branch, or what it says when there is none
_WANTS_A_BRANCH = re.compile(
    r"symbolic.ref|--show-current|--abbrev-ref|detached|not (currently )?on (a|any) branch", re.I
)


@dataclass(frozen=True)
class Spares:
    git_worker: GitWorker
    repositories: Repositories
    checks: Checks
    pool: SparePool
    accepted: AcceptedFiles
    _failed_when_new: set[tuple[str, str | None]] = field(default_factory=set, init=False)  # trees and checks

    async def check(self, task: Task, commit: str, tree: str, watcher: Watcher) -> CheckRan:
        """Run the task's check on the commit, whose tree is `tree`. If the set-up fails there, that run is returned.

        The whole output is saved among the task's. Only a set-up that passes is added to its log.
        """
        return await self._run(task, commit, tree, watcher, None)

    async def second_opinion(self, task: Task, commit: str, tree: str, watcher: Watcher) -> CheckRan | None:
        """Before the task is blamed for a failure: the same check, with any cause that lies in the spare removed.

        None if there is no such cause.
        """
        installed = await asyncio.to_thread(additions.find, self.git_worker.worktree(task))
        stale = (tree, task.check) not in self._failed_when_new and (await self.repositories.commands(task)).setup
        return await self._run(task, commit, tree, watcher, installed) if installed or stale else None

    async def on_base(self, task: Task, tree: str | None) -> tuple[CheckRan, Finished]:
        """In the background: the task's check on its base, with the files of `tree` if there is one.

        Nobody has accepted those, so the set-up sees only the base. Raises `SetupError`.
        """
        nobody = Watcher()
        bare = await asyncio.to_thread(tree_of, self.git_worker.worktree(task).repository, task.base)
        async with self._equipped(task, task.base, bare, nobody, background=True) as (spare, _):
            if tree:
                commit = await self.git_worker.run_on(
                    spare.task, lambda own: snapshots.commit_of(own, tree, [task.base])
                )
                await self.pool.setups.lay_over(spare, commit)
            return await self.checks.in_spare(spare, task, task.check or "", "finish", tree or bare, nobody)

    @contextlib.asynccontextmanager
    async def copy_of(self, task: Task, tree: str, watcher: Watcher) -> AsyncIterator[tuple[Spare, bool]]:
        """The task's own files, which nobody has accepted, with what it installed and built. Raises `SetupError`.

        Also gives whether the set-up has built something from other files than these.
        """
        commit = await self.git_worker.run(task.id, lambda own: snapshots.commit_of(own, tree, [task.base]))
        installed = await asyncio.to_thread(additions.find, self.git_worker.worktree(task))
        async with self._equipped(task, commit, tree, watcher, anew=bool(installed), unread=True) as (spare, _):
            built_from_others = await self.git_worker.run_on(spare.task, lambda copy: given.is_stale(copy, tree))
            await self._hand_over(installed, task, spare)
            source, ignored = self.git_worker.worktree(task), await self.git_worker.run(task.id, _ignored)
            await self.git_worker.run_on(spare.task, lambda copy: additions.fill_in(ignored, source, copy))
            yield spare, built_from_others

    async def _hand_over(self, installed: list[Path] | None, task: Task, spare: Spare) -> None:
        if installed:
            source = self.git_worker.worktree(task)
            await self.git_worker.run_on(spare.task, lambda worktree: _take_over(installed, source, worktree))
            await self.pool.shells.renew(spare.task, changed=True)

    @contextlib.asynccontextmanager
    async def _equipped(
        self,
        task: Task,
        commit: str,
        tree: str,
        watcher: Watcher,
        *,
        background: bool = False,
        anew: bool = False,
        unread: bool = False,
    ) -> AsyncIterator[tuple[Spare, bool]]:
        """A spare that holds the commit, and whether it was made anew. Raises `SetupError`."""
        commands, git = await self.repositories.commands(task), self.git_worker.worktree(task).repository
        setup = commands.setup or ""
        first = await self.accepted.closest(task, tree, setup, unread=unread) or commit
        first_tree = tree if first == commit else await asyncio.to_thread(tree_of, git, first)
        async with self.pool.lease(task, first, setup, background=background) as spare:
            is_new = await self.pool.setups.equip(spare, task, commands, first_tree, watcher, anew=anew)
            if first != commit:
                await self.pool.setups.catch_up(spare, task, setup, commit, tree, watcher)
            yield spare, is_new

    async def _run(
        self,
        task: Task,
        commit: str,
        tree: str,
        watcher: Watcher,
        installed: list[Path] | None,
        *,
        on_a_branch: bool = False,
    ) -> CheckRan:
        """With `installed`, in a spare that is made anew and given those folders of the task's."""
        try:
            async with self._equipped(task, commit, tree, watcher, anew=installed is not None) as (spare, is_new):
                if on_a_branch := on_a_branch or bool(_WANTS_A_BRANCH.search(task.check or "")):
                    await self.git_worker.run_on(spare.task, building.attach)
                await self._hand_over(installed, task, spare)
                ran, _ = await self.checks.in_spare(spare, task, task.check or "", "merge", tree, watcher)
        except SetupError as error:
            self._failed_when_new.add((tree, task.check))
            return error.ran
        if not (ran.passed or on_a_branch) and _WANTS_A_BRANCH.search(ran.text):
            return await self._run(task, commit, tree, watcher, installed, on_a_branch=True)
        if is_new and not ran.passed:
            self._failed_when_new.add((tree, task.check))
        else:
            self._failed_when_new.discard((tree, task.check))
        return ran


def _ignored(worktree: Worktree) -> set[str]:
    if not worktree.intact:
        return set()
    found = unversioned.scan(worktree)
    return found.files | found.outputs


def _take_over(installed: list[Path], source: Worktree, spare: Worktree) -> None:
    given.retire(spare)  # no other task may pass on what this one installed
    additions.copy(installed, source, spare)
