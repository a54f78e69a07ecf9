"""Carries the user's stop, discard and restore of a lead over to its parts, and discards those that it gave up."""

import asyncio
from dataclasses import dataclass, field
from typing import Literal

from msgspec.structs import replace

from sessions.errors import AgentViewError
from sessions.events import Notice, TaskChanged, Update
from sessions.supervisor.commands.rechecking import Rechecking
from sessions.supervisor.core.faults import describe
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.merging.queue import MergeQueue
from sessions.supervisor.running.archive import Archive
from sessions.supervisor.teams.roster import Roster
from sessions.task import Task


@dataclass(frozen=True)
class TeamCommands:
    """Hold the lead's lock for any of these. Each does nothing for a task that has no parts."""

    tasks: TaskRegistry
    archive: Archive
    merges: MergeQueue
    rechecking: Rechecking
    _giving_up: dict[str, asyncio.Task[None]] = field(default_factory=dict)

    def open_parts(self, lead_id: str) -> list[Task]:
        return [mate.task for mate in Roster(self.tasks, lead_id).open]

    async def stop_parts(self, lead_id: str) -> None:
        ids = [part.id for part in self.open_parts(lead_id)]
        await self.merges.call_off(ids, "stopped")
        await asyncio.gather(*map(self._stop, ids))

    async def discard(self, task_id: str) -> Task:
        """The lead goes first. Its marks on its parts then say what is left to do, even after a crash."""
        await self.archive.scheduler.halt(task_id)
        await self.stop_parts(task_id)
        self._mark(task_id, {part.id for part in self.open_parts(task_id)}, "with its lead")
        try:
            await self.archive.discard(task_id)
        finally:
            await self.follow(task_id)
        return self.tasks.get(task_id)

    async def follow(self, lead_id: str) -> None:
        """Have the parts that go with the lead discarded if it is, and back if it is not."""
        roster = Roster(self.tasks, lead_id)
        going = [mate.task.id for mate in roster.mates if mate.part.set_aside == "with its lead"]
        await asyncio.gather(*map(self._discard if roster.lead.closed else self._restore, going))
        if not roster.lead.closed:
            self._mark(lead_id, set(going), None)

    def require_place_for(self, task: Task) -> None:
        """Refuse to restore a part that would have nowhere to land."""
        if not task.parent:
            return
        roster = Roster(self.tasks, task.parent)
        lead, fork = roster.lead, f"Fork it to use its work: agent-view fork {task.id}"
        if any(part.id == task.id and part.set_aside == "given up" for part, _ in roster.mates):
            raise AgentViewError(f"Task {task.id} is a part that its lead, {lead.id}, went on without. {fork}")
        if lead.state == "discarded":
            raise AgentViewError(f"Task {task.id} is a part of {lead.id}. Restore that: agent-view restore {lead.id}")
        if lead.closed or lead.merging:
            raise AgentViewError(f"Task {task.id} is a part of {lead.id}, which has been merged. {fork}")

    async def recover(self) -> None:
        leads = {task.id if task.team else task.parent for task in self.tasks.open_tasks()}
        self.tasks.listen(self._notice)
        for lead_id in filter(None, leads):
            await self.follow(lead_id)
            self._discard_given_up(self.tasks.get(lead_id))

    def _notice(self, task: Task, update: Update) -> None:
        if isinstance(update, TaskChanged):
            self._discard_given_up(task)

    def _discard_given_up(self, lead: Task) -> None:
        """Each is tried once for as long as the supervisor runs."""
        for part in lead.team.parts if lead.team else ():
            if part.set_aside == "given up" and part.id not in self._giving_up:
                self._giving_up[part.id] = asyncio.create_task(self._discard(part.id))

    async def _stop(self, part_id: str) -> None:
        await self.rechecking.call_off(part_id)
        async with self.tasks.lock(part_id):
            await self.archive.scheduler.halt(part_id)
            await self.merges.think_again(self.tasks.get(part_id), "stopped")  # it may have finished meanwhile

    async def _discard(self, part_id: str) -> None:
        async with self.tasks.lock(part_id):
            try:
                await self.merges.think_again(self.tasks.get(part_id), "discarded")
                if not self.tasks.get(part_id).closed:
                    await self.archive.scheduler.halt(part_id)
                    await self.archive.refuse_loss(part_id)
                    await self.archive.discard(part_id)
            except (AgentViewError, OSError) as fault:
                self.tasks.record(part_id, Notice(text=f"It could not be discarded. {describe(fault)}", level="error"))

    async def _restore(self, part_id: str) -> None:
        async with self.tasks.lock(part_id):
            try:
                if (part := self.tasks.get(part_id)).state == "discarded":
                    await self.archive.restore(part)
            except (AgentViewError, OSError) as fault:
                self.tasks.record(part_id, Notice(text=f"It could not be restored. {describe(fault)}", level="error"))

    def _mark(self, lead_id: str, part_ids: set[str], how: Literal["with its lead"] | None) -> None:
        if part_ids and (team := self.tasks.get(lead_id).team):
            parts = tuple(replace(part, set_aside=how) if part.id in part_ids else part for part in team.parts)
            self.tasks.record(lead_id, team=replace(team, parts=parts))
