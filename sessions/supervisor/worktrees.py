"""Gets a task's worktree ready for a round."""

from dataclasses import dataclass
from pathlib import Path

from sessions.events import Notice
from sessions.supervisor.board import Board
from sessions.supervisor.checkpoints import BY_HAND, Checkpoints
from sessions.supervisor.placement import Placer
from sessions.supervisor.setups import Setups
from sessions.supervisor.workbench import Workbench
from sessions.task import Landed, Task
from sessions.text import one_line
from sessions.workspace import building, includes, removal, snapshots
from sessions.workspace.repository import HEADS
from sessions.workspace.worktree import Worktree


@dataclass(frozen=True)
class Worktrees:
    board: Board
    bench: Workbench
    placer: Placer
    setups: Setups
    checkpoints: Checkpoints

    async def prepare(self, task_id: str, *, accepted: bool = False) -> None:
        """At the start of every round. What is already done is not done again."""
        task = self.board.get(task_id)
        if task.landed:
            await self._start_again(task, task.landed)
        elif task.after and task.tree is None:
            await self._start_after(task, self.board.get(task.after))
        await self.build(task_id)
        if task.tree is not None and not task.landed:
            if task.active:
                await self.bench.run(task_id, building.rejoin_branch)
            await self.checkpoints.take(task_id, "Start of the round")
        await self._equip(task_id, accepted=accepted)

    async def resume(self, task_id: str) -> None:
        """Without a new round: after a wait for the user, who may have changed the set-up or installed something."""
        if not self.bench.worktree(self.board.get(task_id)).intact:
            await self.build(task_id)
        await self._equip(task_id, accepted=False)

    async def _equip(self, task_id: str, *, accepted: bool) -> None:
        if await self.setups.refresh(task_id, accepted=accepted):
            await self.checkpoints.take(task_id, "After set-up")
        else:
            await self.setups.lend(task_id)
            self.bench.worktree(self.board.get(task_id)).reach("ready")

    async def build(self, task_id: str) -> None:
        """Have the worktree in place: new, or as it was last saved, with its ignored files back from the trash."""
        async with self.bench.lock(task_id):
            self._keep_ports_apart(task_id)
            try:
                built = await self.bench.run(task_id, building.ensure)
            except building.BranchTakenError as taken:
                text = f"Another branch has taken the name of this task's, which is now {taken.free}."
                self.board.record(task_id, Notice(text=text), branch=taken.free)
                built = await self.bench.run(task_id, building.ensure)
            task = self.board.record(task_id, missing=False)
            if task.tree is None:
                tree = built.tree if built else (await self.bench.run(task_id, snapshots.last_saved))[1]
                self.checkpoints.record(self.checkpoints.now(task_id, "Start"), task.base, tree, task.base)
            if built and built.not_copied:
                names = one_line(", ".join(built.not_copied))
                text = f"Not copied, though {includes.FILE_NAME} lists them, as no committed rule ignores them: {names}"
                self.board.record(task_id, Notice(text=text, level="warning"))
            if built and built.submodules_left_alone:
                names = one_line(", ".join(built.submodules_left_alone))
                self.board.record(task_id, Notice(text=f"Left empty, like the submodule in your checkout: {names}"))

    def _keep_ports_apart(self, task_id: str) -> None:
        """While a task was merged or discarded, its ports may have gone to another."""
        task = self.board.get(task_id)
        if any(other.port == task.port and other.id != task_id for other in self.board.open_tasks()):
            self.board.record(task_id, port=self.placer.free_port())

    async def _start_after(self, task: Task, other: Task) -> None:
        if landed := other.landed:

            def start(worktree: Worktree) -> str:
                removal.remove(worktree)  # whatever a start that was cut short has left
                return worktree.repository.resolve(HEADS + landed.into)[0] or landed.after

            self.board.record(task.id, base=await self.bench.run(task.id, start), target=landed.into)

    async def _start_again(self, task: Task, landed: Landed) -> None:
        """After a merge, the work goes on from the target's tip."""

        def start(worktree: Worktree) -> tuple[str, str, Path | None]:
            removal.remove(worktree)
            base = worktree.repository.resolve(HEADS + landed.into)[0] or landed.after
            tree = worktree.repository("rev-parse", f"{base}^{{tree}}")
            snapshots.keep(worktree, tree, head=base)
            return base, tree, removal.make_way(worktree, tree)

        await self.checkpoints.take(task.id, BY_HAND)
        async with self.bench.lock(task.id):
            base, tree, aside = await self.bench.run(task.id, start)
            if aside:
                text = f"{landed.into} tracks files that the task kept out of git. The task's copies are in {aside}."
                self.board.record(task.id, Notice(text=text, level="warning"))
            moment = self.checkpoints.now(task.id, "Start, after the merge")
            fresh = {"landed": None, "summary": None, "verified": False, "nothing_to_land": False}
            self.checkpoints.record(moment, base, tree, base, base=base, target=landed.into, **fresh)
