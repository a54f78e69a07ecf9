"""The environment of a task's commands: the user's own, with whatever named the checkout now naming the task."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from sessions.task import PORTS_PER_TASK, TEAM_FOLDER_VARIABLE
from sessions.workspace.execution.borrowing.cargo import unshared_folders
from sessions.workspace.execution.borrowing.conda import layer_folder
from sessions.workspace.git.gateway import REPOSITORY_VARIABLES
from sessions.workspace.worktree.venvs import is_environment, startup_folder
from sessions.workspace.worktree.worktree import Worktree

_VIRTUAL_ENVIRONMENT = ("VIRTUAL_ENV", "VIRTUAL_ENV_PROMPT", "POETRY_ACTIVE", "PIPENV_ACTIVE")
_NEVER_MOVED = re.compile(r"HOME|XDG_\w+|AGENT_VIEW_\w+|DIRENV_\w+|MISE_TRUSTED_CONFIG_PATHS|CONDA_\w+")
_END_OF_PATH = r"""\s:;,"'"""


def users_environment(worktree: Worktree) -> dict[str, str]:
    """For the user's own git hooks: as they had it, with the task's id and ports."""
    task = worktree.task
    env = {name: value for name, value in worktree.gateway.env.items() if name not in REPOSITORY_VARIABLES}
    env.setdefault("PATH", os.defpath)
    env.pop(TEAM_FOLDER_VARIABLE, None)  # a team's command may have dispatched it
    env["AGENT_VIEW_TASK"] = task.id
    if task.port:
        env |= {"PORT": str(task.port), "AGENT_VIEW_PORTS": f"{task.port}-{task.port + PORTS_PER_TASK - 1}"}
    return env


def setup_environment(worktree: Worktree) -> dict[str, str]:
    """With no virtual environment of the user's, which an install would point at the worktree."""
    env = _pointed(worktree, worktree.path, installing=True)
    if is_environment(layer := layer_folder(worktree)):
        env["PATH"] = _joined(layer / "bin", env["PATH"])
        if is_conda_active(env):  # Poetry and uv would otherwise take conda's
            env["VIRTUAL_ENV"] = str(layer)
    env["PATH"] = _joined(*_own_programs(worktree.path), env["PATH"])
    return env


def command_environment(worktree: Worktree, root: Path | None = None) -> dict[str, str]:
    """`root` is where a sandbox shows the task's files, if that is not at their own path."""
    root, provided = root or worktree.path, worktree.provided
    env = _pointed(worktree, root, installing=False)
    lent = provided.lent_environment
    active = own_environment(worktree) or (Path(provided.stand_ins.get(lent, lent)) if lent else None)
    if active:
        active = root / active.relative_to(worktree.path) if active.is_relative_to(worktree.path) else active
        env["VIRTUAL_ENV"] = str(active)
    # One that the agent makes comes first, but one that is only lent must not displace the one that the user chose.
    first = _own_programs(root)[str(worktree.checkout / ".venv") in provided.lent :]
    shims = [programs_folder(worktree)] if root == worktree.path else []
    env["PATH"] = _joined(*first, *([active / "bin"] if active else []), *shims, env["PATH"])
    if root == worktree.path:
        env["PYTHONPATH"] = _joined(startup_folder(worktree), env.get("PYTHONPATH", ""))
    if worktree.task.team_folder:
        env[TEAM_FOLDER_VARIABLE] = worktree.task.team_folder
    return env


def programs_folder(worktree: Worktree) -> Path:
    return startup_folder(worktree) / "bin"


def own_environment(worktree: Worktree) -> Path | None:
    """The virtual environment that the task's set-up or its agent made."""
    provided = worktree.provided
    users = active_environment(worktree.gateway.env, worktree.checkout)
    places = [worktree.path / name for name in (".venv", "venv", "env")]
    places += [worktree.twin(users)] if users and worktree.twin(users) != users else []
    places += [Path(provided.own_environment)] if provided.own_environment else []
    return next((p for p in places if is_environment(p) and str(p) not in provided.stand_ins.values()), None)


def active_environment(env: Mapping[str, str], checkout: Path) -> Path | None:
    """The virtual environment that the user has activated, or whose programs direnv or mise put on PATH."""
    on_path = (Path(entry).parent for entry in env.get("PATH", "").split(os.pathsep))
    kept_here = (folder for folder in on_path if folder.is_relative_to(checkout))
    for folder in (Path(env.get("VIRTUAL_ENV", "")), *kept_here):
        if folder.is_absolute() and is_environment(folder):
            return folder.parent.resolve() / folder.name
    return None


def is_conda_active(env: Mapping[str, str]) -> bool:
    return bool(env.get("CONDA_PREFIX")) and env.get("CONDA_DEFAULT_ENV") != "base"


def _pointed(worktree: Worktree, root: Path, *, installing: bool) -> dict[str, str]:
    env, pointer = users_environment(worktree), _Pointer(worktree, root)
    active = Path(env.get("VIRTUAL_ENV", "")) / "bin"
    entries = [entry for entry in env["PATH"].split(os.pathsep) if Path(entry) != active]
    if installing:
        entries = [entry for entry in entries if not _is_users_environment(Path(entry).parent, worktree)]
    env["PATH"] = os.pathsep.join(entries)
    for name in _VIRTUAL_ENVIRONMENT:
        env.pop(name, None)
    if Path(env.get("UV_PROJECT_ENVIRONMENT", "")).is_absolute():  # a sync would point it at the worktree
        del env["UV_PROJECT_ENVIRONMENT"]
    for name, value in env.items():
        if not _NEVER_MOVED.fullmatch(name):
            env[name] = pointer.search_path(value) if name.endswith("PATH") and name.isupper() else pointer.text(value)
    if worktree.provided.mise_trusted:
        env["MISE_TRUSTED_CONFIG_PATHS"] = _joined(env.get("MISE_TRUSTED_CONFIG_PATHS", ""), worktree.path)
    return env | unshared_folders(env, worktree.home.sandbox(worktree.task.id) / "cache")


class _Pointer:
    """Rewrites the paths that lie in the checkout."""

    def __init__(self, worktree: Worktree, root: Path) -> None:
        self._worktree, self._root, self._provided = worktree, root, worktree.provided
        names = [worktree.checkout, *_aliases(worktree)]
        any_name = "|".join(re.escape(str(name)) for name in names)
        self._pattern = re.compile(rf"(?<![\w.-])(?:{any_name})(/[^{_END_OF_PATH}]*)?(?![^{_END_OF_PATH}])")

    def text(self, value: str) -> str:
        """Only where the task has that path: the user's own database or key file is not to be lost."""
        return self._pattern.sub(lambda found: self._moved(found, if_present=True), value)

    def search_path(self, value: str) -> str:
        """A folder moves even if the task lacks it, or the checkout's would stand in for what the task deleted."""
        return self._pattern.sub(lambda found: self._moved(found, if_present=Path(found[0]).is_file()), value)

    def _moved(self, found: re.Match[str], *, if_present: bool) -> str:
        rest = found[1] or ""
        path = Path(f"{self._worktree.checkout}{rest}")
        twin = self._worktree.twin(path)
        lent = any(path.is_relative_to(folder) for folder in self._provided.lent)
        if twin == path or ((if_present or lent) and not os.path.lexists(twin)):
            return found[0]
        return f"{self._root}{rest}"


def _aliases(worktree: Worktree) -> list[Path]:
    """A shell knows the checkout by the path that the user took, which may lead through a link."""
    here = Path(worktree.gateway.env.get("PWD", ""))
    return [path for path in (here, *here.parents) if path.is_absolute() and path.resolve() == worktree.checkout]


def _is_users_environment(folder: Path, worktree: Worktree) -> bool:
    return folder.is_relative_to(worktree.checkout) and is_environment(folder)


def _own_programs(root: Path) -> list[Path]:
    return [root / ".venv/bin", root / "node_modules/.bin"]


def _joined(*entries: str | Path) -> str:
    return os.pathsep.join(dict.fromkeys(filter(None, map(str, entries))))
