"""Moves a target over a stack whose checks and hooks have passed, and closes its tasks."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from sessions.errors import AgentViewError
from sessions.events import Notice
from sessions.lifecycle import transitions
from sessions.store import facts
from sessions.store.facts import BatchMove, TargetUpdate
from sessions.supervisor.core.faults import describe
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.merging import wording
from sessions.supervisor.merging.committer import Committer
from sessions.supervisor.merging.leads import LeadsBranch
from sessions.supervisor.merging.target_updates import TargetUpdates
from sessions.supervisor.merging.tidying import Tidier
from sessions.supervisor.running.scheduler import Scheduler
from sessions.supervisor.worktrees.services import Worktrees
from sessions.task import Landed
from sessions.workspace.merging.stack import Layer


@dataclass(frozen=True)
class Merger:
    tasks: TaskRegistry
    worktrees: Worktrees
    scheduler: Scheduler
    committer: Committer
    updates: TargetUpdates
    tidier: Tidier

    async def land(self, layers: list[Layer], refused: Iterable[str]) -> None:
        """Hold the tasks' locks. If it raises, the target and its checkout are as they were.

        The `refused` tasks of the same batch stay so, though the target moves.
        """
        first, last = layers[0], layers[-1]
        whole = BatchMove(first.task_id, first.before, last.after, len(layers)) if len(layers) > 1 else None
        moves = {layer.task_id: _move_for(layer, whole) for layer in layers}
        await self.updates.make(moves)
        for task in map(self.tasks.get, refused):
            if task.target == first.candidate.order.into:
                self.tasks.store.put(facts.REFUSED_AT, task.id, last.after)
        for layer in layers:
            await self.mark_merged(layer.task_id, moves[layer.task_id], *self._remarks(layer))

    async def mark_merged(self, task_id: str, move: TargetUpdate, *remarks: Notice) -> None:
        """It can be done again after a crash."""
        if not (task := self.tasks.get(task_id)).landed:
            if lead := LeadsBranch.named(self.tasks, self.worktrees, task.git_dir, move.into):
                await lead.follow_submodules(move.before, move.after)
            await self.scheduler.halt(task_id)
            self.tasks.store.drop(facts.RESOLVING, task_id)
            if task.parent:
                self.tasks.store.put(facts.ROUND_COMMIT, move.after, True)
            landed = Landed(into=move.into, before=move.before, after=move.after, strategy=move.strategy)
            told = (*remarks, Notice(text=wording.merged(move)))
            self.tasks.transition(task_id, partial(transitions.merged, landed=landed), *told, failed_at_merge=False)
        self.tidier.note(task_id)
        self.updates.close(task_id)

    async def announce(self, task_id: str) -> None:
        """The task has landed, whatever goes wrong here."""
        task = self.tasks.get(task_id)
        try:
            await self.committer.announce(task, task.target or "")
        except (AgentViewError, OSError) as fault:
            self.tasks.record(task_id, Notice(text=f"No post-merge hook was run. {describe(fault)}", level="warning"))
        if not self.tasks.get(task_id).active:
            self.tasks.record(task_id, activity=None)

    def _remarks(self, layer: Layer) -> Iterable[Notice]:
        if layer.squashed:
            into = layer.candidate.order.into
            yield Notice(text=f"Its commits do not fit onto {into} as they are, so its work lands as one.")
        if self.tasks.get(layer.task_id).tree != layer.task.tree:
            kept = "Files changed during the merge. Those changes did not land; the last checkpoint has them."
            yield Notice(text=kept, level="warning")


def _move_for(layer: Layer, whole: BatchMove | None) -> TargetUpdate:
    order = layer.candidate.order
    return TargetUpdate(into=order.into, before=layer.before, after=layer.after, strategy=order.strategy, batch=whole)
