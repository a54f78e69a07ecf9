"""Which files the user has accepted for a confined team's commands to run on outside the sandbox.

A part starts, lands and is put away without the user, on files that its team wrote. So its set-up, its teardown and
the `post-checkout` hook see only the lead's base, or files on which the user has let the set-up run.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from sessions.events import CheckRan
from sessions.store import facts
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.worktrees.git_worker import GitWorker
from sessions.task import Task
from sessions.workspace.execution import installing
from sessions.workspace.merging.threeway import tree_of
from sessions.workspace.worktree import snapshots


@dataclass(frozen=True)
class AcceptedFiles:
    tasks: TaskRegistry
    git_worker: GitWorker

    def base_for(self, task: Task) -> str | None:
        """The lead's. None unless the task is a confined part."""
        return self.tasks.get(task.parent).base if task.parent and task.permissions == "sandbox" else None

    async def closest(self, task: Task, tree: str, setup: str, *, unread: bool = False) -> str | None:
        """The commit whose lock files are most like the tree's, or better one that has that very tree.

        None unless the task is a confined part, or is confined and the user has left the tree `unread`.
        """
        base = self.base_for(task) or (task.base if unread and task.permissions == "sandbox" else None)
        git = self.git_worker.worktree(task).repository
        if not (base and (allowed := self._allowed(task))):
            return base

        def choose() -> str:
            commits = [base, *filter(None, reversed(git.resolve(*allowed)))]  # `git gc` takes them in the end
            commits.sort(key=lambda commit: tree_of(git, commit) != tree)
            return min(commits, key=lambda commit: len(installing.changed_inputs(git, commit, tree, setup)))

        return await asyncio.to_thread(choose)

    async def allow(self, task: Task, set_up: Callable[[], Awaitable[CheckRan]]) -> CheckRan:
        """Run a set-up that the user has allowed. If it passes, nobody need ask about these files again."""
        if task.permissions != "sandbox":
            return await set_up()
        commit = await self.git_worker.run(
            task.id, lambda worktree: snapshots.commit_of(worktree, snapshots.scan(worktree).tree, [task.base])
        )
        if (ran := await set_up()).passed:
            self.tasks.store.put(facts.SET_UP_ALLOWED, task.parent or task.id, [*self._allowed(task), commit])
        return ran

    def _allowed(self, task: Task) -> list[str]:
        return self.tasks.store.get(facts.SET_UP_ALLOWED, task.parent or task.id) or []
