"""Closes a task whose pull request was merged or closed, unless it has work that the pull request never had."""

import asyncio
import contextlib
from dataclasses import dataclass
from functools import partial

from sessions.errors import AgentViewError
from sessions.events import Notice
from sessions.lifecycle import transitions
from sessions.store.facts import Publication
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.github.access import RemoteAccess
from sessions.supervisor.github.pull_view import PullView
from sessions.supervisor.github.records import PullRecords
from sessions.supervisor.github.remotes import destination
from sessions.supervisor.merging.tidying import Tidier
from sessions.supervisor.running.archive import Archive
from sessions.supervisor.worktrees.checkpoints import BY_HAND
from sessions.supervisor.worktrees.services import Worktrees
from sessions.task import Landed, Task
from sessions.workspace.git.gateway import Git
from sessions.workspace.git.repository import is_ancestor
from sessions.workspace.merging import threeway
from sessions.workspace.merging.plan import work_commit
from sessions.workspace.merging.threeway import Merged
from sessions.workspace.merging.whole import require_whole_branch
from sessions.workspace.worktree import removal, snapshots
from sessions.workspace.worktree.worktree import Worktree

_MORE = "The task has work that was never in it. Publish it again, or discard it."


@dataclass(frozen=True)
class Closer:
    tasks: TaskRegistry
    worktrees: Worktrees
    archive: Archive
    tidier: Tidier
    access: RemoteAccess
    records: PullRecords

    async def close(self, task_id: str, view: PullView) -> None:
        """A task that is at work is left to finish, and is looked at again then."""
        if not is_at_rest(self.tasks.get(task_id)):
            return
        merge = await self._fetch_merge(self.tasks.get(task_id), view) if view.state == "MERGED" else None
        async with self.tasks.lock(task_id):
            if not is_at_rest(self.tasks.get(task_id)):
                return
            pull = self.records.pull(task_id)
            try:
                task = await self._latest(task_id)
                await asyncio.to_thread(_require_saved, self.worktrees.git_worker.worktree(task))
                await (self._merged(task, view, merge) if view.state == "MERGED" else self._closed(task, view))
            except AgentViewError as error:
                self.records.call_user(task_id, f"Pull request #{pull.number} was {pull.state}. {error}")
            self.records.keep(task_id, settled=True)
        await self.tidier.hurry([task_id])

    async def _latest(self, task_id: str) -> Task:
        """The branch of a worktree that is gone may have commits that no checkpoint has seen."""
        task = await self.worktrees.checkpoints.take(task_id, BY_HAND)
        worktree = self.worktrees.git_worker.worktree(task)
        if task.missing and (await asyncio.to_thread(snapshots.last_saved, worktree))[1] != task.tree:
            await self.archive.bring_back(task_id)
        return self.tasks.get(task_id)

    async def _closed(self, task: Task, view: PullView) -> None:
        if not await self._is_all_in(task, view):
            raise AgentViewError(_MORE)
        told = Notice(text=f"Pull request #{self.records.pull(task.id).number} was closed, so the task is discarded.")
        await self.archive.scheduler.halt(task.id)
        with self.tasks.together():  # from here on, the next supervisor would finish the discard
            self.records.change(task.id, told, news=True, attention=None)
            self.records.keep(task.id, settled=True)
            self.archive.note_discard(task.id)
        await self.archive.discard(task.id)

    async def _merged(self, task: Task, view: PullView, merge: str | None) -> None:
        git = self.access.git(task)
        # They are in the target now, so a later push to a branch of the same name may replace them.
        self.records.keep(task.id, merged_head=view.head_ref_oid or None)
        if not await self._is_all_in(task, view):
            kept = self.records.kept(task.id)
            rest = await asyncio.to_thread(_remainder, git, task, kept, view.head_ref_oid, merge) if merge else None
            if not (merge and rest == Merged(await asyncio.to_thread(threeway.tree_of, git, merge))):
                if merge and rest and not rest.conflicts:
                    await self._move_onto(task, merge, rest.tree)
                raise AgentViewError(_MORE)
        pull, into = self.records.pull(task.id), view.base_ref_name or task.target or ""
        after = pull.merge_commit or view.head_ref_oid or task.base
        before = (await asyncio.to_thread(git.resolve, f"{after}^"))[0] or task.base
        landed = Landed(into=into, before=before, after=after, remote=True)
        await self.archive.scheduler.halt(task.id)
        with self.tasks.together():
            told = Notice(text=f"Pull request #{pull.number} was merged into {into}. Pull to have it in your checkout.")
            self.records.change(task.id, told, news=True, attention=None)
            self.tasks.transition(task.id, partial(transitions.merged, landed=landed))
            self.tidier.note(task.id)

    async def _is_all_in(self, task: Task, view: PullView) -> bool:
        """A push can come just after the end. Commits of ours that a maintainer rebased or dropped were in it."""
        kept, head = self.records.kept(task.id), view.head_ref_oid
        if head and await asyncio.to_thread(self.access.git(task).resolve, f"{head}^{{tree}}") == [task.tree]:
            return True
        delivered = kept.delivered == kept.head and not kept.is_earlier(head)
        return delivered and task.tree == self.records.pull(task.id).tree

    async def _fetch_merge(self, task: Task, view: PullView) -> str | None:
        """The commit that it landed as, once that is here."""
        git, commit = self.access.git(task), self.records.pull(task.id).merge_commit
        with contextlib.suppress(AgentViewError):  # the task can be closed without it
            to = await asyncio.to_thread(destination, git, task.branch, task.target, self.records.kept(task.id).remote)
            await self.access.tip(task, to.base_remote, view.base_ref_name or task.target or "")
        return commit and (await asyncio.to_thread(git.resolve, commit))[0]

    async def _move_onto(self, task: Task, merge: str, tree: str) -> None:
        """So that its diff shows only what is left."""
        is_past_it = await asyncio.to_thread(is_ancestor, self.access.git(task), merge, task.base)
        if self.worktrees.git_worker.worktree(task).intact and not is_past_it:
            await self.worktrees.checkpoints.commit_round(task.id)
            async with self.worktrees.trials.holding(task.id, tree, new_base=merge):
                self.tasks.record(task.id, base=merge)
            await self.worktrees.checkpoints.commit_round(task.id, "After its pull request was merged")


def is_at_rest(task: Task) -> bool:
    return task.state in transitions.AT_REST and not (task.merging or task.open_parts or task.landed)


def _require_saved(worktree: Worktree) -> None:
    require_whole_branch(worktree)
    if obstacle := removal.obstacle(worktree, merging=True):
        raise AgentViewError(obstacle)


def _remainder(git: Git, task: Task, kept: Publication, head: str, merge: str) -> Merged:
    """The merge, with what the task has done since the last commit of its own that the pull request had."""
    work = work_commit(git, task)
    had = head if kept.is_earlier(head) or is_ancestor(git, head, work) else kept.delivered or task.base
    return threeway.apply_change(git, had, work, merge)
