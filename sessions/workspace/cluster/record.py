"""What home remembers of a task's mirror, from one round to the next."""

from pathlib import Path

import msgspec
from msgspec import Struct

from sessions.workspace.cluster.messages import Launching, Stamp

_FILE_NAME = "mirror"


class PastSetup(Struct, frozen=True):
    """One that passed, and the files that it ran on."""

    launching: Launching
    tree: str
    files: dict[bytes, Stamp]


class MirrorRecord(Struct):
    worktree: bytes = b""  # of which it is a mirror
    node: str | None = None
    mirror: str | None = None
    setups: list[PastSetup] = []  # what a new mirror needs, in order
    equipped: bool = False  # this one has had them

    @classmethod
    def read(cls, task_folder: Path) -> "MirrorRecord":
        try:
            return msgspec.msgpack.decode((task_folder / _FILE_NAME).read_bytes(), type=cls)
        except FileNotFoundError:
            return cls()

    def write(self, task_folder: Path) -> None:
        draft = task_folder / f"{_FILE_NAME}.new"
        draft.write_bytes(msgspec.msgpack.encode(self))
        draft.replace(task_folder / _FILE_NAME)


def forget_mirror(task_folder: Path) -> None:
    (task_folder / _FILE_NAME).unlink(missing_ok=True)


def disown_mirror(task_folder: Path) -> None:
    """The next command gets a new one, with nothing that earlier commands left."""
    if (record := MirrorRecord.read(task_folder)).mirror:
        record.mirror = None
        record.write(task_folder)
