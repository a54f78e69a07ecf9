"""Each task's launcher, kept from round to round so that whatever it started can be ended."""

from pathlib import Path

from sessions.config import load_config
from sessions.supervisor.workbench import Workbench
from sessions.task import Task
from sessions.workspace.borrowing.loans import Way
from sessions.workspace.environment import command_environment, users_environment
from sessions.workspace.sandbox import Sandbox
from sessions.workspace.shell import Shell
from sessions.workspace.worktree import Worktree


class Shells:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._open: dict[str, Shell] = {}

    def of(self, task: Task) -> Shell:
        if task.id not in self._open:
            worktree = self._bench.worktree(task)
            self._open[task.id] = Shell(
                worktree.path, command_environment(worktree), worktree.folder, _sandbox(worktree)
            )
        return self._open[task.id]

    def elsewhere(self, task: Task, folder: Path) -> Shell:
        """An unconfined launcher with the user's own environment, for the caller to close."""
        worktree = self._bench.worktree(task)
        return Shell(folder, users_environment(worktree), worktree.folder, None)

    async def renew(self, task: Task, *, changed: bool) -> None:
        """Take up the sandbox's latest settings, and whatever has `changed` in what the worktree was given."""
        if shell := self._open.get(task.id):
            worktree = self._bench.worktree(task)
            old, new = shell.sandbox, _sandbox(worktree)
            if changed or (old and new and old.config != new.config):
                if old and old.in_use:
                    await shell.end_background()
                shell.adopt(command_environment(worktree), new)

    async def close(self, task_id: str) -> None:
        if shell := self._open.get(task_id):
            await shell.close()
            self._open.pop(task_id, None)

    @property
    def task_ids(self) -> list[str]:
        return list(self._open)


def way_to_lend(worktree: Worktree) -> Way:
    """It blocks."""
    if not (sandbox := _sandbox(worktree)):
        return "copy"
    return "mount" if sandbox.covers_checkout else "link"


def _sandbox(worktree: Worktree) -> Sandbox | None:
    if worktree.task.permissions != "sandbox":
        return None
    return Sandbox(worktree, load_config(worktree.home, worktree.gateway.env).sandbox)
