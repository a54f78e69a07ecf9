"""Gets a task's worktree ready for a round."""

import asyncio
from collections.abc import Coroutine
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from sessions.errors import AgentViewError
from sessions.events import Notice, Summarised
from sessions.lifecycle.changes import Changes
from sessions.supervisor.core import dependencies
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.worktrees.checkpoints import BY_HAND, Checkpoints
from sessions.supervisor.worktrees.git_worker import GitWorker
from sessions.supervisor.worktrees.placement import TaskAllocator
from sessions.supervisor.worktrees.setups import Setups
from sessions.task import Landed, Task
from sessions.text import one_line
from sessions.workspace.git.gateway import Git
from sessions.workspace.git.repository import HEADS, is_ancestor
from sessions.workspace.merging.threeway import has_change, tip_of
from sessions.workspace.worktree import building, includes, removal, snapshots
from sessions.workspace.worktree.worktree import Worktree

ROUND_START, AFTER_THE_MERGE = "Start of the round", "Start, after the merge"  # labels of checkpoints


@dataclass(frozen=True)
class Preparation:
    tasks: TaskRegistry
    git_worker: GitWorker
    allocator: TaskAllocator
    setups: Setups
    checkpoints: Checkpoints

    async def prepare(self, task_id: str, *, accepted: bool = False) -> None:
        """At the start of every round. What is already done is not done again."""
        task = self.tasks.get(task_id)
        if task.landed:
            await _to_its_end(self._start_again(task, task.landed))
        elif task.parent and task.tree is None:
            await self._start_from_lead(task, self.tasks.get(task.parent))
        elif task.after and task.tree is None:
            await self._start_after(task)
        await self.build(task_id)
        if task.tree is not None and not task.landed:
            if task.active:
                await self.git_worker.run(task_id, building.rejoin_branch)
            await self.checkpoints.take(task_id, ROUND_START)
        await self._equip(task_id, accepted=accepted)

    async def resume(self, task_id: str) -> None:
        """Without a new round: after a wait for the user, who may have changed the set-up or installed something."""
        if not self.git_worker.worktree(self.tasks.get(task_id)).intact:
            await self.build(task_id)
        await self._equip(task_id, accepted=False)

    async def _equip(self, task_id: str, *, accepted: bool) -> None:
        if await self.setups.refresh(task_id, accepted=accepted):
            await self.checkpoints.take(task_id, "After set-up")
        else:
            await self.setups.lend(task_id)
            self.git_worker.worktree(self.tasks.get(task_id)).reach("ready")

    async def build(self, task_id: str) -> None:
        """Have the worktree in place: new, or as it was last saved, with its ignored files back from the trash."""
        async with self.git_worker.lock(task_id):
            await self.checkpoints.following.catch_up(task_id)
            self._keep_ports_apart(task_id)
            self._join_team_folder(self.tasks.get(task_id))
            ensure = partial(building.ensure, accepted=self.setups.accepted.base_for(self.tasks.get(task_id)))
            try:
                built = await self.git_worker.run(task_id, ensure)
            except building.BranchTakenError as taken:
                text = f"Another branch has taken the name of this task's, which is now {taken.free}."
                self.tasks.record(task_id, Notice(text=text), branch=taken.free)
                built = await self.git_worker.run(task_id, ensure)
            task = self.tasks.record(task_id, missing=False)
            if task.tree is None:
                tree = built.tree if built else (await self.git_worker.run(task_id, snapshots.last_saved))[1]
                self.checkpoints.record(self.checkpoints.now(task_id, "Start"), task.base, tree, task.base)
            if built and built.not_copied:
                names = one_line(", ".join(built.not_copied))
                text = f"Not copied, though {includes.FILE_NAME} lists them, as no committed rule ignores them: {names}"
                self.tasks.record(task_id, Notice(text=text, level="warning"))
            if built and built.submodules_left_alone:
                names = one_line(", ".join(built.submodules_left_alone))
                self.tasks.record(task_id, Notice(text=f"Left empty, like the submodule in your checkout: {names}"))

    def _keep_ports_apart(self, task_id: str) -> None:
        """While a task was merged or discarded, its ports may have gone to another."""
        task = self.tasks.get(task_id)
        if any(other.port == task.port and other.id != task_id for other in self.tasks.open_tasks()):
            self.tasks.record(task_id, port=self.allocator.free_port())

    async def _start_from_lead(self, part: Task, lead: Task) -> None:
        """As its branch is now, with all that has landed there since the part was delegated."""

        def start(worktree: Worktree) -> str:
            _clear_false_start(worktree)
            return tip_of(worktree.repository, lead.branch) or lead.base

        self.tasks.record(part.id, base=await self.git_worker.run(part.id, start), target=lead.branch)

    def _join_team_folder(self, task: Task) -> None:
        if task.lead or task.parent:
            folder = self.git_worker.worktree(task).home.team_folder(task.parent or task.id)
            folder.mkdir(parents=True, exist_ok=True)
            self.tasks.record(task.id, team_folder=str(folder))

    async def _start_after(self, task: Task) -> None:
        """From where the last of the tasks that it waited for landed, if the work of all of them is there."""
        merges = dependencies.merges(self.tasks, task)
        last = merges[task.depends_on[-1]]

        def start(worktree: Worktree) -> tuple[str, list[str]]:
            _clear_false_start(worktree)
            git = worktree.repository
            base = _start_for(git, last.into, [merge for merge in merges.values() if merge.into == last.into])
            elsewhere = ((name, merge) for name, merge in merges.items() if merge.into != last.into)
            return base, [name for name, merge in elsewhere if not has_change(git, base, merge.before, merge.after)]

        base, absent = await self.git_worker.run(task.id, start)
        dependencies.merges(self.tasks, self.tasks.get(task.id))  # one may have been taken back meanwhile
        if absent:
            self.tasks.record(task.id, **dependencies.on(name for name in merges if name not in absent))
            where = ", and ".join(f"{name}, which landed on {merges[name].into}" for name in absent)
            raise AgentViewError(
                f"It was to start after {where}. It starts from {last.into}, which lacks that work. "
                f"Bring that into {last.into} and continue it, or continue it to start without."
            )
        self.tasks.record(task.id, base=base, target=last.into)

    async def _start_again(self, task: Task, landed: Landed) -> None:
        """After a merge, the work goes on from the target's tip."""

        def start(worktree: Worktree) -> tuple[str, str, Path | None]:
            removal.remove(worktree)
            base = _start_for(worktree.repository, landed.into, [landed])
            tree = worktree.repository("rev-parse", f"{base}^{{tree}}")
            snapshots.keep(worktree, tree, head=base)
            return base, tree, removal.make_way(worktree, tree)

        await self.checkpoints.take(task.id, BY_HAND)
        async with self.git_worker.lock(task.id):
            base, tree, aside = await self.git_worker.run(task.id, start)
            if aside:
                text = f"{landed.into} tracks files that the task kept out of git. The task's copies are in {aside}."
                self.tasks.record(task.id, Notice(text=text, level="warning"))
            self.tasks.record(task.id, Summarised())
            moment = self.checkpoints.now(task.id, AFTER_THE_MERGE)
            for other in self.tasks.open_tasks(task.git_dir):
                if other.after == task.id and other.tree is None:
                    self.tasks.record(other.id, after_landed=landed)
                if task.id in other.depends_on and other.tree is None:
                    self.tasks.record(other.id, followed_up=(*other.followed_up, (task.id, landed)))
            fresh = Changes(base=base, target=landed.into, landed=None, summary=None, pull_request=None)
            fresh |= Changes(verified=False, nothing_to_land=False, summaries=(), subject=None)
            self.checkpoints.record(moment, base, tree, base, **fresh)


def _start_for(git: Git, target: str, merges: list[Landed]) -> str:
    """The target's tip, or where a pull request landed if the user has yet to pull that."""
    tip = git.resolve(HEADS + target)[0]
    if not any(merge.remote for merge in merges):
        return tip or merges[-1].after
    wanted = [merge.after for merge in merges]
    for start in filter(None, (tip, *wanted)):
        if all(is_ancestor(git, commit, start) for commit in wanted):
            return start
    raise AgentViewError(f"It is to start from work that was merged on GitHub. Pull into {target}, then continue it.")


def _clear_false_start(worktree: Worktree) -> None:
    """Whatever a start that was cut short has left is from an older base."""
    if worktree.was_begun:
        removal.remove(worktree)


async def _to_its_end(work: Coroutine[Any, Any, None]) -> None:
    """A stop waits for it. Halfway, the task would still count as merged, but an unmerge would not find its work."""
    running = asyncio.create_task(work)
    try:
        await asyncio.shield(running)
    except asyncio.CancelledError:
        await asyncio.gather(running, return_exceptions=True)
        raise
