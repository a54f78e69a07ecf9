"""Which paths the file tools may touch, and opening them so that the answer still holds."""

import contextlib
import os
import secrets
import stat
from collections.abc import Iterator
from pathlib import Path

from sessions.tools.round_context import RoundContext
from sessions.tools.skills import skill_folders
from sessions.tools.tool import ToolError

_FOLDER = os.O_DIRECTORY | os.O_NOFOLLOW | getattr(os, "O_PATH", os.O_RDONLY)


def in_worktree(job: RoundContext, path: str) -> Path:
    """The real path that `path` leads to, which must be one of the task's own files."""
    root, real = job.worktree.resolve(), _real(job, path)
    if _borrowed(job, real):
        raise ToolError(f"{path} is among the user's installed dependencies, where no change would land.")
    if not real.is_relative_to(root):
        raise ToolError(f"{path} is outside the worktree. Use a path inside it, relative to its root.")
    if ".git" in map(str.lower, real.parts[len(root.parts) :]):
        raise ToolError(f"{path} is git's own data, which the file tools do not touch.")
    return real


def readable(job: RoundContext, path: str) -> Path:
    """Like `in_worktree`, but saved output, skills and borrowed dependencies may be read too."""
    try:
        return in_worktree(job, path)
    except ToolError:
        real = _real(job, path)
        if any(real.is_relative_to(folder.resolve()) for folder in (job.outputs, *skill_folders(job))):
            return real
        if lent := _borrowed(job, real):
            return lent
        raise


def open_real(path: str | Path, flags: int) -> int:
    """An `opener` for a path that has been checked. It opens only ordinary files."""
    with _folder_of(Path(path)) as folder:
        handle = os.open(Path(path).name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    mode = os.fstat(handle).st_mode
    if not stat.S_ISREG(mode):
        os.close(handle)
        raise ToolError("That is a folder. List it with search." if stat.S_ISDIR(mode) else "That is not a file.")
    return handle


def replace_file(path: Path, content: bytes) -> None:
    """Write all of it or none of it, and keep the file's mode."""
    draft = f".agent-view-{secrets.token_hex(4)}"
    with _folder_of(path, create=True) as folder:
        try:
            with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder), "wb") as file:
                file.write(content)
                with contextlib.suppress(FileNotFoundError):
                    os.fchmod(file.fileno(), stat.S_IMODE(os.stat(path.name, dir_fd=folder).st_mode))
            os.replace(draft, path.name, src_dir_fd=folder, dst_dir_fd=folder)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(draft, dir_fd=folder)


@contextlib.contextmanager
def explained(path: str) -> Iterator[None]:
    """Turn the system's refusals into words for the model."""
    try:
        yield
    except FileNotFoundError as error:
        raise ToolError(f"{path} does not exist. List files with search and an empty pattern.") from error
    except OSError as error:
        raise ToolError(f"{path}: {error.strerror}.") from error


def _real(job: RoundContext, path: str) -> Path:
    if "\0" in path:
        raise ToolError("A path cannot hold a NUL character.")
    real = Path(os.path.realpath(job.worktree / path))
    if (sandbox := job.shell.sandbox) and real.is_relative_to(job.task.repo) and sandbox.covers_checkout:
        return Path(os.path.realpath(job.worktree / real.relative_to(job.task.repo)))  # as its commands see it
    return real


def _borrowed(job: RoundContext, real: Path) -> Path | None:
    """Where a file of a borrowed folder really is, if the path is one."""
    return job.shell.sandbox.borrowed(real) if job.shell.sandbox else None


@contextlib.contextmanager
def _folder_of(path: Path, create: bool = False) -> Iterator[int]:
    """Walk down without following links: a sandboxed command may have put one there since the path was checked."""
    folder = os.open("/", _FOLDER)
    try:
        for name in path.parts[1:-1]:
            if create and not os.access(name, os.F_OK, dir_fd=folder):
                os.mkdir(name, dir_fd=folder)
            folder, outer = os.open(name, _FOLDER, dir_fd=folder), folder
            os.close(outer)
        yield folder
    finally:
        os.close(folder)
