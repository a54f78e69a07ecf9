"""Pushes a task's work: only what the user has been shown, and never over a commit of anyone else's."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Protocol, TypeVar

from sessions.errors import AgentViewError, NeedsConsentError
from sessions.events import Summarised
from sessions.store import facts
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.github.access import RemoteAccess
from sessions.supervisor.github.records import PullRecords
from sessions.supervisor.github.remotes import Destination, destination
from sessions.supervisor.github.taking_in import TakingIn
from sessions.supervisor.merging.messages import commit_message, subject_of
from sessions.supervisor.worktrees.services import Worktrees
from sessions.task import Task
from sessions.text import count, listing, one_line
from sessions.workspace.git.gateway import Git
from sessions.workspace.git.repository import HEADS, is_ancestor
from sessions.workspace.merging.markers import marked_files
from sessions.workspace.merging.presentable import LoggedCommit, presentable
from sessions.workspace.merging.whole import require_whole_branch
from sessions.workspace.worktree import removal, snapshots
from sessions.workspace.worktree.worktree import Worktree

_T = TypeVar("_T")
_CHANGED = "Its files changed meanwhile, or its worktree is gone. Check it, then try again."


class Chores(Protocol):
    """Work on a task outside its rounds, which `stop` ends."""

    async def check_held(self, task: Task) -> object: ...

    async def stoppably(self, task: Task, work: Callable[[str], Awaitable[_T]]) -> _T: ...


@dataclass(frozen=True)
class RemoteTips:
    branch: str | None
    target: str | None

    @property
    def known(self) -> list[str]:
        return [tip for tip in (self.branch, self.target) if tip]


@dataclass(frozen=True)
class Pusher:
    """Whoever calls it holds the task's lock."""

    tasks: TaskRegistry
    worktrees: Worktrees
    access: RemoteAccess
    records: PullRecords
    chores: Chores

    async def destination(self, task_id: str, remote: str | None = None) -> Destination:
        """An open pull request keeps its remote and its branch, though the task's own is renamed."""
        await self.worktrees.following.catch_up(task_id)
        task, kept = self.tasks.get(task_id), self.records.kept(task_id)
        branch = task.branch
        if task.in_review and kept.remote:
            if remote not in (None, kept.remote):
                raise AgentViewError(f"Its pull request takes its commits from {kept.remote}. Leave out --remote.")
            remote, branch = kept.remote, kept.branch or branch
        return await asyncio.to_thread(destination, self.access.git(task), branch, task.target, remote)

    async def push(self, task_id: str, to: Destination, *, anyway: bool, take_in: bool) -> str:
        """Returns the tree that the remote branch now has."""
        task = await self._commit(task_id)
        tips = await self.look(task, to)
        if take_in:
            await self.take_in(task, to, tips)
        elif theirs := await self._theirs(task, tips):
            raise AgentViewError(
                f"{to.remote} has {count(len(theirs), 'commit')} on {to.branch} that someone else added. Publish "
                f"with --follow, which merges them in, or run `git pull --no-rebase {to.remote} {to.branch}` in "
                f"{task.worktree}."
            )
        if not anyway and (reasons := await self._reservations(task, to, tips)):
            raise NeedsConsentError("\n".join((*reasons, "To publish it as it is, add --anyway.")))
        return await self._send(task_id, to, tips)

    async def look(self, task: Task, to: Destination) -> RemoteTips:
        async def ask(_: str) -> RemoteTips:
            branch = await self.access.tip(task, to.remote, to.branch, pushed_to=True)
            return RemoteTips(branch, await self.access.target_tip(task, to))

        return await self._remotely(task, f"Asking {to.remote}", ask)

    async def take_in(self, task: Task, to: Destination, tips: RemoteTips) -> bool:
        """Merge in what others have added to the branch, such as an accepted suggestion, if there is anything."""
        if not (tips.branch and (theirs := await self._theirs(task, tips))):
            return False
        await self.worktrees.preparation.build(task.id)
        if (await self._commit(task.id)).tree != task.tree:
            raise AgentViewError(_CHANGED)
        await TakingIn(self.tasks, self.worktrees).merge(task.id, to, tips.branch, tips.target, len(theirs))
        return True

    async def _remotely(self, task: Task, activity: str, work: Callable[[str], Awaitable[_T]]) -> _T:
        """A remote or a hook may hang, so it is shown, and `stop` ends it."""
        self.tasks.record(task.id, activity=activity)
        try:
            return await self.chores.stoppably(task, work)
        finally:
            self.tasks.record(task.id, activity=None)

    async def _commit(self, task_id: str) -> Task:
        task = await self.worktrees.checkpoints.take(task_id, "Before the push")
        await asyncio.to_thread(_require_presentable, self.worktrees.git_worker.worktree(task))
        await self.worktrees.checkpoints.commit_round(task_id)
        return self.tasks.get(task_id)

    async def _theirs(self, task: Task, tips: RemoteTips) -> list[str]:
        """The commits on the remote branch that the task lacks, and did not put there itself."""
        kept = self.records.kept(task.id)
        earlier_releases = (it for key, it in self.tasks.store.all(facts.PUSHED).items() if key.startswith(task.id))
        if not tips.branch or tips.branch in (kept.merged_head, *earlier_releases):
            return []
        only_there = await asyncio.to_thread(
            _commits, self.access.git(task), tips.branch, HEADS + task.branch, tips.target
        )
        return [commit for commit in only_there if commit not in kept.commits]

    async def _reservations(self, task: Task, to: Destination, tips: RemoteTips) -> list[str]:
        in_submodule = await asyncio.to_thread(removal.obstacle, self.worktrees.git_worker.worktree(task), merging=True)
        found = (await self._unpushed_beneath(task, to, tips), in_submodule, await self._failing_check(task.id))
        return list(filter(None, found))

    async def _unpushed_beneath(self, task: Task, to: Destination, tips: RemoteTips) -> str | None:
        subjects = await asyncio.to_thread(_unpushed, self.access.git(task), task, to, tips)
        if not subjects or (not tips.known and await self.access.is_empty(task, to.base_remote)):
            return None
        names = listing([f'"{one_line(subject, 60)}"' for subject in subjects], 3)
        lacking = f"{to.base_remote}/{task.target}" if tips.target else to.base_remote
        return (
            f"It builds on {count(len(subjects), 'commit')} that {lacking} lacks, which would be published with it: "
            f"{names}. Push {task.target or 'that work'} first."
        )

    async def _failing_check(self, task_id: str) -> str | None:
        if (task := self.tasks.get(task_id)).check and not (task.verified or task.check_failed):
            await self.chores.check_held(task)
        if (task := self.tasks.get(task_id)).check and not task.verified:
            return f"Its check, `{one_line(task.check)}`, does not pass on its files. Have its agent mend that."
        return None

    async def _send(self, task_id: str, to: Destination, tips: RemoteTips) -> str:
        task, is_ours, began = self.tasks.get(task_id), self._recogniser(self.tasks.get(task_id)), time.time()
        assert task.tree
        async with self.worktrees.git_worker.lock(task_id):
            head = await self.worktrees.git_worker.run(task_id, lambda worktree: _tidy(worktree, tips, is_ours))
        git = self.access.git(task)
        new = await asyncio.to_thread(_commits, git, head, *tips.known)
        # Before the push, which may succeed though we never hear of it.
        self.records.keep(task_id, commits=tuple(dict.fromkeys((*self.records.kept(task_id).commits, *new))))
        replaced = (
            None if not tips.branch or await asyncio.to_thread(is_ancestor, git, tips.branch, head) else tips.branch
        )
        await self._remotely(task, f"Pushing to {to.remote}", lambda _: self.access.push(task, to, head, replaced))
        self.records.keep(task_id, remote=to.remote, branch=to.branch, head=head, vouched_at=began)
        return task.tree

    def _recogniser(self, task: Task) -> Callable[[LoggedCommit], bool]:
        """By its subject too, since a rebase gives a commit another id."""
        store = self.tasks.store
        said = (each for event in store.events_of(task.id, Summarised) for each in (event.subject, event.title))
        parts = (subject_of(self.tasks.get(part.id)) for part in (task.team.parts if task.team else ()))
        subjects, made = {task.title, task.subject, *said, *parts}, store.all(facts.ROUND_COMMIT)
        return lambda commit: commit.id in made or commit.message.partition("\n")[0] in subjects


def _require_presentable(worktree: Worktree) -> None:
    task = worktree.task
    require_whole_branch(worktree)
    if not task.diff.files:
        raise AgentViewError("It changed no files, so there is nothing to publish. Continue it, or discard it.")
    if marked := marked_files(worktree.repository, task.base, task.tree or task.base):
        raise AgentViewError(f"Conflict markers remain in {listing(marked)}. Resolve them in {task.worktree} first.")


def _commits(git: Git, tip: str, *known: str | None) -> list[str]:
    return git("rev-list", tip, "--not", *filter(None, known), "--").split()


def _unpushed(git: Git, task: Task, to: Destination, tips: RemoteTips) -> list[str]:
    """The subjects of the commits beneath the task's own that its pull request would bring along."""
    merged_in = git.attempt("merge-base", HEADS + task.branch, f"{HEADS}{task.target}").out.split()
    elsewhere = [] if tips.target else [f"--remotes={to.remote}", f"--remotes={to.base_remote}"]
    return git.paths("log", "--format=%s", task.base, *merged_in, "--not", *tips.known, *elsewhere, "--")


def _tidy(worktree: Worktree, tips: RemoteTips, is_ours: Callable[[LoggedCommit], bool]) -> str:
    """The task's own branch is changed too, so that it and the remote one go on from the same commit."""
    task, git = worktree.task, worktree.repository
    head, tree = git("rev-parse", worktree.branch_ref, f"{worktree.branch_ref}^{{tree}}").split()
    if tree != task.tree:
        raise AgentViewError(_CHANGED)
    goes_on = tips.branch and is_ancestor(git, tips.branch, head)
    known = [task.base, *(tips.known if goes_on else filter(None, [tips.target]))]
    users_git = worktree.users_git.without_hooks()
    logged, message = _logged_as_ours(worktree), None if goes_on else commit_message(task)
    fit = presentable(users_git, head, known, lambda commit: commit.id in logged or is_ours(commit), message)
    if fit != head and worktree.intact:
        snapshots.move_branch(worktree, fit, head)
        snapshots.keep(worktree, tree)
    return fit


def _logged_as_ours(worktree: Worktree) -> set[str]:
    """The first release's only record of its commits, if the task has been renamed since. The oldest entry is none."""
    entries = worktree.repository("log", "--walk-reflogs", "--format=%H %gs", worktree.branch_ref, "--").splitlines()
    return {commit for commit, _, why in (entry.partition(" ") for entry in entries[:-1]) if why == "agent-view"}
