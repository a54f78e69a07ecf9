"""What the supervisor, the driver and a worker say to each other. Paths are bytes, as they need not be text."""

from typing import NamedTuple

from msgspec import Struct

from sessions.task import Permissions
from sessions.workspace.execution.executor import Ended, Finished


class Stamp(NamedTuple):
    mode: int
    size: int = 0
    changed: int = 0  # in nanoseconds


class Shipment(Struct, frozen=True):
    """What takes one side's files to the other's. It comes with the pack's bytes, and then each file's."""

    tree: str
    pack: int  # bytes
    removed: list[bytes]  # of the files that are in no tree
    files: list[tuple[bytes, Stamp, int]]  # likewise, each with its bytes


class Lineage(Struct, frozen=True):
    """What git needs to answer in a mirror as it does in the worktree."""

    head: str
    ref: str  # "HEAD" where it is on no branch
    base: str
    excludes: bytes
    private: list[bytes]


class Circumstances(Struct, frozen=True):
    """All that decides how a command runs, as the supervisor's machine has it."""

    permissions: Permissions
    sandbox: str  # its settings, as JSON
    env: dict[bytes, bytes]
    port: int
    checkout: bytes
    worktree: bytes
    outputs: bytes


class _Said(Struct, frozen=True, tag=True):
    pass


class Heartbeat(_Said, frozen=True):
    pass


class Cargo(_Said, frozen=True):
    """Some of the bytes that go with the next message."""

    data: bytes


class ClusterFault(_Said, frozen=True):
    """An answer to any request."""

    text: str
    head_lost: bool = False  # so this driver is of no more use


class Demand(_Said, frozen=True):
    """To the driver. Without a task it only asks, and `Capacity` answers. Otherwise a `RunnerHello` does."""

    processors: float
    memory: int  # bytes
    task: str | None = None
    node: str | None = None  # the one that has its mirror
    only_there: bool = False


class Capacity(_Said, frozen=True):
    workers: int  # that are large enough
    at_once: int


class NoRoomYet(_Said, frozen=True):
    pass


class RunnerHello(_Said, frozen=True):
    version: str
    node: str
    host: str


class OpenMirror(_Said, frozen=True):
    """The mirror goes back to the last tree that both sides had. Any other than `keep` is made anew."""

    keep: str | None
    object_format: str


class MirrorState(_Said, frozen=True):
    id: str
    tree: str | None
    commits: list[str]
    files: dict[bytes, Stamp]


class DropMirror(_Said, frozen=True):
    id: str  # the task may have been restored, and have another by now


class Launching(Struct, frozen=True, kw_only=True):
    command: str | list[str]
    timeout: float
    confined: bool
    background: bool = False
    bare: bool  # with a set-up's environment, and no sandbox
    installs: bool


class RunThere(_Said, frozen=True):
    launching: Launching
    output: str  # the file's name
    circumstances: Circumstances
    lineage: Lineage
    shipment: Shipment
    collect: bool = True


class EndCommand(_Said, frozen=True):
    """Ends the command under way, whose `RunThere` is then answered."""


class Collect(_Said, frozen=True):
    end_background: bool


class Collected(_Said, frozen=True):
    finished: Finished | None
    shipment: Shipment | None
    overruled: list[bytes]  # changed there, and overwritten by a change at home
    busy: bool  # something is still running


class Printed(_Said, frozen=True):
    output: str
    data: bytes  # none at its end


class BackgroundEnded(_Said, frozen=True):
    ended: Ended


class ServerSpared(_Said, frozen=True):
    sentence: str


ClusterMessage = (
    (Heartbeat | Cargo | ClusterFault | Demand | Capacity | NoRoomYet | RunnerHello)
    | (OpenMirror | MirrorState | DropMirror | RunThere | EndCommand | Collect | Collected)
    | (Printed | BackgroundEnded | ServerSpared)
)
