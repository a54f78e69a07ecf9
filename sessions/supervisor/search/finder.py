"""Answers `find`, and keeps its index up to date."""

import asyncio
import contextlib
import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from typing import NoReturn

from sessions.errors import AgentViewError
from sessions.reports import FoundTask
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.store import Store
from sessions.store.search_index import Footprint, SearchIndex
from sessions.supervisor.search import matching
from sessions.supervisor.search.passages import TaskRecord, footprints
from sessions.supervisor.worktrees.repositories import Repositories

_AT_ONCE = 500  # tasks; others get their turn in between
_SECONDS_BETWEEN_ROUNDS = 60


class Finder:
    def __init__(self, store: Store, repositories: Repositories) -> None:
        self._store, self._index, self._repositories = store, SearchIndex(store), repositories
        self._indexing = asyncio.Lock()
        self._first = True

    @calls.Find.handler
    async def find(self, call: calls.Find, caller: Caller) -> list[FoundTask]:
        if call.limit < 1:
            raise AgentViewError("The limit of a search is 1 or more.")
        here = None if call.everywhere else await self._repositories.checkout(caller)
        root, git_dir = (str(here.root), str(here.git_dir)) if here else (None, None)
        terms = matching.terms_of(call.text, root)
        await self._catch_up(git_dir)
        found = []
        for task_id in self._index.matching(terms, git_dir, call.limit):
            record = self._record(task_id)
            if matches := matching.reasons(record.passages(self._index.footprint(task_id)), terms):
                found.append(FoundTask(task=record.task, matches=matches))
        return found

    async def run(self) -> NoReturn:
        """So that a search seldom has much to catch up on."""
        await asyncio.sleep(1)  # for the command that started the supervisor
        least = _AT_ONCE  # at the start, only a backlog such as an upgrade leaves
        while True:
            with contextlib.suppress(sqlite3.OperationalError, AgentViewError):  # the next search will report it
                if len(self._index.outdated(None, closed_only=True)) >= least:
                    await self._catch_up(None, closed_only=True)
            least = 1
            await asyncio.sleep(_SECONDS_BETWEEN_ROUNDS)

    async def _catch_up(self, git_dir: str | None, *, closed_only: bool = False) -> None:
        async with self._indexing:
            if self._first:
                self._index.try_git_again()
                self._first = False
            outdated = self._index.outdated(git_dir, closed_only=closed_only)
            for start in range(0, len(outdated), _AT_ONCE):
                self._index.begin(some := outdated[start : start + _AT_ONCE])
                by_repository = defaultdict(list)
                for record in map(self._record, some):
                    by_repository[record.task.git_dir].append(record)
                for place, records in by_repository.items():
                    await self._enter(place, records)

    async def _enter(self, git_dir: str, records: Sequence[TaskRecord]) -> None:
        try:
            found = await asyncio.to_thread(footprints, git_dir, records)
        except (AgentViewError, OSError):  # the repository may be back by the next start
            found = None
        with self._store.transaction():
            for record, footprint in zip(records, found or [Footprint()] * len(records), strict=True):
                entry = matching.entry_for(record.passages(footprint))
                self._index.enter(record.task.id, entry, footprint, "whole" if found else "without git")

    def _record(self, task_id: str) -> TaskRecord:
        task = self._store.task(task_id)
        assert task, task_id
        return TaskRecord(self._store, task)
