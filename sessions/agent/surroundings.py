"""Where the task is and what it may do, so that the model spends no step on finding out."""

import os
import platform
import time
from pathlib import Path

from sessions.spelling import names_in
from sessions.text import listing, well_formed
from sessions.tools.commands import READ_ONLY_GIT
from sessions.tools.round_context import RoundContext
from sessions.workspace.worktree.provided import Provided

_MAX_NAMES = 50
_ON_THE_CLUSTER = (
    "Commands run on a worker of a cluster, in a mirror of the worktree that is brought in step before and after each. "
    "Only commands reach its /tmp and caches such as .venv, and only the file tools reach a team's folder. Git has no "
    "history there, and commits made there are not kept."
)


def surroundings(job: RoundContext) -> str:
    """It changes with the day, the base and the settings, and not with the work. It blocks."""
    task, sandbox = job.task, job.shell.sandbox
    root = sandbox.root if sandbox else job.worktree
    if root == Path(task.repo):
        copy = "It is your own copy, shown at the path of the user's checkout."
    else:
        copy = f"It is your own copy of {task.repo}, which you must leave alone."
    target = f" of {task.target}" if task.target else ""
    lines = [
        "[Where you are]",
        f"Worktree: {root}, where commands start. {copy}",
        f"Branch: {task.branch}, from commit {task.base[:12]}{target}. `git diff {task.base[:12]}` shows your edits.",
        f"System: {_system()}. Today is {time.strftime('%Y-%m-%d')}.",
        _dependencies(job),
        _permissions(job),
        _ON_THE_CLUSTER if task.on else "",
        "Whatever you leave running is ended when the task finishes or stops.",
        "If the Goal names a check, task_finish runs it for you.",
    ]
    return well_formed("\n".join(filter(None, lines)))


def top_level(job: RoundContext) -> str:
    names = sorted(set(names_in(job.worktree)) - {".git"}, key=lambda name: (name.startswith("."), name))
    marked = [f"{name}/" if (job.worktree / name).is_dir() else name for name in names]
    return listing(sorted(marked, key=lambda name: not name.endswith("/")), _MAX_NAMES)


def _system() -> str:
    name = f"macOS {version}" if (version := platform.mac_ver()[0]) else platform.system()
    return f"{name} on {platform.machine()}"


def _dependencies(job: RoundContext) -> str:
    provided = Provided.read(job.home.task_folder(job.task.id))
    inside = [
        os.path.relpath(path, job.task.repo) for path in provided.lent if Path(path).is_relative_to(job.task.repo)
    ]
    sentences = [
        "The project's set-up has been run." if provided.setup else "",
        f"Dependencies are installed in {listing(inside)}." if inside else "",
        "The project's Python environment is active." if "VIRTUAL_ENV" in job.shell.env else "",
    ]
    return " ".join(filter(None, sentences))


def _permissions(job: RoundContext) -> str:
    if sandbox := job.shell.sandbox:
        return f"{sandbox.limits} {READ_ONLY_GIT}"
    if job.task.permissions == "ask":
        return "There is no sandbox. Commands wait for the user's approval, and the file tools do not: prefer those."
    return "There is no sandbox: commands run as the user, with the network."
