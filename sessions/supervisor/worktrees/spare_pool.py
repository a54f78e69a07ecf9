"""Which spares there are, and who is using them. A stand-in task, which is in no registry, drives each."""

import asyncio
import contextlib
import logging
import re
import secrets
import time
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from goals import Goal
from sessions.errors import AgentViewError
from sessions.store import facts
from sessions.store.facts import Spare
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.worktrees.git_worker import GitWorker
from sessions.supervisor.worktrees.placement import TaskAllocator
from sessions.supervisor.worktrees.shells import Shells
from sessions.supervisor.worktrees.spare_setups import SpareSetups
from sessions.task import Task
from sessions.workspace.spare import building
from sessions.workspace.spare.building import repointed
from sessions.workspace.worktree import trash

_log = logging.getLogger(__name__)

MOST_FOR_MERGES, MOST_FOR_PROOFS = 4, 2  # more are made only while all of those are in use
# The variables that may decide what a set-up installs, and where.
_TOOLCHAIN = re.compile(
    r"HOME|CC|CXX|\w*(PATH|FLAGS|_HOME|_ROOT|_PREFIX|_ENV|_URL)"
    r"|(UV_|PIP_|POETRY_|PYTHON|PYENV_|NODE_|NPM_|YARN_|CARGO_|RUST|GO|BUNDLE_|RBENV_|ASDF_|PG)\w*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class SparePool:
    tasks: TaskRegistry
    git_worker: GitWorker
    allocator: TaskAllocator
    shells: Shells
    setups: SpareSetups
    _in_use: set[str] = field(default_factory=set, init=False)

    @property
    def spares(self) -> dict[str, Spare]:
        """The one that was used last comes first."""
        return dict(sorted(self.tasks.store.all(facts.SPARE).items(), key=lambda item: -item[1].used_at))

    def is_in_use(self, spare_id: str) -> bool:
        return spare_id in self._in_use

    @contextlib.asynccontextmanager
    async def lease(self, task: Task, commit: str, setup: str, *, background: bool = False) -> AsyncIterator[Spare]:
        """A spare with the task's permissions and environment. Its files are as the last use left them."""
        environments = self.git_worker.environments
        environments.require_variables(task)
        idle = (spare for spare in self.spares.values() if not self.is_in_use(spare.task.id))
        found = next((one for one in idle if one.background == background and self._suits(one, task, setup)), None)
        spare = found or Spare(self._stand_in(task), background)
        spare = replace(spare, task=replace(spare.task, base=commit), used_at=time.time())
        environments.inherit(spare.task.id, task)
        environments.rewrite(spare.task, partial(repointed, task=task, spare=spare.task))
        self.tasks.store.put(facts.SPARE, spare.task.id, spare)
        self._in_use.add(spare.task.id)
        try:
            await self.git_worker.run_on(spare.task, lambda worktree: building.hold(worktree, commit))
            await self._make_room(background)
            yield spare
        finally:
            await asyncio.shield(self._release(spare.task))

    async def remove(self, spare_id: str) -> bool:
        """With its teardown. Returns whether it was there, and not in use."""
        if self.is_in_use(spare_id) or not (spare := self.tasks.store.get(facts.SPARE, spare_id)):
            return False
        self._in_use.add(spare_id)
        try:
            await self.setups.clear(spare, for_good=True)
            await self.git_worker.run_on(spare.task, building.let_go)
            await asyncio.to_thread(trash.delete, self.git_worker.worktree(spare.task).folder)
            self.tasks.store.drop(facts.SPARE, spare_id)
            self.git_worker.environments.drop(spare_id)
        finally:
            self._in_use.discard(spare_id)
        return True

    def toolchain(self, task: Task, setup: str) -> dict[str, str]:
        return _toolchain(self.git_worker.environments.keyless(task), setup)

    def _suits(self, spare: Spare, task: Task, setup: str) -> bool:
        own = spare.task
        if (own.git_dir, own.repo, own.permissions, own.on) != (task.git_dir, task.repo, task.permissions, task.on):
            return False
        if any(other.port == own.port for other in self.tasks.open_tasks()):  # a restored task has its ports back
            return False
        wanted = {name: repointed(value, task, own) for name, value in self.toolchain(task, setup).items()}
        return self.toolchain(own, setup) == wanted

    def _stand_in(self, task: Task) -> Task:
        spare_id = f"{building.ID_PREFIX}{secrets.token_hex(3)}"
        return Task(
            id=spare_id,
            title=Path(task.repo).name,
            goal=Goal("Check"),
            repo=task.repo,
            git_dir=task.git_dir,
            worktree=self.allocator.folder_for(Path(task.repo), spare_id),
            branch=spare_id,  # which is made only for a check that asks for one
            target=None,
            base=task.base,
            port=self.allocator.free_port(),
            permissions=task.permissions,
            on=task.on,
        )

    async def _make_room(self, background: bool) -> None:
        """Those go that have been idle for longest, and those whose repository has moved or gone."""
        alike = [spare.task for spare in self.spares.values() if spare.background == background]
        present = [spare for spare in alike if Path(spare.git_dir).is_dir()]
        kept = present[: MOST_FOR_PROOFS if background else MOST_FOR_MERGES]
        for spare in (spare for spare in alike if spare not in kept):
            try:
                await self.remove(spare.id)
            except (AgentViewError, OSError):
                _log.exception("cannot remove %s", spare.worktree)

    async def _release(self, spare: Task) -> None:
        try:
            await self.shells.close(spare.id)
            await self.git_worker.run_on(spare, building.let_go)
        finally:
            self._in_use.discard(spare.id)


def _toolchain(env: Mapping[str, str], setup: str) -> dict[str, str]:
    named = set(re.findall(r"\$\{?(\w+)", setup)) - {"PWD", "PORT"}
    return {name: value for name, value in env.items() if name in named or _TOOLCHAIN.fullmatch(name)}
