"""The calls that a repository's link answers itself. It passes all others on to the host's supervisor."""

from sessions.hosts import HostStatus
from sessions.rpc.call import Call


class AddHost(Call[HostStatus], frozen=True):
    destination: str
    path: str | None = None


class GetHostStatus(Call[HostStatus], frozen=True):
    refresh: bool = True


class PushToHost(Call[HostStatus], frozen=True):
    branch: str


class RemoveHost(Call[HostStatus], frozen=True):
    pass


class GetHostsPid(Call[int | None], frozen=True):
    """Of the supervisor there, which it does not start."""

    stop: bool = False
