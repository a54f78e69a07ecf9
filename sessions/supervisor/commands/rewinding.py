"""Going back to a checkpoint, in place or as a new task. Files, Goal and conversation go back together."""

import asyncio
import dataclasses
import math
import shutil
from pathlib import Path

from msgspec.structs import replace

from goals import Goal
from sessions import lifecycle
from sessions.errors import AgentViewError
from sessions.events import Checkpoint, Notice, Rewound, StateChanged, Summarised
from sessions.lifecycle import transitions
from sessions.lifecycle.changes import Changes
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.supervisor.commands import attaching
from sessions.supervisor.core.naming import new_task_id
from sessions.supervisor.core.services import Core
from sessions.supervisor.merging.queue import MergeQueue
from sessions.supervisor.running.scheduler import Scheduler
from sessions.supervisor.teams.roster import Roster
from sessions.supervisor.worktrees.checkpoints import Figures, Moment
from sessions.supervisor.worktrees.services import Worktrees
from sessions.task import Task
from sessions.workspace.spare.building import repointed
from sessions.workspace.worktree import rewinding, snapshots
from sessions.workspace.worktree.worktree import Worktree

# Not `auto_merge`: a fork is an alternative to its source, and both would land.
_INHERITED = (
    *("title", "repo", "folder", "git_dir", "target", "issue"),
    *("model", "agent", "reviewer", "permissions", "on", "limits", "lead"),
)


@dataclasses.dataclass(frozen=True)
class Rewinding:
    core: Core
    worktrees: Worktrees
    scheduler: Scheduler
    merges: MergeQueue

    @calls.Rewind.handler
    async def rewind(self, call: calls.Rewind, caller: Caller) -> Checkpoint:
        tasks, git_worker, checkpoints = self.core.tasks, self.worktrees.git_worker, self.worktrees.checkpoints
        async with tasks.holding(call.task, "rewind") as task:
            target = self._numbered(task, call.checkpoint)
            self._require_same_team(task, target)
            await self.merges.think_again(task, "rewound")
            await self.scheduler.halt(task.id)
            self._require_same_team(tasks.get(task.id), target)  # it may have delegated meanwhile
            await self.worktrees.preparation.build(task.id)
            await checkpoints.take(task.id, "Before rewind", always=True)
            async with git_worker.lock(task.id):
                undo = checkpoints.latest(task.id)
                assert undo
                figures = await git_worker.run(task.id, lambda worktree: _put_back(worktree, target, undo))
                next_id = max(tasks.get(task.id).goal.next_id, target.goal.next_id)
                changes = _as_at(target, figures)
                changes["goal"] = dataclasses.replace(target.goal, next_id=next_id)
                unread = (each for each in tasks.get(task.id).attachments if each.waiting)  # as their message stays
                changes["attachments"] = attaching.joined(target.attachments, unread)
                told = Rewound(checkpoint=target.number, upto=target.upto, undo=undo.number)
                said = self._said_of(task.id, target)
                changes |= Changes(summaries=said.summaries, subject=said.subject)
                tasks.transition(task.id, transitions.rewound, told, said, **changes)
            return undo

    @calls.Fork.handler
    async def fork(self, call: calls.Fork, caller: Caller) -> Task:
        task = lifecycle.require(self.core.tasks.find(call.task), "fork")
        if call.checkpoint is None:
            await self.worktrees.checkpoints.take(task.id, "Before fork", always=True)
        source = self.core.tasks.get(task.id)
        point = self._numbered(source, call.checkpoint)
        if call.checkpoint is None and source.closed:  # it has no worktree to take a checkpoint of
            upto = self.core.tasks.store.last_seq(source.id)
            point = replace(point, goal=source.goal, attachments=source.attachments, upto=upto)
        point = replace(point, goal=self._without_parts(source, point))
        fork = await self._sibling(source, point)
        commit, figures = await asyncio.to_thread(self._copy, self.worktrees.git_worker.worktree(source), fork, point)

        self.core.environments.inherit(fork.id, source)
        said = self._said_of(source.id, point)
        fork = replace(fork, **_as_at(point, figures), summaries=said.summaries, subject=said.subject)
        self.core.tasks.add(fork, *self.core.tasks.store.events(source.id, before=point.upto + 1))
        async with self.core.tasks.lock(fork.id):
            cleaned = self.worktrees.checkpoints.kept(source.id)[0].first_kept
            origin = f"Forked from {source.id}, checkpoint {point.number}"
            self.core.tasks.record(fork.id, said, Notice(text=f"{origin}."))
            self.worktrees.checkpoints.record(
                Moment(origin, fork, point.upto, cleaned), commit, point.tree, point.base, figures
            )
            await self.worktrees.preparation.build(fork.id)
        return self.core.tasks.get(fork.id)

    def _require_same_team(self, lead: Task, point: Checkpoint) -> None:
        """Its parts would not go back with it, and it would count as landed what its files no longer have."""
        parts = [self.core.tasks.get(part.id) for part in (lead.team.parts if lead.team else ())]
        if any((part.changed_at if part.landed else part.created_at) > point.at for part in parts):
            raise AgentViewError(
                f"Parts of task {lead.id} have started or landed since checkpoint {point.number}. Fork it to start a "
                f"new lead from there: agent-view fork {lead.id} {point.number}"
            )

    def _without_parts(self, lead: Task, point: Checkpoint) -> Goal:
        """A fork has no team. What had yet to land is its own to do, though the lead may have ticked it already."""
        goal, ticked = point.goal, {item.id for item in point.goal.items if item.status == "done"}
        for part, task in Roster(self.core.tasks, lead.id).mates:
            ended = task.changed_at if task.landed or part.set_aside == "given up" else math.inf
            if part.item in ticked and task.created_at < point.at < ended:
                goal = goal.mark(part.item, "todo")
        return goal

    def _said_of(self, task_id: str, point: Checkpoint) -> Summarised:
        """The summaries up to the checkpoint, and any that its own round went on to give of the same files."""
        store, title = self.core.tasks.store, self.core.tasks.get(task_id).title
        ends = [each.seq for each in store.events_of(task_id, StateChanged) if each.state not in transitions.IN_A_ROUND]
        ends += [each.seq for each in store.events_of(task_id, Rewound)]
        ends += [each.seq for each in store.events_of(task_id, Checkpoint) if each.seq > point.seq]
        end = min((seq for seq in ends if seq >= point.upto), default=math.inf)
        said = [Summarised(), *(each for each in store.events_of(task_id, Summarised) if each.seq <= end)][-1]
        return Summarised(summaries=said.summaries, subject=said.subject if said.title == title else None, title=title)

    def _numbered(self, task: Task, number: int | None) -> Checkpoint:
        """By default, the latest."""
        taken = self.worktrees.checkpoints.kept(task.id)
        for checkpoint in reversed(taken):
            if number in (None, checkpoint.number):
                return checkpoint
        choices = f"Choose one from {taken[0].number} to {taken[-1].number}."
        raise AgentViewError(f"Task {task.id} has no checkpoint {number}. {choices}")

    async def _sibling(self, source: Task, point: Checkpoint) -> Task:
        task_id = new_task_id(self.core.tasks)
        fork = Task(
            id=task_id,
            state="stopped",
            branch=await self.worktrees.allocator.new_branch(
                self.worktrees.git_worker.worktree(source).repository, source.title, task_id
            ),
            worktree=self.worktrees.allocator.folder_for(Path(source.repo), task_id),
            port=self.worktrees.allocator.free_port(),
            ceiling=source.limits,
            goal=point.goal,
            base=point.base,
            **{name: getattr(source, name) for name in _INHERITED},
        )
        return replace(fork, check=source.check and repointed(source.check, source, fork))

    def _copy(self, source: Worktree, fork: Task, point: Checkpoint) -> tuple[str, Figures]:
        """Give the fork its own hold on the checkpoints and the output, so that it outlives its source."""
        worktree = dataclasses.replace(source, task=fork)
        commit = snapshots.keep(worktree, point.tree, head=rewinding.head_at(point), also=point.commit)
        if (outputs := self.core.home.outputs(source.task.id)).is_dir():
            shutil.copytree(outputs, self.core.home.outputs(fork.id))
        return commit, Figures.of(worktree.repository, point.base, point.tree)


def _as_at(point: Checkpoint, figures: Figures) -> Changes:
    return Changes(
        tree=point.tree,
        base=point.base,
        goal=point.goal,
        planning=point.planning,
        plan=point.plan,
        instruction=point.instruction,
        attachments=point.attachments,
        diff=figures.diff,
        changed_tests=figures.changed_tests,
    )


def _put_back(worktree: Worktree, target: Checkpoint, undo: Checkpoint) -> Figures:
    rewinding.put_back(worktree, target, undo)
    return Figures.of(worktree.repository, target.base, target.tree)
