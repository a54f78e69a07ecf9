"""Keeps each task's tree, diff figures and checkpoints true to its files."""

import asyncio
import contextlib
import logging
import re
from dataclasses import dataclass
from typing import NamedTuple, Unpack

from msgspec.structs import replace

from sessions.errors import AgentViewError
from sessions.events import Checkpoint
from sessions.lifecycle.changes import Changes
from sessions.reports import Patch
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.store import facts
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.worktrees.following import Following
from sessions.supervisor.worktrees.git_worker import GitWorker
from sessions.task import DiffStat, Task
from sessions.text import one_line
from sessions.workspace.git import diffs
from sessions.workspace.git.gateway import Git
from sessions.workspace.git.generated import generated
from sessions.workspace.worktree import snapshots
from sessions.workspace.worktree.worktree import Worktree

BY_HAND = "Edited by hand"
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Moment:
    """The Goal and the conversation that go with a checkpoint's files."""

    label: str
    task: Task
    upto: int
    first_kept: bool = False


class Figures(NamedTuple):
    """The fields of a task that follow from its diff."""

    diff: DiffStat = DiffStat()
    changed_tests: tuple[str, ...] = ()

    @classmethod
    def of(cls, git: Git, base: str, tree: str) -> "Figures":
        files = diffs.changes(git, base, tree)
        return cls(diffs.totals(files), diffs.changed_tests(git, base, tree, files))


_NO_CHANGES = Figures()


@dataclass(frozen=True)
class _Found:
    tree: str
    commit: str
    base: str
    figures: Figures | None  # None when nothing is new
    left_out: tuple[str, ...]
    made: str | None  # on the branch


class Checkpoints:
    def __init__(self, tasks: TaskRegistry, git_worker: GitWorker, following: Following) -> None:
        self._tasks, self._git_worker, self.following = tasks, git_worker, following
        self._requested: dict[str, Moment] = {}
        self._takers: dict[str, asyncio.Task[None]] = {}

    def request(self, task_id: str, label: str) -> None:
        """Take one in the background. Of those that pile up meanwhile, only the latest still matches the files."""
        self._requested[task_id] = self.now(task_id, label)
        if task_id not in self._takers:
            self._takers[task_id] = asyncio.create_task(self._take_requested(task_id))

    async def settled(self, task_id: str) -> None:
        if taker := self._takers.get(task_id):
            await asyncio.wait([taker])

    async def take(self, task_id: str, label: str, *, always: bool = False) -> Task:
        """Snapshot now, and record a checkpoint if the files have changed, or `always`."""
        await self.settled(task_id)
        return await self._take(self.now(task_id, label), always=always)

    async def refresh(self, task: Task) -> Task:
        """Notice what was done by hand. It never fails, and never waits behind a merge, whose check may be long."""
        if not (task.closed or task.merging):
            with contextlib.suppress(AgentViewError, OSError):
                await self.take(task.id, BY_HAND)
        return self._tasks.get(task.id)

    async def commit_round(self, task_id: str, label: str = "End of the round") -> None:
        await self.settled(task_id)
        task = self._tasks.get(task_id)
        message = f"{task.subject or task.title}\n\n{task.summary or ''}"
        await self._take(self.now(task_id, label), message=message)

    async def changed_files(self, task_id: str) -> list[str]:
        await self.settled(task_id)
        task = self._tasks.get(task_id)
        git = self._git_worker.worktree(task).repository
        return [file.path for file in await asyncio.to_thread(diffs.changes, git, task.base, task.tree or task.base)]

    @calls.GetDiff.handler
    async def diff(self, call: calls.GetDiff, caller: Caller) -> Patch:
        task = self._tasks.find(call.task)
        if task.active:
            await self.settled(task.id)
        else:
            await self.refresh(task)
        return await asyncio.to_thread(_patch, self._git_worker.worktree(self._tasks.get(task.id)), call)

    @calls.GetCheckpoints.handler
    async def checkpoints(self, call: calls.GetCheckpoints, caller: Caller) -> list[Checkpoint]:
        task = self._tasks.find(call.task)
        return self.kept(task.id)

    def kept(self, task_id: str) -> list[Checkpoint]:
        taken = self._tasks.store.events_of(task_id, Checkpoint)
        return taken[max((place for place, point in enumerate(taken) if point.first_kept), default=0) :]

    def latest(self, task_id: str) -> Checkpoint | None:
        return next(iter(self._tasks.store.events_of(task_id, Checkpoint, last=1)), None)

    def now(self, task_id: str, label: str) -> Moment:
        return Moment(one_line(label), self._tasks.get(task_id), self._tasks.store.last_seq(task_id))

    def record(
        self,
        moment: Moment,
        commit: str,
        tree: str,
        base: str,
        figures: Figures = _NO_CHANGES,
        /,
        **changes: Unpack[Changes],
    ) -> Task:
        task, latest = moment.task, self.latest(moment.task.id)
        checkpoint = Checkpoint(
            number=latest.number + 1 if latest else 1,
            label=moment.label,
            commit=commit,
            tree=tree,
            base=base,
            diff=figures.diff,
            goal=task.goal,
            upto=moment.upto,
            planning=task.planning,
            plan=task.plan,
            instruction=task.instruction,
            attachments=task.attachments,
            first_kept=moment.first_kept,
        )
        found: Changes = {"tree": tree, "missing": False, "diff": figures.diff, "changed_tests": figures.changed_tests}
        return self._tasks.record(task.id, checkpoint, **found | changes)

    async def _take_requested(self, task_id: str) -> None:
        try:
            while moment := self._requested.pop(task_id, None):
                await self._take(moment)
        except (AgentViewError, OSError) as error:
            self._tasks.warn_once(task_id, f"A checkpoint could not be taken: {one_line(str(error), 500)}")
        except Exception:
            _log.exception("cannot take a checkpoint of %s", task_id)
        finally:
            del self._takers[task_id]

    async def _take(self, moment: Moment, *, always: bool = False, message: str | None = None) -> Task:
        task_id = moment.task.id
        async with self._git_worker.lock(task_id):
            await self.following.catch_up(task_id)
            task, latest = self._tasks.get(task_id), self.latest(task_id)
            if task.tree is None:
                return task
            known = task.tree if latest and latest.base == task.base and not always else None
            found = await self._git_worker.run(task_id, lambda worktree: _look(worktree, known, message))
            if found is None:
                task = self._tasks.get(task_id)
                return self._tasks.record(task_id, missing=not (task.closed or task.landed))
            if found.made:
                self._tasks.store.put(facts.ROUND_COMMIT, found.made, True)
            if found.left_out:
                names = one_line(", ".join(found.left_out))
                self._tasks.warn_once(
                    task_id, f"Left out of the diff, as unreadable or a git repository of its own: {names}"
                )
            if found.figures is None:
                return self._tasks.record(task_id, missing=False)
            return self.record(moment, found.commit, found.tree, found.base, found.figures)


def _look(worktree: Worktree, known_tree: str | None, message: str | None) -> _Found | None:
    """Snapshot the files, and with a message commit them too. None if the worktree is gone."""
    if not worktree.intact:
        return None
    scan, base = snapshots.scan(worktree), worktree.task.base
    # A commit would end a replay, and drop what it has yet to apply.
    made = snapshots.commit_work(worktree, scan.tree, message) if message and not worktree.replay else None
    commit = snapshots.keep(worktree, scan.tree)
    figures = None if scan.tree == known_tree else Figures.of(worktree.repository, base, scan.tree)
    return _Found(scan.tree, commit, base, figures, scan.left_out, made)


def _patch(worktree: Worktree, call: calls.GetDiff) -> Patch:
    git, task, since = worktree.repository, worktree.task, call.since
    if call.context < 0:
        raise AgentViewError(f"A diff cannot have {call.context} lines of context. Ask for 0 or more.")
    if since and not (re.fullmatch("[0-9a-f]{40,64}", since) and git.resolve(f"{since}^{{tree}}")[0]):
        raise AgentViewError(f"'{one_line(since)}' is not the tree of an earlier diff. Ask for the whole diff.")
    tree = task.tree or git("rev-parse", f"{task.base}^{{tree}}")
    patch = diffs.patch(git, since or task.base, tree, context=call.context, path=call.path)
    return replace(patch, generated=generated(git, task.base, tree, patch.files, patch.too_large))
