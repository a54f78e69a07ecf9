"""Finds out whether a check that passed was looking at the task's files at all."""

import asyncio
import hashlib
import os
import re
import time
from dataclasses import dataclass
from pathlib import Path

from sessions.events import CheckRan
from sessions.supervisor.board import Board
from sessions.supervisor.checks import Checks
from sessions.supervisor.shells import Shells
from sessions.supervisor.trials import Trials
from sessions.supervisor.workbench import Workbench
from sessions.task import Task
from sessions.text import listing, well_formed
from sessions.workspace import diffs, spoiling
from sessions.workspace.sources import should_be_checked
from sessions.workspace.worktree import Worktree

_SEEN = "check sees"  # facts: when a check last noticed broken files of one kind, in one environment
_TRUSTED_SECONDS = 24 * 3600
_ENVIRONMENT = ("PATH", "VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "NODE_PATH")


@dataclass(frozen=True)
class Doubts:
    board: Board
    bench: Workbench
    checks: Checks
    shells: Shells
    trials: Trials

    async def names_checkout(self, task: Task) -> str | None:
        """Only a sandbox with mounts can make such a path lead to the task's files."""
        sandbox, worktree = self.shells.of(task).sandbox, self.bench.worktree(task)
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

    async def overlooks_changes(self, task: Task, ran: CheckRan) -> str | None:
        """Run it again with the task's source files broken. Once it has noticed that, it is believed for a day."""
        assert task.tree
        tree, worktree = task.tree, self.bench.worktree(task)
        files = await asyncio.to_thread(_changed_sources, worktree, tree)
        keys = {path: _key(worktree, path) for path in files}
        seen = {key: self.board.store.recall(_SEEN, key, float) or 0.0 for key in set(keys.values())}
        if not (untried := [path for path in files if time.time() - seen[keys[path]] > _TRUSTED_SECONDS]):
            return None
        broken = [(path, files[path]) for path in untried]
        spoiled = await asyncio.to_thread(spoiling.spoiled, worktree.repository, tree, broken)
        self.board.record(task.id, activity="Testing the check")
        try:
            async with self.trials.holding(task.id, spoiled, exact=True):
                trial = await self.checks.unlogged(task, ran.command, "finish", seconds=60 + 3 * ran.seconds)
        finally:
            self.board.record(task.id, activity=task.activity)
        if trial.passed:
            return (
                f"The check passes even with {well_formed(listing(untried, 3))} broken. It does not cover this change, "
                "or it runs another copy of the code."
            )
        for key in {keys[path] for path in untried}:
            self.board.store.remember(_SEEN, key, time.time())
        return None


def _changed_sources(worktree: Worktree, tree: str) -> dict[str, str]:
    git = worktree.repository
    changed = {file.path for file in diffs.changes(git, worktree.task.base, tree)}
    if not any(map(should_be_checked, changed)):
        return {}
    return {path: mode for path, mode in spoiling.candidates(git, tree).items() if path in changed}


def _key(worktree: Worktree, path: str) -> str:
    task, env, provided = worktree.task, worktree.gateway.env, worktree.provided
    facts = (task.git_dir, task.check, task.permissions, Path(path).suffix, provided.lent, provided.setup)
    return hashlib.sha256(os.fsencode(repr((facts, [env.get(name) for name in _ENVIRONMENT])))).hexdigest()
