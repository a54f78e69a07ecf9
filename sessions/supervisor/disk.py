"""What the tasks take on disk, and freeing it when the user asks."""

import asyncio
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sessions.home import Home
from sessions.reports import DiskEntry
from sessions.supervisor.board import Board
from sessions.supervisor.commands import command
from sessions.task import Task
from sessions.workspace import trash

Kind = Literal["worktree", "trash", "output", "sandbox"]


@dataclass(frozen=True)
class Disk:
    board: Board
    home: Home

    @command
    async def disk(self) -> list[DiskEntry]:
        """Of every repository, the largest first."""
        ids = await asyncio.to_thread(lambda: [folder.name for folder in self.home.tasks.glob("*")])
        tasks = [task for task_id in ids if (task := self.board.store.task(task_id))]
        entries = await asyncio.to_thread(lambda: [entry for task in tasks for entry in self._entries(task)])
        return sorted(entries, key=lambda entry: -entry.bytes)

    @command
    async def clean(self, tasks: list[Task]) -> int:
        freed = 0
        for task in tasks:
            async with self.board.lock(task.id):  # it may have been restored since it was listed
                freed += await asyncio.to_thread(self._free, self.board.get(task.id))
        return freed

    def _free(self, task: Task) -> int:
        entries = [entry for entry in self._entries(task) if entry.freeable]
        for entry in entries:
            trash.delete(self._folders(task)[entry.kind])
        return sum(entry.bytes for entry in entries)

    def _entries(self, task: Task) -> list[DiskEntry]:
        """A worktree is never freeable: it only goes by a merge or a discard, which save it first."""
        return [
            DiskEntry(
                kind=kind, task=task.id, title=task.title, bytes=size, freeable=task.closed and kind != "worktree"
            )
            for kind, folder in self._folders(task).items()
            if (size := trash.size(folder))
        ]

    def _folders(self, task: Task) -> dict[Kind, Path]:
        return {
            "worktree": Path(task.worktree),
            "trash": self.home.trash / task.id,
            "output": self.home.outputs(task.id),
            "sandbox": self.home.sandbox(task.id),
        }
