"""What the tasks take on disk, and freeing it when the user asks."""

import asyncio
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from sessions.reports import DiskEntry
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.supervisor.core.services import Core
from sessions.supervisor.running.archive import Archive
from sessions.supervisor.worktrees.checkpoints import Figures
from sessions.supervisor.worktrees.services import Worktrees
from sessions.task import Task
from sessions.workspace.spare.building import ID_PREFIX
from sessions.workspace.worktree import history, holds, mount_points, trash
from sessions.workspace.worktree.worktree import Worktree

Kind = Literal["worktree", "trash", "output", "sandbox", "checkpoints", "spare", "team"]

_WORTH_FORGETTING = 100_000  # bytes; for less, a task's checkpoints are not worth losing


@dataclass(frozen=True)
class Disk:
    core: Core
    worktrees: Worktrees
    archive: Archive

    @calls.MeasureDisk.handler
    async def disk(self, call: calls.MeasureDisk, caller: Caller) -> list[DiskEntry]:
        """Of every repository, the largest first."""
        ids = await asyncio.to_thread(lambda: [folder.name for folder in self.core.home.tasks.glob("*")])
        tasks = (task for task_id in ids if (task := self.core.tasks.store.task(task_id)))
        entries = [entry for task in tasks for entry in await self._entries(task)]
        entries += [await self._spare_entry(spare.task) for spare in self.worktrees.spare_pool.spares.values()]
        return sorted(entries, key=lambda entry: -entry.bytes)

    @calls.Clean.handler
    async def clean(self, call: calls.Clean, caller: Caller) -> int:
        freed = 0
        pool, spares = self.worktrees.spare_pool, {name for name in call.tasks if name.startswith(ID_PREFIX)}
        task_ids = [self.core.tasks.find(name).id for name in call.tasks if name not in spares]
        for spare in [spare.task for spare in pool.spares.values() if spare.task.id in spares]:
            entry = await self._spare_entry(spare)
            freed += entry.bytes if entry.freeable and await pool.remove(spare.id) else 0
        for task_id in task_ids:
            async with self.core.tasks.lock(task_id):  # it may have been restored since it was listed
                task = self.core.tasks.get(task_id)
                # The worktree goes last, so that what it adds to the trash is shown before it is deleted.
                for entry in reversed(await self._entries(task)):
                    if entry.freeable and (call.checkpoints or entry.kind != "checkpoints"):
                        freed += await self._free(task, entry)
        return freed

    async def _spare_entry(self, spare: Task) -> DiskEntry:
        folders = (Path(spare.worktree), self.core.home.task_folder(spare.id))
        size = await asyncio.to_thread(lambda: sum(map(trash.size, folders)))
        held = self.worktrees.spare_pool.is_in_use(spare.id) or any(map(mount_points.inside, folders))
        return DiskEntry(kind="spare", task=spare.id, title=spare.title, bytes=size, freeable=not held)

    async def _entries(self, task: Task) -> list[DiskEntry]:
        worktree = self.worktrees.git_worker.worktree(task)
        has_history = len(self.worktrees.checkpoints.kept(task.id)) > 1
        # A task at work may have written an object that it has yet to refer to.
        others = self.core.tasks.open_tasks(task.git_dir)
        busy = any(other.active or other.merging for other in others)
        has_open_parts = any(other.parent == task.id for other in others)
        return await asyncio.to_thread(self._measure, worktree, has_history, busy, has_open_parts)

    def _measure(self, worktree: Worktree, has_history: bool, busy: bool, has_open_parts: bool) -> list[DiskEntry]:
        task, folders = worktree.task, self._folders(worktree.task)
        sizes = {kind: trash.size(folder) for kind, folder in folders.items()}
        if has_history and (held := history.size(worktree)) >= _WORTH_FORGETTING:
            sizes["checkpoints"] = held

        def is_freeable(kind: Kind) -> bool:
            if kind == "worktree":  # a lock or a mount kept it at the merge
                return worktree.intact and not holds.on(worktree)
            if kind == "team" and has_open_parts:
                return False
            return not busy if kind == "checkpoints" else not mount_points.inside(folders[kind])

        return [
            DiskEntry(kind=kind, task=task.id, title=task.title, bytes=size, freeable=task.closed and is_freeable(kind))
            for kind, size in sizes.items()
            if size
        ]

    async def _free(self, task: Task, entry: DiskEntry) -> int:
        if entry.kind == "checkpoints":
            return await self._forget_checkpoints(task)
        if entry.kind == "worktree":
            await self.archive.put_away(task.id)  # which saves it first
        else:
            await asyncio.to_thread(trash.delete, self._folders(task)[entry.kind])
        return entry.bytes

    async def _forget_checkpoints(self, task: Task) -> int:
        git_worker, checkpoints = self.worktrees.git_worker, self.worktrees.checkpoints
        kept = await git_worker.run(task.id, history.forget)
        figures = await asyncio.to_thread(Figures.of, git_worker.worktree(task).repository, task.base, kept.tree)
        moment = checkpoints.now(task.id, "Earlier checkpoints were cleaned away")
        checkpoints.record(replace(moment, first_kept=True), kept.commit, kept.tree, task.base, figures)
        return kept.freed

    def _folders(self, task: Task) -> dict[Kind, Path]:
        home = self.core.home
        return {
            "worktree": Path(task.worktree),
            "trash": home.trash / task.id,
            "output": home.outputs(task.id),
            "sandbox": home.sandbox(task.id),
            "team": home.team_folder(task.id),
        }
