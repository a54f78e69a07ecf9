"""The services that most supervisors never need. Each costs time and memory to load, so its first call does that."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sessions.rpc import calls
from sessions.store import facts
from sessions.supervisor.commands.dispatch import Dispatcher
from sessions.supervisor.commands.initialising import Initialising
from sessions.supervisor.commands.rechecking import Rechecking
from sessions.supervisor.core.environments import Env
from sessions.supervisor.core.handlers import Loader
from sessions.supervisor.core.services import Core
from sessions.supervisor.merging.tidying import Tidier
from sessions.supervisor.running.archive import Archive
from sessions.supervisor.worktrees.services import Worktrees

if TYPE_CHECKING:
    from sessions.supervisor.github.services import PullRequests


@dataclass
class OccasionalServices:
    core: Core
    worktrees: Worktrees
    archive: Archive
    tidier: Tidier
    dispatcher: Dispatcher
    rechecking: Rechecking
    initialising: Initialising
    env: Env
    _pulls: "PullRequests | None" = None
    _watching: asyncio.Task[None] | None = None

    @property
    def loaders(self) -> Sequence[Loader]:
        return (
            Loader((calls.Examine, calls.TryAgent), self._doctor),
            Loader((calls.StartBacklog, calls.ListIssues, calls.StartIssues), self._backlogs),
            Loader((calls.Export, calls.Import), self._travel),
            Loader((calls.Publish, calls.Unfollow, calls.Sync), self._pull_requests),
        )

    async def recover(self) -> None:
        if self.core.home.staging.exists() or self.core.tasks.store.all(facts.IMPORTING):
            from sessions.supervisor.commands.travel.importing import Importer

            await Importer(self.core, self.worktrees).recover()
        if self.core.tasks.store.all(facts.TAKING_IN):
            from sessions.supervisor.github.taking_in import TakingIn

            await TakingIn(self.core.tasks, self.worktrees).recover()

    def resume_watching(self) -> None:
        """A closed task's pull request counts too, since the task may be restored."""
        if self.core.tasks.store.all(facts.PUBLICATION):
            self._pull_requests()

    def watches_pull_requests(self) -> bool:
        return bool(self._pulls and self._pulls.watcher.has_work())

    def stop_watching(self) -> None:
        if self._watching:
            self._watching.cancel()

    def _doctor(self) -> Sequence[object]:
        from sessions.supervisor.commands.doctor import Doctor

        return [Doctor(self.core, self.initialising)]

    def _backlogs(self) -> Sequence[object]:
        from sessions.supervisor.commands.backlogs import Backlogs
        from sessions.supervisor.commands.from_issues import IssueCommands

        needs = self.core.tasks, self.worktrees.repositories, self.dispatcher
        return Backlogs(*needs), IssueCommands(*needs)

    def _travel(self) -> Sequence[object]:
        from sessions.supervisor.commands.travel.exporting import Exporter
        from sessions.supervisor.commands.travel.importing import Importer

        return Exporter(self.core, self.worktrees), Importer(self.core, self.worktrees)

    def _pull_requests(self) -> Sequence[object]:
        if not self._pulls:
            from sessions.supervisor.github.services import PullRequests

            self._pulls = PullRequests(self.archive, self.tidier, self.rechecking, self.env)
            self._watching = asyncio.create_task(self._pulls.watcher.run())
        return self._pulls.publishing, self._pulls.watcher
