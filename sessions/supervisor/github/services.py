"""The services for pull requests, put together."""

from sessions.supervisor.core.environments import Env
from sessions.supervisor.github.access import RemoteAccess
from sessions.supervisor.github.closing import Closer
from sessions.supervisor.github.follower import Follower
from sessions.supervisor.github.opening import Opener
from sessions.supervisor.github.publishing import Publishing
from sessions.supervisor.github.pushing import Chores, Pusher
from sessions.supervisor.github.records import PullRecords
from sessions.supervisor.github.watcher import PullWatcher
from sessions.supervisor.merging.tidying import Tidier
from sessions.supervisor.running.archive import Archive


class PullRequests:
    def __init__(self, archive: Archive, tidier: Tidier, chores: Chores, env: Env) -> None:
        tasks, worktrees = archive.tasks, archive.worktrees
        access, records = RemoteAccess(worktrees, env), PullRecords(tasks)
        pusher, opener = Pusher(tasks, worktrees, access, records, chores), Opener(tasks, access, records)
        follower = Follower(tasks, archive.scheduler, records, pusher, opener)
        closer = Closer(tasks, worktrees, archive, tidier, access, records)
        self.watcher = PullWatcher(tasks, worktrees.repositories, follower, closer)
        self.publishing = Publishing(tasks, records, pusher, opener, self.watcher)
