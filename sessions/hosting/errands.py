"""What a link asks of the bridge, as lines of JSON on ssh's streams.

The two may be of different releases, so an errand that has been released stays as it is.
"""

from msgspec import Raw, Struct

from sessions.rpc.call import Call

MARK = b"agent-view-bridge "  # starts each line of the bridge's, since a shell's start-up files may print too


class Hello(Struct, frozen=True, kw_only=True):
    """The bridge's first line."""

    version: str
    python: str
    code: str
    env: dict[str, str]
    socket: str  # of the supervisor
    inbox: str  # a folder for files on their way, which goes with the bridge
    key_variables: tuple[str, ...]


class HostsBranches(Struct, frozen=True, kw_only=True):
    head: str | None  # the branch that is checked out, or the commit if none is
    tips: dict[str, str]  # of the branches that were asked about, if it has them
    of_tasks: tuple[str, ...]  # those of them that another worktree has checked out
    key_variables: tuple[str, ...]


class Prepared(Struct, frozen=True, kw_only=True):
    path: str
    habits: tuple[str, ...]
    config_file: str
    took_config: bool


class Ping(Call[None], frozen=True):
    pass


class StartSupervisor(Call[None], frozen=True):
    env: dict[str, str]


class Prepare(Call[Prepared], frozen=True):
    """Make the repository, or make sure that the one in that place is the user's."""

    path: str
    owner: str  # the user's machine and repository
    may_share: bool  # with another that has already been added to that place
    roots: tuple[str, ...]  # commits of which it has one, if it is
    object_format: str
    settings: dict[str, str]  # for the git config of a new one
    lfs: bool
    config: str  # for a host that has no config.toml


class Look(Call[HostsBranches], frozen=True):
    path: str
    branches: tuple[str, ...]


class MoveBranch(Call[None], frozen=True):
    path: str
    branch: str
    before: str | None
    after: str


class DropBranch(Call[None], frozen=True):
    path: str
    branch: str
    commit: str  # only if it is still there


class Resemble(Call[None], frozen=True):
    """Check out what the user has checked out, with these uncommitted files. None stands for a deleted one."""

    path: str
    branch: str | None
    commit: str
    files: dict[str, bytes | None]


class CheckOutSubmodules(Call[None], frozen=True):
    path: str
    submodules: tuple[str, ...]


class HandOver(Call[bytes], frozen=True):
    """The content of a file that the supervisor wrote in the checkout. From now on, the user's copy counts."""

    path: str
    file: str


class MeasureLargeFiles(Call[dict[str, int]], frozen=True):
    """The sizes of those of these LFS objects that it has."""

    path: str
    names: tuple[str, ...]


class ClearInbox(Call[None], frozen=True):
    name: str


class Order(Struct, frozen=True):
    number: int
    errand: Raw


class ErrandOutcome(Struct, frozen=True):
    number: int
    result: Raw = Raw(b"null")
    error: str | None = None
