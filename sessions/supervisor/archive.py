"""The one delete path, which saves first, and the way back."""

import asyncio
import contextlib
import logging
from collections.abc import Iterator
from dataclasses import dataclass

from sessions.errors import AgentViewError
from sessions.events import Notice, StateChanged
from sessions.reports import DiscardPreview
from sessions.supervisor.board import Board
from sessions.supervisor.checkpoints import BY_HAND, Checkpoints
from sessions.supervisor.checks import Checks
from sessions.supervisor.commands import command
from sessions.supervisor.repositories import Repositories
from sessions.supervisor.scheduler import Scheduler
from sessions.supervisor.shells import Shells
from sessions.supervisor.workbench import Workbench
from sessions.supervisor.worktrees import Worktrees
from sessions.task import Task
from sessions.text import well_formed
from sessions.workspace import diffs, removal
from sessions.workspace.worktree import Worktree

_log = logging.getLogger(__name__)
_UNFINISHED = "archiving"  # facts: for each task whose worktree is on the move, whether it is being discarded


@dataclass(frozen=True)
class Archive:
    board: Board
    bench: Workbench
    repositories: Repositories
    checks: Checks
    checkpoints: Checkpoints
    worktrees: Worktrees
    scheduler: Scheduler
    shells: Shells

    @command
    async def preview_discard(self, task: Task) -> DiscardPreview:
        if task.closed:
            return DiscardPreview(obstacle=_closed(task))
        if task.merging and self.board.lock(task.id).locked():
            return DiscardPreview(obstacle=f"Task {task.id} is being merged. Wait for the outcome.")
        await self.checkpoints.refresh(task)
        async with self.bench.lock(task.id):
            return await self.bench.run(task.id, _preview)

    @command
    async def discard(self, task: Task) -> Task:
        async with self.board.lock(task.id):
            task = self.board.get(task.id)
            if task.closed:
                raise AgentViewError(_closed(task))
            await self._refuse_loss(task.id)
            await self.scheduler.halt(task.id)
            return await self._discard(task.id)

    @command
    async def restore(self, task: Task) -> Task:
        async with self.board.lock(task.id):
            task = self.board.get(task.id)
            if task.state != "discarded":
                hint = f"Take the merge back with `agent-view unmerge {task.id}`." if task.closed else "It is open."
                raise AgentViewError(f"Task {task.id} was not discarded. {hint}")
            earlier = self.board.store.events_of(task.id, StateChanged, last=2)[0]
            state = earlier.state if earlier.state in ("done", "failed") else "stopped"
            with self._noted(task.id):
                if task.tree is not None and not task.landed:
                    await self.bring_back(task.id)
                return self.board.record(task.id, state=state, error=earlier.detail if state == "failed" else None)

    async def obstacle(self, task_id: str) -> str | None:
        """What a merge would leave behind, and why the worktree should therefore stay."""
        return await asyncio.to_thread(removal.obstacle, self.bench.worktree(self.board.get(task_id)), merging=True)

    async def put_away(self, task_id: str) -> None:
        """Save the task's files, then remove its worktree and branch. Its state stays as it is."""
        with self._noted(task_id):
            await self._put_away(task_id)

    async def bring_back(self, task_id: str) -> None:
        """The worktree, branch and ignored files, as they were saved. The state stays as it is."""
        await self.worktrees.build(task_id)
        await self.checkpoints.take(task_id, "Restored")

    async def recover(self) -> None:
        """Finish the removals that were cut short, and take back the restores that were."""
        for task_id, discarding in self.board.store.recall_all(_UNFINISHED, bool).items():
            try:
                if self.board.get(task_id).closed:
                    await self.put_away(task_id)
                elif discarding:
                    await self._discard(task_id)
            except (AgentViewError, OSError):
                _log.exception("cannot put away %s", task_id)
            self.board.store.forget(_UNFINISHED, task_id)

    async def _refuse_loss(self, task_id: str) -> None:
        if obstacle := await asyncio.to_thread(removal.obstacle, self.bench.worktree(self.board.get(task_id))):
            raise AgentViewError(obstacle)

    async def _discard(self, task_id: str) -> Task:
        with self._noted(task_id, discarding=True):
            await self._put_away(task_id)
            return self.board.record(task_id, state="discarded", conflicts=(), merging=None, refusal=None)

    async def _put_away(self, task_id: str) -> None:
        await self.scheduler.halt(task_id)
        await self.checkpoints.take(task_id, BY_HAND)
        await self._tear_down(self.board.get(task_id))
        async with self.bench.lock(task_id):
            await self.bench.run(task_id, removal.remove)
            self.board.record(task_id, missing=False)

    async def _tear_down(self, task: Task) -> None:
        """At most once. Whether it works or not, the worktree goes."""
        worktree = self.bench.worktree(task)
        if not worktree.intact or worktree.stage == "leaving":
            return
        worktree.reach("leaving")
        try:
            if teardown := (await self.repositories.commands(task)).teardown:
                await self.checks.run(task.id, teardown, "teardown", confined=False)
        except AgentViewError as error:
            self.board.record(task.id, Notice(text=f"No teardown was run. {error}", level="warning"))
        finally:
            await self.shells.close(task.id)

    @contextlib.contextmanager
    def _noted(self, task_id: str, *, discarding: bool = False) -> Iterator[None]:
        """If the supervisor ends in here, the note stays for `recover`."""
        self.board.store.remember(_UNFINISHED, task_id, discarding)
        try:
            yield
        except Exception:
            self.board.store.forget(_UNFINISHED, task_id)
            raise
        self.board.store.forget(_UNFINISHED, task_id)


def _closed(task: Task) -> str:
    way_back = "restore" if task.state == "discarded" else "unmerge"
    return f"Task {task.id} is already {task.state}. `agent-view {way_back} {task.id}` brings it back."


def _preview(worktree: Worktree) -> DiscardPreview:
    task = worktree.task
    if task.tree is None or not worktree.repository_has(task.base, task.tree):
        return DiscardPreview()
    kept, caches = removal.leftovers(worktree, task.tree)
    return DiscardPreview(
        files=diffs.changes(worktree.repository, task.base, task.tree),
        ignored=tuple(map(well_formed, kept)),
        caches=tuple(map(well_formed, caches)),
        obstacle=removal.obstacle(worktree),
    )
