"""Checks a tree that is no task's own."""

from collections.abc import Callable
from dataclasses import dataclass

from sessions.events import CheckRan
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.worktrees.proof import Proof
from sessions.supervisor.worktrees.setups import SetupError, Setups
from sessions.supervisor.worktrees.trial_checkouts import TrialCheckouts
from sessions.task import Task


@dataclass(frozen=True)
class Watcher:
    activity: Callable[[str], None]
    output: Callable[[str], None]


@dataclass(frozen=True)
class Spares:
    tasks: TaskRegistry
    trials: TrialCheckouts
    setups: Setups
    proof: Proof

    async def check(self, task: Task, commit: str, tree: str, watcher: Watcher) -> CheckRan:
        """Run the task's check on the commit, whose tree is `tree`. If the set-up fails there, that run is returned.

        The whole output is saved among the task's. Nothing is added to its log.
        """
        async with self.trials.holding(task.id, tree):
            try:
                await self.setups.refresh(task.id, accepted=True)
            except SetupError as error:
                return error.ran
            return await self.proof.checks.unlogged(task, task.check or "", "merge", tree=tree)

    async def second_opinion(self, task: Task, commit: str, tree: str, watcher: Watcher) -> CheckRan | None:
        """Before the task is blamed for a failure: the same check, with any cause that lies in the spare removed.

        None if there is no such cause.
        """
        return None
