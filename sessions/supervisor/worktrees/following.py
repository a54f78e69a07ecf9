"""Has a task follow its worktree and its branch when the user moves or renames them."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from sessions.events import Notice
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.worktrees.git_worker import GitWorker
from sessions.supervisor.worktrees.shells import Shells, way_to_lend
from sessions.workspace.execution.borrowing import loans
from sessions.workspace.worktree import moves
from sessions.workspace.worktree.worktree import Worktree


@dataclass(frozen=True)
class Following:
    tasks: TaskRegistry
    git_worker: GitWorker
    shells: Shells

    async def catch_up(self, task_id: str) -> None:
        task = self.tasks.get(task_id)
        if task.tree is None or moves.is_in_place(self.git_worker.worktree(task)):
            return
        place = await asyncio.to_thread(moves.new_place, self.git_worker.worktree(task))
        if place and self.tasks.get(task_id).worktree != str(place):
            told = Notice(text=f"Its worktree was moved to {place}.")
            self.tasks.record(task_id, told, worktree=str(place), missing=False)
            await self.git_worker.run(task_id, _outdate_setup)
            await self.lend_anew(task_id, Path(task.worktree), place)
        name = await asyncio.to_thread(moves.new_branch_name, self.git_worker.worktree(self.tasks.get(task_id)))
        if name and name not in (other.branch for other in self.tasks.open_tasks(task.git_dir)):
            self.tasks.record(task_id, Notice(text=f"Its branch was renamed to {name}."), branch=name)

    async def lend_anew(self, task_id: str, old: Path, new: Path) -> None:
        """What a task borrowed names both the checkout and the worktree by their paths."""

        def again(worktree: Worktree) -> None:
            lent, stand_ins = worktree.provided.lent, worktree.provided.stand_ins
            moved = {path: moves.repointed(path, old, new) for path in (*lent, *stand_ins, *stand_ins.values())}
            stand_ins = {moved[folder]: moved[place] for folder, place in stand_ins.items()}
            worktree.provide(lent=[moved[folder] for folder in lent], stand_ins=stand_ins)
            if worktree.intact and worktree.stage == "ready":
                loans.recall(worktree)
                loans.lend(worktree, way_to_lend(worktree))

        await self.git_worker.run(task_id, again)
        await self.shells.renew(self.tasks.get(task_id), changed=True)


def _outdate_setup(worktree: Worktree) -> None:
    """What it installed names the old path."""
    if worktree.provided.setup:
        worktree.provide(setup="outdated")
