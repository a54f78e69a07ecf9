"""Which paths the file tools may touch, and opening them so that the answer still holds."""

import contextlib
import difflib
import os
import re
import secrets
import stat
from collections.abc import Iterator
from pathlib import Path

from sessions.spelling import as_on_disk, names_in
from sessions.tools.round_context import RoundContext
from sessions.tools.skills import skill_folders
from sessions.tools.tool import ToolError

_FOLDER = os.O_DIRECTORY | os.O_NOFOLLOW | getattr(os, "O_PATH", os.O_RDONLY)
_MAX_PATH = 1024
_MAX_COMPARED = 5000


def writable(job: RoundContext, path: str) -> Path:
    """The real path that `path` leads to, which must be one of the task's own files, or a temporary one of its own."""
    root, real = job.worktree.resolve(), as_commands_see(job, path)
    if borrowed(job, real):
        raise ToolError(
            f"{path} is among the user's installed dependencies, where no change would land. Change the project's "
            "own files."
        )
    if real.is_relative_to(root):
        if ".git" in map(str.lower, real.parts[len(root.parts) :]):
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
    real = as_commands_see(job, path)
    if real.is_relative_to(job.outputs.resolve()):
        return real
    if not real.is_relative_to(job.worktree.resolve()) and any(
        real.is_relative_to(folder.resolve()) for folder in skill_folders(job)
    ):
        return real
    return borrowed(job, real) or writable(job, path)


def as_commands_see(job: RoundContext, path: str) -> Path:
    """Without links, and with the worktree in place of the checkout where the sandbox shows it there."""
    if "\0" in path or len(path) > _MAX_PATH:
        raise ToolError("That path holds a NUL character, or is too long. Give one file's path.")
    real = _real(job.worktree / re.sub(r"^~(?=/)", lambda _: job.env.get("HOME", "~"), path))
    if (sandbox := job.shell.sandbox) and real.is_relative_to(job.task.repo) and sandbox.covers_checkout:
        return _real(job.worktree / real.relative_to(job.task.repo))
    return real


def borrowed(job: RoundContext, real: Path) -> Path | None:
    """Where a file of a borrowed folder really is, if the path is one."""
    return job.shell.sandbox.borrowed(real) if job.shell.sandbox else None


def missing(job: RoundContext, path: str) -> ToolError:
    real = readable(job, path)
    gap = next((part for part in reversed((real, *real.parents)) if not os.path.lexists(part)), real)
    alike = difflib.get_close_matches(gap.name, names_in(gap.parent)[:_MAX_COMPARED])
    near = f" In place of {gap.name}, there is: {', '.join(alike)}." if alike else ""
    return ToolError(f"{path} does not exist.{near} Find files with search, by `glob` and an empty pattern.")


def open_real(path: str | Path, flags: int) -> int:
    """An `opener` for a path that has been checked. It opens only ordinary files."""
    with _folder_of(Path(path)) as folder:
        handle = os.open(Path(path).name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    mode = os.fstat(handle).st_mode
    if not stat.S_ISREG(mode):
        os.close(handle)
        if stat.S_ISDIR(mode):
            raise ToolError("That is a folder. List it with search: give it as `path`, with an empty pattern.")
        raise ToolError("That is not a file, but a pipe, a socket or a device. Use shell for it.")
    return handle


def read_start(path: Path, size: int) -> bytes:
    with open(path, "rb", opener=open_real) as file:
        return file.read(min(size, os.fstat(file.fileno()).st_size))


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
