"""The environment of a task's commands."""

import os
from collections.abc import Mapping
from pathlib import Path

from sessions.task import PORTS_PER_TASK, Task
from sessions.workspace.git import REPOSITORY_VARIABLES

# With an editable install, the user's virtual environment would import the checkout's code in place of the task's.
_VIRTUAL_ENVIRONMENT = frozenset(
    {"VIRTUAL_ENV", "VIRTUAL_ENV_PROMPT", "UV_PROJECT_ENVIRONMENT", "POETRY_ACTIVE", "PIPENV_ACTIVE"}
)


def command_environment(env: Mapping[str, str], task: Task) -> dict[str, str]:
    """`env`, less whatever points at the user's checkout, plus the task's own ports."""
    dropped = REPOSITORY_VARIABLES | _VIRTUAL_ENVIRONMENT
    own = {name: value for name, value in env.items() if name not in dropped}
    folders = env.get("PATH", os.defpath).split(os.pathsep)
    own["PATH"] = os.pathsep.join(folder for folder in folders if not _is_virtual(Path(folder), env, task))
    if imports := env.get("PYTHONPATH"):
        own["PYTHONPATH"] = os.pathsep.join(_in_worktree(folder, task) for folder in imports.split(os.pathsep))
    own["AGENT_VIEW_TASK"] = task.id
    if task.port:
        own["PORT"] = str(task.port)
        own["AGENT_VIEW_PORTS"] = f"{task.port}-{task.port + PORTS_PER_TASK - 1}"
    return own


def _is_virtual(folder: Path, env: Mapping[str, str], task: Task) -> bool:
    """Whether this folder of PATH belongs to the active virtual environment, or to one kept in the checkout."""
    if (active := env.get("VIRTUAL_ENV")) and folder.parent == Path(active):
        return True
    return folder.is_relative_to(task.repo) and (folder.parent / "pyvenv.cfg").exists()


def _in_worktree(folder: str, task: Task) -> str:
    path = Path(folder)
    return str(task.worktree / path.relative_to(task.repo)) if path.is_relative_to(task.repo) else folder
