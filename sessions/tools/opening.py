"""Opening a path that has been checked, so that the answer still holds."""

import contextlib
import os
import secrets
import stat
from pathlib import Path

from sessions.tools.tool import ToolError
from sessions.workspace.worktree.unlinked import folder_of


def open_real(path: str | Path, flags: int) -> int:
    """An `opener` for a path that has been checked. It opens only ordinary files."""
    with folder_of(Path(path)) as folder:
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
    with folder_of(path, create=True) as folder:
        try:
            with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder), "wb") as file:
                file.write(content)
                with contextlib.suppress(FileNotFoundError):
                    os.fchmod(file.fileno(), stat.S_IMODE(os.stat(path.name, dir_fd=folder).st_mode))
            os.replace(draft, path.name, src_dir_fd=folder, dst_dir_fd=folder)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(draft, dir_fd=folder)
