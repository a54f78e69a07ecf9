"""Puts another tree into the task's own worktree: for a test of its check, for a part's set-up, or to stay."""

import contextlib
import time
from collections.abc import AsyncIterator
from pathlib import Path

from sessions.errors import AgentViewError
from sessions.events import Notice
from sessions.store import facts
from sessions.store.facts import TrialCheckout
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.worktrees.git_worker import GitWorker
from sessions.text import listing
from sessions.workspace.git.gateway import Git
from sessions.workspace.git.trees import differences
from sessions.workspace.merging import files
from sessions.workspace.worktree import snapshots, submodules, trash
from sessions.workspace.worktree.locks import clear_stale_locks
from sessions.workspace.worktree.worktree import Worktree

_UNTRACKED = ("ls-files", "--others", "--exclude-standard")


class TrialCheckouts:
    def __init__(self, tasks: TaskRegistry, git_worker: GitWorker) -> None:
        self._tasks, self._git_worker = tasks, git_worker

    @contextlib.asynccontextmanager
    async def holding(
        self, task_id: str, tree: str, new_base: str | None = None, *, exact: bool = False, forced: bool = False
    ) -> AsyncIterator[None]:
        """Have the worktree hold `tree` inside the block. To keep it, record `new_base` as the task's base there."""
        async with self._git_worker.lock(task_id):  # no checkpoint may take these files for the task's
            task = self._tasks.get(task_id)
            assert task.tree
            trial = TrialCheckout(task.tree, tree, None if new_base == task.base else new_base, exact, forced)
            if tree == task.tree and not trial.new_base:
                yield
                return
            await self._git_worker.run(task.id, lambda worktree: _require_room(worktree, trial))
            self._tasks.store.put(facts.TRIAL_CHECKOUT, task.id, trial)
            try:
                await self._git_worker.run(task.id, lambda worktree: _enter(worktree, trial))
                yield
            finally:
                await self.end(task.id)

    async def end(self, task_id: str) -> None:
        """Give the task its own files back, if it is without them."""
        if trial := self._tasks.store.get(facts.TRIAL_CHECKOUT, task_id):
            task = self._tasks.get(task_id)
            if task.base != trial.new_base:
                await self._git_worker.run(task.id, lambda worktree: _leave(worktree, trial))
            if trial.exact and (aside := await self._git_worker.run(task.id, lambda worktree: _tidy(worktree, trial))):
                text = f"Files were written while the check was put to the test. They are in {aside}."
                self._tasks.record(task.id, Notice(text=text, level="warning"))
            self._tasks.store.drop(facts.TRIAL_CHECKOUT, task_id)

    @property
    def unended(self) -> list[str]:
        return list(self._tasks.store.all(facts.TRIAL_CHECKOUT))


def _require_room(worktree: Worktree, trial: TrialCheckout) -> None:
    if paths := files.in_the_way(worktree.git, trial.own, trial.merged):
        raise AgentViewError(
            f"The target now tracks {listing(paths)}, which the task has as ignored files in {worktree.path}. "
            "Move those aside, then merge again."
        )


def _enter(worktree: Worktree, trial: TrialCheckout) -> None:
    clear_stale_locks(worktree)
    files.switch(worktree.git, trial.own, trial.merged)
    _follow_submodules(worktree, trial)
    if trial.new_base:
        files.git_path(worktree.git, "MERGE_HEAD").write_text(f"{trial.new_base}\n")


def _leave(worktree: Worktree, trial: TrialCheckout) -> None:
    if not worktree.intact:
        return
    git = worktree.git
    clear_stale_locks(worktree)
    if trial.new_base:
        files.git_path(git, "MERGE_HEAD").unlink(missing_ok=True)
    new_rules = any(change.path.endswith(".gitignore") for change in differences(git, trial.own, trial.merged))
    ignored = set(git.paths(*_UNTRACKED, "--ignored")) if new_rules else set()
    (_force_back if trial.forced else files.take_back)(git, trial.own, trial.merged)
    _follow_submodules(worktree, trial)
    if ignored:  # what the check wrote, and only the target ignores, must not pass for the task's work
        exposed = [path for path in git.paths(*_UNTRACKED) if path in ignored]
        trash.move(worktree.path, worktree.trash / f"check-{time.time_ns()}", exposed)


def _force_back(git: Git, own: str, held: str) -> None:
    paths = (change.path for change in differences(git, own, held) if not change.submodule)
    for path in trash.present(git.folder, paths):
        trash.delete(git.folder / path)
    files.switch(git, held, own)


def _tidy(worktree: Worktree, trial: TrialCheckout) -> Path | None:
    if not worktree.intact or (now := snapshots.scan(worktree).tree) == trial.own:
        return None
    aside = worktree.trash / f"check-{time.time_ns()}"
    written = [change.path for change in differences(worktree.git, trial.own, now) if not change.submodule]
    trash.move(worktree.path, aside, trash.present(worktree.path, written))
    snapshots.private_index(worktree)("read-tree", "--reset", "-u", trial.own)
    return aside


def _follow_submodules(worktree: Worktree, trial: TrialCheckout) -> None:
    declared = (worktree.path / ".gitmodules").is_file()
    if declared and any(change.submodule for change in differences(worktree.git, trial.own, trial.merged)):
        submodules.follow(worktree)
