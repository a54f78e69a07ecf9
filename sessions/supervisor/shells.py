"""Each task's launcher, kept from round to round so that whatever it started can be ended."""

from pathlib import Path

from sessions.config import load_config
from sessions.home import Home
from sessions.supervisor.environments import Environments
from sessions.task import Task
from sessions.workspace.environment import command_environment
from sessions.workspace.sandbox import Sandbox
from sessions.workspace.shell import Shell


class Shells:
    def __init__(self, home: Home, environments: Environments) -> None:
        self._home, self._environments = home, environments
        self._open: dict[str, Shell] = {}

    def of(self, task: Task) -> Shell:
        if task.id not in self._open:
            self._open[task.id] = self.elsewhere(task, Path(task.worktree))
        return self._open[task.id]

    def elsewhere(self, task: Task, folder: Path) -> Shell:
        """A launcher with the task's environment and confinement, for the caller to close."""
        env = command_environment(self._environments.keyless(task), task)
        sandbox = None
        if task.permissions == "sandbox":
            sandbox = Sandbox.for_task(task, self._home, load_config(self._home, env).sandbox, env)
        return Shell(folder, env, self._home.task_folder(task.id), sandbox)

    async def close(self, task_id: str) -> None:
        if shell := self._open.get(task_id):
            await shell.close()
            self._open.pop(task_id, None)

    @property
    def task_ids(self) -> list[str]:
        return list(self._open)
