"""Gets a spare ready for a commit: by resetting it where that is sound, and otherwise by making it anew.

Unconfined, a set-up runs only in a new one. So it meets nothing that a check left, and keeps nothing of an older tree.
"""

import contextlib
import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from sessions.errors import AgentViewError
from sessions.store import facts
from sessions.store.facts import Spare
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.worktrees.checks import Checks, Watcher
from sessions.supervisor.worktrees.git_worker import GitWorker
from sessions.supervisor.worktrees.repositories import ProjectCommands, Repositories
from sessions.supervisor.worktrees.setups import SetupError
from sessions.supervisor.worktrees.shells import Shells, way_to_lend
from sessions.task import Task
from sessions.workspace.cluster.record import disown_mirror
from sessions.workspace.execution import installing
from sessions.workspace.execution.borrowing import additions, loans
from sessions.workspace.spare import building, given, resetting
from sessions.workspace.spare.given import Given
from sessions.workspace.spare.tracked import Tracked
from sessions.workspace.worktree.worktree import Worktree

_log = logging.getLogger(__name__)
_T = TypeVar("_T")
_TEARDOWN_SECONDS = 600


@dataclass(frozen=True)
class SpareSetups:
    tasks: TaskRegistry
    git_worker: GitWorker
    repositories: Repositories
    checks: Checks
    shells: Shells

    async def equip(
        self, spare: Spare, task: Task, commands: ProjectCommands, tree: str, watcher: Watcher, *, anew: bool = False
    ) -> bool:
        """For the stand-in's base, whose tree is `tree`. Returns whether it was made anew, or raises `SetupError`."""
        setup, commit = commands.setup or "", spare.task.base
        anew |= bool(spare.task.on)  # nothing here can tell what its last use left on a worker
        anew = anew or not await self._do(spare, lambda worktree: _reuse(worktree, setup, tree))
        if anew:
            await self.clear(spare)
            self.tasks.store.put(facts.SPARE, spare.task.id, replace(spare, teardown=commands.teardown))
            await self._do(spare, lambda worktree: building.build(worktree, commit))
            await self._do(spare, lambda worktree: worktree.reach("idle"))
            if setup:
                await self._set_up(spare, task, setup, tree, watcher)
            await self._do(spare, lambda worktree: _finish(worktree, setup, tree))
        await self._do(spare, _lend)
        await self.shells.renew(spare.task, changed=True)
        return anew

    async def lay_over(self, spare: Spare, commit: str) -> None:
        """Put in files that the set-up has not seen."""
        await self._do(spare, lambda worktree: _lay_over(worktree, commit))

    async def catch_up(self, spare: Spare, task: Task, setup: str, commit: str, tree: str, watcher: Watcher) -> None:
        """Put in an unaccepted commit. If the set-up is then due, it runs confined, or raises `SetupError`."""
        digest = partial(installing.digest, command=setup)
        before = await self._do(spare, digest)
        await self.lay_over(spare, commit)
        if not setup or await self._do(spare, digest) == before:
            return
        await self._do(spare, given.retire)
        ran, _ = await self.checks.in_spare(spare, task, setup, "setup", tree, watcher)
        if not ran.passed:
            advice = f"To let it out, read the diff, then run `agent-view setup {task.id}`."
            why = f"It ran confined, as the {'team' if task.parent else 'task'} changed what it reads."
            raise SetupError(replace(ran, text=f"{ran.text.rstrip()}\n[{why} {advice}]"))
        await self.lay_over(spare, commit)  # what it did to tracked files would not land
        await self._do(spare, _lend)
        await self.shells.renew(spare.task, changed=True)

    async def clear(self, spare: Spare, *, for_good: bool = False) -> None:
        """A teardown that is cut short runs again the next time, since a set-up may count on it."""
        worktree = self.git_worker.worktree(spare.task)
        teardown = await self._teardown(spare) if worktree.path.is_dir() and worktree.stage != "disposable" else None
        try:
            if teardown:
                self.git_worker.environments.require_variables(spare.task)
                await self._do(spare, _disarm)
                await self.checks.unlogged(spare.task, teardown, "teardown", confined=False, seconds=_TEARDOWN_SECONDS)
        except (AgentViewError, OSError):
            _log.exception("cannot tear down %s", spare.task.worktree)
        finally:
            await self.shells.close(spare.task.id)
        if for_good:
            self.shells.mirror_removal.start(worktree)
        await self._do(spare, building.clear)

    async def _teardown(self, spare: Spare) -> str | None:
        if Path(spare.task.repo).is_dir():
            with contextlib.suppress(AgentViewError):
                return (await self.repositories.commands(spare.task)).teardown
        return spare.teardown

    async def _set_up(self, spare: Spare, task: Task, setup: str, tree: str, watcher: Watcher) -> None:
        before = await self._do(spare, installing.begin)
        try:
            ran, _ = await self.checks.in_spare(spare, task, setup, "setup", tree, watcher, confined=False)
        finally:
            await self._do(spare, lambda worktree: installing.end(worktree, before))
        if not ran.passed:
            raise SetupError(ran)
        if not spare.background:
            self.tasks.record(task.id, ran)
        await self._do(spare, lambda worktree: installing.passed(worktree, setup))

    async def _do(self, spare: Spare, work: Callable[[Worktree], _T]) -> _T:
        return await self.git_worker.run_on(spare.task, work)


def _reuse(spare: Worktree, setup: str, tree: str) -> bool:
    record = Given.read(spare)
    if not (record and record.recipe and record.only_for in (None, tree) and spare.intact):
        return False
    try:
        tracked = resetting.reset(spare, spare.task.base, record)
        whole = all((spare.path / name).is_dir() for name in record.caches)
        return whole and given.recipe(spare, setup, record, tracked) == record.recipe
    except (AgentViewError, OSError):  # a check or a crash has left it past mending
        spare.gateway.check_cancel()
        return False


def _finish(spare: Worktree, setup: str, tree: str) -> None:
    record, tracked = given.record(spare, spare.task.base, tree), Tracked.of(spare, spare.task.base)
    resetting.switch(spare, tracked, record)  # what the set-up did to tracked files would not land
    if spare.task.permissions == "sandbox":
        resetting.seal(spare, record)
    record.recipe = given.recipe(spare, setup, record, tracked)
    record.write(spare)
    spare.reach("ready")


def _lay_over(spare: Worktree, commit: str) -> None:
    record = Given.read(spare)
    assert record
    building.hold(spare, commit)
    resetting.switch(spare, Tracked.of(spare, commit), record)


def _lend(spare: Worktree) -> None:
    if additions.outdated_stand_ins(spare):
        loans.recall(spare)
    loans.lend(spare, way_to_lend(spare))


def _disarm(spare: Worktree) -> None:
    if not (record := Given.read(spare)):  # no check has run here
        return
    given.retire(spare)
    if spare.task.permissions == "sandbox":
        resetting.disarm(spare, record)
        disown_mirror(spare.folder)
