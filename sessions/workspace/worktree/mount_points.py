"""What is mounted inside a folder. It is someone else's, however much it looks like a part of that folder."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from sessions.errors import AgentViewError
from sessions.text import one_line, well_formed

_ESCAPE = re.compile(rb"\\([0-7]{3})")


class MountedError(AgentViewError):
    def __init__(self, place: Path) -> None:
        shown = one_line(well_formed(str(place)))
        super().__init__(
            f"Something is mounted at {shown}, and Agent View deletes and moves nothing across a mount. "
            "Unmount it, then try again."
        )


def inside(folder: Path) -> list[Path]:
    """Relative to the folder, which is "." if it is a mount point itself."""
    top = os.path.realpath(folder).rstrip("/") + "/"
    return sorted({Path(place[len(top) :]) for place in _all() if f"{place}/".startswith(top)})


def require_none(folder: Path) -> None:
    """A link has none, since it is never followed."""
    if not folder.is_symlink() and (found := inside(folder)):
        raise MountedError(folder / found[0])


def require_clear(root: Path, paths: Sequence[str]) -> None:
    for mount in inside(root):
        if any(meets(mount, path) for path in paths):
            raise MountedError(root / mount)


def clear_among(root: Path, paths: Iterable[str]) -> list[str]:
    """Those that `require_clear` would pass."""
    mounts = inside(root)
    return [path for path in paths if not any(meets(mount, path) for mount in mounts)]


def meets(mount: Path, path: str) -> bool:
    """Whether the path holds the mount point or lies beyond it. A root that is mounted still has its own files."""
    return mount.is_relative_to(path) or (bool(mount.parts) and Path(path).is_relative_to(mount))


def _all() -> list[str]:
    """From the kernel's table, since nothing about a folder shows a bind mount of the same file system."""
    try:
        table = Path("/proc/self/mountinfo").read_bytes()
    except FileNotFoundError:
        import psutil

        return [partition.mountpoint for partition in psutil.disk_partitions(all=True)]
    places = (line.split(b" ", 5)[4] for line in table.split(b"\n") if line)
    return [os.fsdecode(_ESCAPE.sub(lambda code: bytes([int(code[1], 8)]), place)) for place in places]
