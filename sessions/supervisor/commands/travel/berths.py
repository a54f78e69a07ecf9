"""Gives an imported task its own id and branch, or new ones where those are taken. Nothing is ever replaced."""

import asyncio
import itertools
import os
from dataclasses import dataclass
from typing import Self

from sessions.supervisor.commands.travel import unloading
from sessions.supervisor.commands.travel.contents import CarriedTask
from sessions.supervisor.commands.travel.settling import Berth, ImportSite
from sessions.supervisor.core.naming import branch_for, new_task_id
from sessions.supervisor.core.services import Core
from sessions.supervisor.worktrees.placement import TaskAllocator, clear_of
from sessions.workspace.git.repository import branches, in_the_way


@dataclass(frozen=True)
class Berths:
    core: Core
    allocator: TaskAllocator
    here: ImportSite
    ids: set[str]  # taken, though the store may not know of them
    branches: list[str]
    earlier: dict[float, str]  # the tasks that were here before, by `created_at`
    known: dict[float, str]  # the same, with those that arrive

    @classmethod
    async def of(cls, core: Core, allocator: TaskAllocator, here: ImportSite) -> Self:
        ids = await asyncio.to_thread(unloading.ids_with_refs, here.git)
        taken = await asyncio.to_thread(branches, here.git)
        tasks = core.tasks.store.tasks_in(str(here.checkout.git_dir))[::-1]
        earlier = {task.created_at: task.id for task in tasks if task.state != "discarded"}
        taken += [task.branch for task in tasks if not task.closed]
        return cls(core, allocator, here, ids, taken, earlier, dict(earlier))

    def give(self, task: CarriedTask) -> Berth:
        fresh = (new_task_id(self.core.tasks) for _ in itertools.count())
        own = [task.id] if self.core.tasks.claim(task.id) else []
        task_id = next(filter(self._left_no_trace, itertools.chain(own, fresh)))
        branch = task.branch
        if in_the_way(branch, self.branches) or branch == task.target or (task_id != task.id and task.id in branch):
            usual = clear_of(self.branches, branch_for(task.part_name or task.title, task_id))
            names = itertools.chain([usual], (f"{usual}-{number}" for number in itertools.count(2)))
            branch = next(name for name in names if not in_the_way(name, self.branches))
        self.branches.append(branch)
        self.known[task.created_at] = task_id
        worktree = self.allocator.folder_for(self.here.checkout.root, task_id)
        return Berth(task_id, branch, worktree, str(self.core.home.task_folder(task_id)))

    def notes_on(self, task: CarriedTask, berth: Berth) -> list[str]:
        if twin := self.earlier.get(task.created_at):
            return [f"Task {twin} is another copy of it, and stays as it is. Discard the one that you do not want."]
        if berth.id != task.id:
            return [f"Its id was {task.id}, which is taken here."]
        return [f"Its branch is {berth.branch}, as {task.branch} is taken here."] if berth.branch != task.branch else []

    def _left_no_trace(self, task_id: str) -> bool:
        folders = (
            str(self.core.home.task_folder(task_id)),
            self.allocator.folder_for(self.here.checkout.root, task_id),
        )
        return not (task_id in self.ids or any(map(os.path.lexists, folders)))
