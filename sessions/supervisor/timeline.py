"""Going back to a checkpoint, in place or as a new task. Files, Goal and conversation go back together."""

import asyncio
import dataclasses
import shutil
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from sessions.errors import AgentViewError
from sessions.events import Checkpoint, Notice, Rewound
from sessions.home import Home
from sessions.supervisor.board import Board
from sessions.supervisor.checkpoints import Checkpoints, Figures, Moment
from sessions.supervisor.commands import command
from sessions.supervisor.environments import Environments
from sessions.supervisor.naming import new_task_id
from sessions.supervisor.placement import Placer
from sessions.supervisor.scheduler import Scheduler
from sessions.supervisor.workbench import Workbench
from sessions.supervisor.worktrees import Worktrees
from sessions.task import Task
from sessions.workspace import rewinding, snapshots
from sessions.workspace.worktree import Worktree

_INHERITED = ("title", "repo", "folder", "git_dir", "target", "check", "model", "agent", "permissions", "limits")


@dataclasses.dataclass(frozen=True)
class Timeline:
    board: Board
    home: Home
    environments: Environments
    bench: Workbench
    placer: Placer
    checkpoints: Checkpoints
    worktrees: Worktrees
    scheduler: Scheduler

    @command
    async def rewind(self, task: Task, checkpoint: int) -> Checkpoint:
        async with self.board.lock(task.id):
            task = self.board.get(task.id)
            target = self._numbered(task, checkpoint)
            if task.closed or task.landed:
                instead = f"`agent-view fork {task.id} {checkpoint}` starts a new task from there"
                raise AgentViewError(f"Task {task.id} was {'merged' if task.landed else 'discarded'}. {instead}.")
            await self.scheduler.halt(task.id)
            await self.worktrees.build(task.id)
            await self.checkpoints.take(task.id, "Before rewind", always=True)
            async with self.bench.lock(task.id):
                undo = self.checkpoints.latest(task.id)
                assert undo
                figures = await self.bench.run(task.id, lambda worktree: _put_back(worktree, target, undo))
                next_id = max(self.board.get(task.id).goal.next_id, target.goal.next_id)
                self.board.record(
                    task.id,
                    Rewound(checkpoint=target.number, upto=target.upto, undo=undo.number),
                    **_as_at(target) | {"goal": dataclasses.replace(target.goal, next_id=next_id)},
                    **figures._asdict(),
                    state="stopped",
                    summary=None,
                    merging=None,
                )
            return undo

    @command
    async def fork(self, task: Task, checkpoint: int | None) -> Task:
        if checkpoint is None:
            await self.checkpoints.take(task.id, "Before fork", always=True)
        source = self.board.get(task.id)
        point = self._numbered(source, checkpoint)
        if checkpoint is None and source.closed:  # it has no worktree to take a checkpoint of
            point = replace(point, goal=source.goal, upto=self.board.store.last_seq(source.id))
        fork = await self._sibling(source, point)
        commit, figures = await asyncio.to_thread(self._copy, self.bench.worktree(source), fork, point)

        self.environments.inherit(fork.id, source)
        self.board.add(replace(fork, **figures._asdict()), *self.board.store.events(source.id, before=point.upto + 1))
        async with self.board.lock(fork.id):
            origin = f"Forked from {source.id}, checkpoint {point.number}"
            self.board.record(fork.id, Notice(text=f"{origin}."))
            self.checkpoints.record(Moment(origin, fork, point.upto), commit, point.tree, point.base, figures)
            await self.worktrees.build(fork.id)
        return self.board.get(fork.id)

    def _numbered(self, task: Task, number: int | None) -> Checkpoint:
        """By default, the latest."""
        taken = self.board.store.events_of(task.id, Checkpoint)
        if not taken:
            raise AgentViewError(f"Task {task.id} has not started, so it has no checkpoint yet.")
        for checkpoint in reversed(taken):
            if number in (None, checkpoint.number):
                return checkpoint
        raise AgentViewError(f"Task {task.id} has no checkpoint {number}. Choose one from 1 to {taken[-1].number}.")

    async def _sibling(self, source: Task, point: Checkpoint) -> Task:
        task_id = new_task_id(self.board)
        return Task(
            id=task_id,
            state="stopped",
            branch=await self.placer.new_branch(self.bench.worktree(source).repository, source.title, task_id),
            worktree=self.placer.folder_for(Path(source.repo), task_id),
            port=self.placer.free_port(),
            ceiling=source.limits,
            **_as_at(point),
            **{name: getattr(source, name) for name in _INHERITED},
        )

    def _copy(self, source: Worktree, fork: Task, point: Checkpoint) -> tuple[str, Figures]:
        """Give the fork its own hold on the checkpoints and the output, so that it outlives its source."""
        worktree = dataclasses.replace(source, task=fork)
        commit = snapshots.keep(worktree, point.tree, head=rewinding.head_at(point), also=point.commit)
        if (outputs := self.home.outputs(source.task.id)).is_dir():
            shutil.copytree(outputs, self.home.outputs(fork.id))
        return commit, Figures.of(worktree.repository, point.base, point.tree)


def _as_at(checkpoint: Checkpoint) -> dict[str, Any]:
    return {name: getattr(checkpoint, name) for name in ("tree", "base", "goal", "planning", "plan", "instruction")}


def _put_back(worktree: Worktree, target: Checkpoint, undo: Checkpoint) -> Figures:
    rewinding.put_back(worktree, target, undo)
    return Figures.of(worktree.repository, target.base, target.tree)
