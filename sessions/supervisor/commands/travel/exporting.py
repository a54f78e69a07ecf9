"""Writes tasks to a place. The tasks themselves are neither stopped nor changed."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from sessions.errors import AgentViewError
from sessions.events import Event, Reply, ToolResult, ToolStarted
from sessions.reports import Carried
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.store import facts
from sessions.supervisor.commands.travel import leaving, parcel
from sessions.supervisor.commands.travel.contents import CarriedTask, Unpacked, reworded
from sessions.supervisor.commands.travel.packing import Packer
from sessions.supervisor.commands.travel.places import place_named
from sessions.supervisor.commands.travel.redaction import KnownSecrets
from sessions.supervisor.commands.travel.vetting import UnsoundError, vet
from sessions.supervisor.core.naming import branch_for
from sessions.supervisor.core.services import Core
from sessions.supervisor.worktrees.services import Worktrees
from sessions.task import Task
from sessions.text import listing
from sessions.workspace.worktree import removal
from sessions.workspace.worktree.worktree import Worktree

_TRIES = 3  # for a moment at which no agent changes a file


class Departure(NamedTuple):
    """A task as it stood at one moment."""

    row: CarriedTask
    log: list[Event]
    worktree: Worktree
    ignored: list[str]


@dataclass(frozen=True)
class Exporter:
    core: Core
    worktrees: Worktrees

    @calls.Export.handler
    async def export(self, call: calls.Export, caller: Caller) -> list[Carried]:
        """All are packed before any is delivered, so that a refusal writes nothing."""
        chosen = self._chosen(call.tasks)
        place, exported = await asyncio.to_thread(place_named, call.place, caller), []
        with parcel.staging(self.core.home) as folder:
            files = [folder / f"{task.id}{parcel.SUFFIX}" for task in chosen]
            packed = [await self._pack(task, caller, file) for task, file in zip(chosen, files, strict=True)]
            for task, file, (rows, digest) in zip(chosen, files, packed, strict=True):
                where = await asyncio.to_thread(place.put, file)
                self.core.tasks.store.put(facts.TRAVELLED, f"{digest} {task.git_dir}", [row.id for row in rows])
                for row in rows:
                    now = self.core.tasks.get(row.id)
                    exported.append(Carried(task=now, place=where, notes=(*row.notes, *self._advice(now, chosen))))
        return exported

    def _chosen(self, names: tuple[str, ...]) -> list[Task]:
        if not (found := {task.id: task for task in map(self.core.tasks.find, names)}):
            raise AgentViewError("Name a task to export. See `agent-view list`.")
        if part := next((task for task in found.values() if task.parent and task.parent not in found), None):
            raise AgentViewError(f"Task {part.id} is a part, and travels with its lead. Export {part.parent}.")
        return [task for task in found.values() if not task.parent]

    async def _pack(self, task: Task, caller: Caller, file: Path) -> tuple[tuple[CarriedTask, ...], str]:
        team = await self._at_one_moment(task.id)
        secrets = KnownSecrets()
        for each in (member.worktree.task for member in team):
            for key in self.core.environments.mask(each).keys:
                secrets.add(key, "a model's key")
            stored = self.core.tasks.store.get(facts.ENVIRONMENT, each.id)
            for env in (self.core.environments.of(each), caller.env):
                secrets.add_variables(env, stored.keys if stored else ())
        team = [member._replace(row=self._noting_lost(member, caller)) for member in team]
        branches = [other.branch for other in self.core.tasks.open_tasks(task.git_dir)]
        return await asyncio.to_thread(_write, team, secrets, branches, file)

    async def _at_one_moment(self, task_id: str) -> list[Departure]:
        """The log is read first. So if an agent never pauses, its files may be a step ahead, but never behind."""
        tasks = self.core.tasks
        for _ in range(_TRIES):
            rows = self._team(task_id)
            logs = [tasks.store.events(row.id) for row in rows]
            team = [await self._departure(row, log) for row, log in zip(rows, logs, strict=True)]
            since = (
                event for row, log in zip(rows, logs, strict=True) for event in tasks.store.events(row.id, len(log))
            )
            is_still = list(map(_footing, rows)) == list(map(_footing, self._team(task_id)))
            if is_still and not any(isinstance(event, ToolStarted | ToolResult) for event in since):
                break
        return team

    def _team(self, task_id: str) -> list[Task]:
        lead = self.core.tasks.get(task_id)
        return [lead, *(self.core.tasks.get(part.id) for part in (lead.team.parts if lead.team else ()))]

    async def _departure(self, task: Task, log: list[Event]) -> Departure:
        git_worker, tasks = self.worktrees.git_worker, self.core.tasks
        await self.worktrees.outcomes.write(task, task.attachments)
        async with git_worker.lock(task.id):
            await self.worktrees.following.catch_up(task.id)
            now = tasks.get(task.id)
            task = replace(task, worktree=now.worktree, branch=now.branch)
            taken = await git_worker.run_on(task, leaving.take)
        row = replace(
            msgspec.convert(task, CarriedTask, from_attributes=True),
            snapshot=taken.snapshot,
            task_folder=str(self.core.home.task_folder(task.id)),
            awaited={other: tasks.get(other).created_at for other in task.depends_on},
            notes=(*taken.notes, *_not_carried(task)),
        )
        return Departure(row, log, git_worker.worktree(task), taken.ignored)

    def _noting_lost(self, member: Departure, caller: Caller) -> CarriedTask:
        lost = [name for name in self.core.environments.lost_variables(member.worktree.task) if name not in caller.env]
        note = (
            f"The supervisor had restarted without {listing(lost)}, so the export was not searched for that. "
            "Export from a shell that has it, if a command may have printed it."
        )
        return replace(member.row, notes=(*member.row.notes, note)) if lost else member.row

    def _advice(self, task: Task, chosen: list[Task]) -> Iterator[str]:
        if task.under_way or task.merging:
            yield "It goes on here, and the export has it as it is now. To move it, stop it first."
        going = {each.id for each in chosen}
        if not task.parent and (others := [it for it in task.depends_on if task.tree is None and it not in going]):
            yield f"It starts after {listing(others)}. Export that too, unless it is there already."


def _footing(task: Task) -> object:
    return task.state, task.base, task.landed, task.tree is None


def _not_carried(task: Task) -> Iterator[str]:
    if task.auto_merge and not (task.parent or task.closed):
        yield "Auto-merge stayed behind."
    if task.merging and not task.parent:
        yield "The merge that was under way stayed behind."
    if task.on and not (task.parent or task.closed):
        yield "Its place on the cluster stayed behind, so its commands will run on the machine that imports it."
    if task.in_review and task.pull_request:
        yield f"Its pull request stays with the original: {task.pull_request.url}"
    if task.agent and task.steps and not task.closed:
        yield f"The session of {task.agent} stayed behind, so it starts anew from the Goal and your messages."


def _write(
    team: list[Departure], secrets: KnownSecrets, branches: list[str], file: Path
) -> tuple[tuple[CarriedTask, ...], str]:
    first, folder = team[0].worktree, file.with_suffix("")
    folder.mkdir()
    private = {path for member in team for path in member.worktree.provided.private}
    secrets.add_git_config(first)
    secrets.add_files(first.checkout, leaving.untracked_in(first.users_git), private)
    for member in team:
        for root in (member.worktree.path, member.worktree.trash / removal.KEPT):
            secrets.add_files(root, member.ignored, private)
    rows = [_without_secrets(member, secrets, folder) for member in team]
    logs = {member.row.id: [reworded(_unsigned(event), secrets.hide) for event in member.log] for member in team}
    manifest = Packer(first.repository, first.git_dir, secrets, private, branches, folder).pack(rows, logs)
    try:
        vet(packed := Unpacked(manifest, logs, folder))
    except UnsoundError as error:
        raise AgentViewError(f"Task {first.task.id} cannot be exported: {error}. Publish its branch instead.") from None
    return manifest.tasks, parcel.write(packed, file)


def _without_secrets(member: Departure, secrets: KnownSecrets, folder: Path) -> CarriedTask:
    was, row = member.row, reworded(member.row, secrets.hide)
    notes = leaving.copy_saved(member.worktree.folder, folder / row.id, secrets)
    if (row.check, row.goal, row.pending) != (was.check, was.goal, was.pending):
        notes.append("A secret was taken out of its Goal, its check or what it waits for.")
    branch = was.branch if (row.title, row.branch) == (was.title, was.branch) else branch_for(row.title, row.id)
    return replace(row, branch=branch, notes=(*row.notes, *notes))


def _unsigned(event: Event) -> Event:
    """Encrypted reasoning cannot be searched for secrets, and is of use only to the account that got it."""
    return replace(event, native=None, origin=None) if isinstance(event, Reply) else event
