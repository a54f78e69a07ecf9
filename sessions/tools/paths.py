"""Which paths the file tools may touch."""

import contextlib
import difflib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from sessions.spelling import as_on_disk, names_in
from sessions.task import TEAM_FOLDER_VARIABLE
from sessions.tools.guidance.of_round import readable_places
from sessions.tools.round_context import RoundContext
from sessions.tools.tool import ToolError
from sessions.workspace.worktree import trash

_MAX_PATH = 1024
_MAX_COMPARED = 5000
_TEAM_FOLDER = re.compile(rf"^\$\{{?{TEAM_FOLDER_VARIABLE}\}}?(?=/|$)")


def writable(job: RoundContext, path: str) -> Path:
    """The real path that `path` leads to: one of the task's own files, its temporary ones or its team's."""
    if borrowed(job, real := as_commands_see(job, path)):
        raise ToolError(
            f"{path} is among the user's installed dependencies, where no change would land. Change the project's "
            "own files."
        )
    _require_at_home(job, path, real)
    return _own(job, path, real, job.worktree.resolve())


def _require_at_home(job: RoundContext, path: str, real: Path) -> None:
    root = job.worktree.resolve()
    absent = job.task.on and real.is_relative_to(root) and not real.exists()
    if absent and (caches := trash.CACHES & set(real.relative_to(root).parts)):
        raise ToolError(f"{path} is in {min(caches)}, which stays on the cluster's worker. Reach it with shell.")


def _own(job: RoundContext, path: str, real: Path, root: Path) -> Path:
    shared = [Path(job.task.team_folder).resolve()] if job.task.team_folder else []
    if top := next(filter(real.is_relative_to, (root, *shared)), None):
        if ".git" in map(str.lower, real.parts[len(top.parts) :]):
            raise ToolError(f"{path} is git's own data, which the file tools do not touch. Run git with shell.")
        return real
    if real.is_relative_to(job.task.repo):
        copy = real.relative_to(job.task.repo)
        raise ToolError(f"{path} is in the user's checkout, outside the worktree. Your copy's path is {copy}")
    if job.shell.sandbox and (temporary := job.shell.sandbox.temporary(real)):
        return temporary
    raise ToolError(f"{path} is outside the worktree. Use a path relative to its root, or reach the file with shell.")


def readable(job: RoundContext, path: str) -> Path:
    """Like `writable`, but saved output, skills and borrowed dependencies may be read too."""
    root, real = job.worktree.resolve(), as_commands_see(job, path)
    if not (real.is_relative_to(root) and real.exists()):
        if real.is_relative_to(job.outputs.resolve()):
            return real
        # A skill that is not committed is in the checkout alone, and the sandbox gives that path to the worktree.
        other = _real(job.task.repo / real.relative_to(root)) if real.is_relative_to(root) else real
        if any(other.is_relative_to(place.resolve()) for place in readable_places(job)):
            return other
    return borrowed(job, real) or _own(job, path, real, root)


def as_commands_see(job: RoundContext, path: str) -> Path:
    """Without links, and with the worktree in place of the checkout where the sandbox shows it there."""
    if "\0" in path or len(path) > _MAX_PATH:
        raise ToolError("That path holds a NUL character, or is too long. Give one file's path.")
    path = re.sub(r"^~(?=/)", lambda _: job.env.get("HOME", "~"), path)
    real = _real(job.worktree / _TEAM_FOLDER.sub(lambda found: job.task.team_folder or found[0], path))
    if (sandbox := job.shell.sandbox) and real.is_relative_to(job.task.repo) and sandbox.covers_checkout:
        return _real(job.worktree / real.relative_to(job.task.repo))
    return real


def borrowed(job: RoundContext, real: Path) -> Path | None:
    """Where a file of a borrowed folder really is, if the path is one."""
    return job.shell.sandbox.borrowed(real) if job.shell.sandbox else None


def missing(job: RoundContext, path: str) -> ToolError:
    _require_at_home(job, path, real := readable(job, path))
    gap = next((part for part in reversed((real, *real.parents)) if not os.path.lexists(part)), real)
    alike = difflib.get_close_matches(gap.name, names_in(gap.parent)[:_MAX_COMPARED])
    near = f" In place of {gap.name}, there is: {', '.join(alike)}." if alike else ""
    return ToolError(f"{path} does not exist.{near} Find files with search, by `glob` and an empty pattern.")


@contextlib.contextmanager
def explained(job: RoundContext, path: str) -> Iterator[None]:
    """Turn the system's refusals into words for the model."""
    try:
        yield
    except FileNotFoundError as error:
        raise missing(job, path) from error
    except OSError as error:
        raise ToolError(f"{path}: {error.strerror}. Look at it with shell's `ls -l`.") from error


def _real(path: Path) -> Path:
    return Path(os.path.realpath(as_on_disk(path)))
