"""Who is at the other end of a call."""

from sessions import hosts
from sessions.errors import AgentViewError, DisconnectedError
from sessions.git_dirs import git_dir_of
from sessions.home import Home
from sessions.rpc import reaching
from sessions.rpc.call import AnyCall, Caller
from sessions.rpc.messages import Request
from sessions.rpc.reaching import CODE, Greeted


class Peer:
    """A home's supervisor. `deadline` is on the monotonic clock."""

    def __init__(self, home: Home, caller: Caller) -> None:
        self.home, self.caller = home, caller

    def connect(self, deadline: float) -> Greeted | None:
        """None if it is not running."""
        return reaching.connect(self.home, deadline)

    def connect_or_start(self, deadline: float) -> Greeted:
        return reaching.connect_or_start(self.home, self.caller.env, deadline)

    def request(self, call: AnyCall, params: dict[str, object]) -> Request:
        folder, env = self.caller.folder, self.caller.env
        return Request(method=call.method(), params=params, folder=str(folder), env=env, code=CODE)

    def lost(self) -> DisconnectedError:
        return DisconnectedError("The supervisor stopped before it answered. See what was done with `agent-view list`.")


class LinkPeer(Peer):
    """The process that stands in for the supervisor of a repository's host."""

    def connect_or_start(self, deadline: float) -> Greeted:
        return reaching.connect_or_start(self.home, self.caller.env, deadline, "sessions.hosting.link")

    def lost(self) -> DisconnectedError:
        return DisconnectedError("The link ended before the host answered. See what was done with `agent-view list`.")


def peer_of(home: Home, caller: Caller, *, adding_host: bool = False) -> Peer:
    git_dir = git_dir_of(caller.folder)
    if git_dir and (adding_host or hosts.read(git_dir)):
        return LinkPeer(hosts.link_home(home, git_dir), caller)
    if adding_host:
        raise AgentViewError(
            f"{caller.folder} is not in a git checkout. A host is added to one repository, from there."
        )
    return Peer(home, caller)
