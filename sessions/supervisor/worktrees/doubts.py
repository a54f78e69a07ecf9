"""Finds out whether a check that passed was looking at the task's files at all."""

import asyncio
import hashlib
import os
import re
import time
from dataclasses import dataclass
from pathlib import Path

from sessions.events import CheckRan
from sessions.store import facts
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.worktrees.checks import Checks
from sessions.supervisor.worktrees.git_worker import GitWorker
from sessions.supervisor.worktrees.shells import Shells
from sessions.supervisor.worktrees.trial_checkouts import TrialCheckouts
from sessions.task import Task
from sessions.text import listing, well_formed
from sessions.workspace.git import spoiling
from sessions.workspace.worktree import left_out
from sessions.workspace.worktree.worktree import Worktree

_TRUSTED_SECONDS = 24 * 3600
_ENVIRONMENT = ("PATH", "VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "NODE_PATH")


@dataclass(frozen=True)
class Doubts:
    tasks: TaskRegistry
    git_worker: GitWorker
    checks: Checks
    shells: Shells
    trials: TrialCheckouts

    async def names_team_folder(self, task: Task) -> str | None:
        """Only a sandbox can hide it from a check. Even there, such a path would be of no use once it has landed."""
        if not (task.team_folder and task.tree):
            return None
        name = "/".join(Path(task.team_folder).parts[-3:])  # as it is written from anywhere
        git, base = self.git_worker.worktree(task).repository, self.tasks.get(task.parent or task.id).base
        files = await asyncio.to_thread(git.paths, "diff-tree", "-r", "--name-only", f"-S{name}", base, task.tree)
        if not (places := [*(["the check"] if name in (task.check or "") else []), *files]):
            return None
        return (
            f"The team's folder is named in {well_formed(listing(places, 5))}, but nothing in that folder lands. "
            "Take out the path or link, and copy in whatever the project needs."
        )

    async def names_checkout(self, task: Task) -> str | None:
        """Only a sandbox with mounts can make such a path lead to the task's files."""
        sandbox, worktree = self.shells.of(task).sandbox, self.git_worker.worktree(task)
        if sandbox and sandbox.covers_checkout:
            return None
        home = worktree.gateway.env.get("HOME", "~")
        command = re.sub(r"(?<![\w/])(~|\$HOME|\$\{HOME\})(?=/)", lambda _: home, task.check or "")
        for rest in re.findall(rf"""{re.escape(task.repo)}(/[^\s"';&|]*)?(?![^\s"';&|)])""", command):
            path = Path(task.repo + rest)
            if worktree.twin(path) == path or any(map(path.is_relative_to, worktree.provided.lent)):
                continue
            # An ignored file, such as a private script, has no twin among the task's files.
            ignored = await asyncio.to_thread(worktree.ignored_among, [rest[1:]] if path.is_file() else [])
            if not ignored:
                return f"The check names {path}, which is your checkout and not the task. Use a relative path."
        return None

    async def about(self, task: Task, ran: CheckRan) -> str | None:
        """Put a check that passed to the test."""
        try:
            return await self._needs_output(task, ran) or await self._overlooks_changes(task, ran)
        finally:
            self.tasks.record(task.id, activity=task.activity)

    async def _needs_output(self, task: Task, ran: CheckRan) -> str | None:
        """Source in a folder such as `build` may be a tool's or the task's. It matters only if the check needs it."""
        assert task.tree
        if not (folders := await self.git_worker.run(task.id, left_out.agents_output)):
            return None
        async with self.trials.holding(task.id, task.tree):
            try:
                await self.git_worker.run(task.id, lambda worktree: left_out.set_aside(worktree, folders))
                if await self._passes(task, ran):
                    return None
            finally:
                await self.git_worker.run(task.id, left_out.bring_back)
        return (
            f"The check fails without {well_formed(listing(folders, 3))}, which git ignores, so it would not land. "
            "If it is build output, have the check build it."
        )

    async def _overlooks_changes(self, task: Task, ran: CheckRan) -> str | None:
        """Run it again with source files broken. Once it has noticed that in a folder, it is believed for a day."""
        assert task.tree
        tree, worktree, store = task.tree, self.git_worker.worktree(task), self.tasks.store
        files = await asyncio.to_thread(spoiling.witnesses, worktree.repository, task.base, tree)
        if files is None:
            return "The task deleted source files and left none, so nothing shows that the check looks at its files."
        keys = {path: _key(worktree, path) for path in files}
        seen = {key: store.get(facts.CHECK_SEES, key) or 0.0 for key in set(keys.values())}
        for batch in spoiling.batches([path for path in files if time.time() - seen[keys[path]] > _TRUSTED_SECONDS]):
            broken = [(path, files[path]) for path in batch]
            spoiled = await asyncio.to_thread(spoiling.spoiled, worktree.repository, tree, broken)
            async with self.trials.holding(task.id, spoiled, exact=True):
                if await self._passes(task, ran):
                    return (
                        f"The check passes even with {well_formed(listing(batch, 3))} broken. It does not cover this "
                        "change, or it runs another copy of the code."
                    )
            if len({keys[path] for path in batch}) == 1:  # otherwise there is no telling which folder it noticed
                store.put(facts.CHECK_SEES, keys[batch[0]], time.time())
        return None

    async def _passes(self, task: Task, ran: CheckRan) -> bool:
        self.tasks.record(task.id, activity="Testing the check")
        return (await self.checks.unlogged(task, ran.command, "finish", seconds=60 + 3 * ran.seconds)).passed


def _key(worktree: Worktree, path: str) -> str:
    task, env, provided = worktree.task, worktree.gateway.env, worktree.provided
    conditions: tuple[object, ...]
    conditions = (task.git_dir, task.check, task.permissions, spoiling.kind(path), provided.lent, provided.setup)
    conditions += (task.on,) if task.on else ()
    return hashlib.sha256(os.fsencode(repr((conditions, [env.get(name) for name in _ENVIRONMENT])))).hexdigest()
