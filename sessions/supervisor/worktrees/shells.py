"""Each task's executor, kept from round to round so that whatever it started can be ended."""

import contextlib
import sqlite3
from functools import partial
from pathlib import Path

from sessions.config import load_config
from sessions.supervisor.core.environments import Env
from sessions.supervisor.worktrees.git_worker import GitWorker
from sessions.supervisor.worktrees.on_cluster import MirrorRemoval, TaskAtHome
from sessions.task import Task
from sessions.workspace.cluster.access import ClusterAccess
from sessions.workspace.cluster.shell import ClusterShell
from sessions.workspace.execution.borrowing.loans import Way
from sessions.workspace.execution.environment import command_environment, users_environment
from sessions.workspace.execution.executor import Executor
from sessions.workspace.execution.sandbox import Sandbox
from sessions.workspace.execution.shell import Shell
from sessions.workspace.worktree.worktree import Worktree


class Shells:
    def __init__(self, git_worker: GitWorker, cluster: ClusterAccess) -> None:
        self._git_worker, self.cluster = git_worker, cluster
        self.mirror_removal = MirrorRemoval(cluster)
        self._open: dict[str, Executor] = {}

    def of(self, task: Task) -> Executor:
        if task.id not in self._open:
            worktree = self._git_worker.worktree(task)
            env, sandbox = command_environment(worktree), _sandbox(worktree)
            if task.on:
                self._open[task.id] = ClusterShell(env, sandbox, self.cluster, TaskAtHome(self._git_worker, task))
                self._open[task.id].mask = self._git_worker.environments.mask(task)
            else:
                self._open[task.id] = self._shell(worktree, worktree.path, env, sandbox)
        return self._open[task.id]

    def elsewhere(self, task: Task, folder: Path) -> Executor:
        """An unconfined executor with the user's own environment, for the caller to close."""
        worktree = self._git_worker.worktree(task)
        return self._shell(worktree, folder, users_environment(worktree), None)

    async def renew(self, task: Task, *, changed: bool) -> None:
        """Take up the sandbox's latest settings, and whatever has `changed` in what the worktree was given."""
        if shell := self._open.get(task.id):
            worktree = self._git_worker.worktree(task)
            shell.mask = self._git_worker.environments.mask(task)
            old, new = shell.sandbox, _sandbox(worktree)
            if changed or (old and new and old.config != new.config):
                if old and old.in_use:
                    await shell.end_background()
                shell.folder = worktree.path
                shell.adopt(command_environment(worktree), new)

    async def catch_up(self, task_id: str) -> None:
        if shell := self._open.get(task_id):
            await shell.catch_up()

    async def close(self, task_id: str) -> None:
        if shell := self._open.get(task_id):
            await shell.close()
            self._open.pop(task_id, None)

    @property
    def task_ids(self) -> list[str]:
        return list(self._open)

    def report_spared(self, task_id: str, sentence: str) -> None:
        tasks = self._git_worker.tasks
        if tasks.store.task(task_id):  # the stand-in task of a rehearsal has no log
            with contextlib.suppress(sqlite3.OperationalError):  # a full disk must not keep a round from ending
                tasks.warn_once(task_id, sentence)

    def _shell(self, worktree: Worktree, folder: Path, env: Env, sandbox: Sandbox | None) -> Executor:
        shell = Shell(folder, env, worktree.folder, sandbox, on_spared=partial(self.report_spared, worktree.task.id))
        shell.mask = self._git_worker.environments.mask(worktree.task)
        return shell


def way_to_lend(worktree: Worktree) -> Way:
    """Blocks, so call it in a thread."""
    if not (sandbox := _sandbox(worktree)):
        return "copy"
    return "mount" if sandbox.covers_checkout else "link"


def _sandbox(worktree: Worktree) -> Sandbox | None:
    if worktree.task.permissions != "sandbox":
        return None
    return Sandbox(worktree, load_config(worktree.home, worktree.gateway.env).sandbox)
