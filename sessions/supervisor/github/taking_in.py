"""Merges what others have added to a task's remote branch into its worktree."""

import time
from dataclasses import dataclass

from sessions.errors import AgentViewError
from sessions.events import Notice
from sessions.store import facts
from sessions.store.facts import OthersCommits
from sessions.supervisor.core.faults import describe
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.github.records import PullRecords
from sessions.supervisor.github.remotes import Destination
from sessions.supervisor.worktrees.services import Worktrees
from sessions.text import count, listing
from sessions.workspace.git.repository import is_ancestor
from sessions.workspace.merging import threeway
from sessions.workspace.worktree import snapshots
from sessions.workspace.worktree.worktree import Worktree

_FAST_FORWARD = ("merge", "--quiet", "--ff-only", "--no-overwrite-ignore", "--no-verify-signatures")


@dataclass(frozen=True)
class TakingIn:
    """It notes its intent first. After a crash, the new files would otherwise pass for edits by hand."""

    tasks: TaskRegistry
    worktrees: Worktrees

    async def merge(self, task_id: str, to: Destination, tip: str, target_tip: str | None, number: int) -> None:
        git_worker = self.worktrees.git_worker
        try:
            async with git_worker.lock(task_id):
                theirs = await git_worker.run(task_id, lambda worktree: _plan(worktree, to, tip, target_tip, number))
                self.tasks.store.put(facts.TAKING_IN, task_id, theirs)
                await git_worker.run(task_id, lambda worktree: worktree.git(*_FAST_FORWARD, theirs.commit))
                self.tasks.record(task_id, base=theirs.base)
            await self._conclude(task_id, theirs)
        except Exception:
            self.tasks.store.drop(facts.TAKING_IN, task_id)
            raise

    async def recover(self) -> None:
        for task_id, theirs in self.tasks.store.all(facts.TAKING_IN).items():
            try:
                await self._settle(task_id, theirs)
            except (AgentViewError, OSError) as fault:
                self.tasks.record(task_id, Notice(text=describe(fault), level="error"))
            self.tasks.store.drop(facts.TAKING_IN, task_id)

    async def _settle(self, task_id: str, theirs: OthersCommits) -> None:
        def has_moved(worktree: Worktree) -> bool:
            return is_ancestor(worktree.repository, theirs.commit, worktree.branch_ref)

        if await self.worktrees.git_worker.run(task_id, has_moved):
            self.tasks.record(task_id, base=theirs.base)
            await self._conclude(task_id, theirs)

    async def _conclude(self, task_id: str, theirs: OthersCommits) -> None:
        task = await self.worktrees.checkpoints.take(task_id, f"Merged {theirs.source} in")
        with self.tasks.together():
            told = Notice(text=f"Merged in {count(theirs.number, 'commit')} that others added to its branch.")
            self.tasks.record(task_id, told)
            if task.tree == theirs.tree:  # or it was edited by hand as well
                PullRecords(self.tasks).keep(task_id, vouched_at=time.time())
            self.tasks.store.drop(facts.TAKING_IN, task_id)


def _plan(worktree: Worktree, to: Destination, tip: str, target_tip: str | None, number: int) -> OthersCommits:
    git, task, source = worktree.git, worktree.task, f"{to.remote}/{to.branch}"
    head, commit = git("rev-parse", "HEAD"), tip
    if not is_ancestor(git, head, tip):
        if (merged := threeway.merge(git, head, tip)).conflicts:
            raise AgentViewError(
                f"Commits that others added to its branch conflict with its work in {listing(merged.conflicts)}. Run "
                f"`git pull --no-rebase {to.remote} {to.branch}` in {task.worktree}, then publish it again."
            )
        commit = snapshots.commit_as_user(git, merged.tree, [head, tip], f"Merge {source}")
    fork = git.attempt("merge-base", commit, target_tip).out.strip() if target_tip else ""
    base = fork if fork and is_ancestor(git, task.base, fork) else task.base
    return OthersCommits(source, number, commit, threeway.tree_of(git, commit), base)
