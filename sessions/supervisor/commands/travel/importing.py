"""Brings exports into the caller's repository: all of them, or none. It starts nothing."""

import asyncio
import logging
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sessions.config import load_config
from sessions.errors import AgentViewError
from sessions.events import Notice
from sessions.reports import Carried
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.store import facts
from sessions.supervisor.commands.travel import parcel, unloading
from sessions.supervisor.commands.travel.berths import Berths
from sessions.supervisor.commands.travel.contents import Unpacked
from sessions.supervisor.commands.travel.places import Fetched, place_named
from sessions.supervisor.commands.travel.quarantine import Quarantine
from sessions.supervisor.commands.travel.settling import Arrival, ImportSite, Settler
from sessions.supervisor.core.environments import without_keys
from sessions.supervisor.core.faults import describe
from sessions.supervisor.core.services import Core
from sessions.supervisor.worktrees.services import Worktrees
from sessions.task import Task
from sessions.text import one_line
from sessions.workspace.git.gateway import Git
from sessions.workspace.git.repository import Checkout
from sessions.workspace.worktree import trash
from sessions.workspace.worktree.worktree import Worktree

_log = logging.getLogger(__name__)
_LATER = "Its worktree is made when you continue, check or merge it"


class Delivery(NamedTuple):
    """An export that is sound, and new here."""

    place: str
    key: str  # of the fact that it is here
    parcel: Unpacked


class Newcomer(NamedTuple):
    delivery: Delivery
    files: Path
    arrival: Arrival


@dataclass(frozen=True)
class Importer:
    core: Core
    worktrees: Worktrees
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock, init=False)

    @calls.Import.handler
    async def import_(self, call: calls.Import, caller: Caller) -> list[Carried]:
        checkout = await self.worktrees.repositories.checkout(caller)
        place = await asyncio.to_thread(place_named, call.place, caller)
        with parcel.staging(self.core.home) as folder:
            if not (fetched := await asyncio.to_thread(place.fetch, folder)):
                raise AgentViewError(
                    f"There is no export in {one_line(call.place, 500)}. Name the place that `export --to` was given."
                )
            async with self._turn:  # so that one export, imported twice at once, arrives once
                deliveries, present = await self._sort(fetched, checkout, folder)
                newcomers = await self._receive(deliveries, checkout, caller, folder) if deliveries else []
        return [*[await self._welcome(each) for each in newcomers], *present]

    async def recover(self) -> None:
        """Take back an import that was cut short."""
        await self._take_back(list(self.core.tasks.store.all(facts.IMPORTING).values()))
        await asyncio.to_thread(trash.delete, self.core.home.staging)

    async def _sort(
        self, fetched: list[Fetched], checkout: Checkout, folder: Path
    ) -> tuple[list[Delivery], list[Carried]]:
        """Into the exports that are new, and the tasks of those that are not."""
        store, new, present = self.core.tasks.store, dict[str, Delivery](), list[Carried]()
        for number, (place, file) in enumerate(fetched):
            key = f"{await asyncio.to_thread(parcel.sealed_digest, file, place)} {checkout.git_dir}"
            unpacked = await asyncio.to_thread(parcel.unpack, file, place, folder / str(number))
            earlier = [task for name in store.get(facts.TRAVELLED, key) or () if (task := store.task(name))]
            if earlier and (earlier[0].state != "discarded" or unpacked.manifest.tasks[0].state == "discarded"):
                present += [Carried(task=it, place=place, notes=("It is here already.",), new=False) for it in earlier]
            else:
                new.setdefault(key, Delivery(place, key, unpacked))
        return sorted(new.values(), key=lambda each: each.parcel.manifest.tasks[0].created_at), present

    async def _receive(
        self, deliveries: list[Delivery], checkout: Checkout, caller: Caller, folder: Path
    ) -> list[Newcomer]:
        config, repositories = load_config(self.core.home, caller.env), self.worktrees.repositories
        setup, check, obstacle = None, None, None
        try:
            setup = (await repositories.repository(calls.GetRepository(), caller)).commands.get("setup")
            check = (await repositories.trusted_commands(checkout.root, str(checkout.git_dir))).check
        except AgentViewError as error:
            obstacle = f"It cannot go on yet. {error}"
        git = Git(checkout.git_dir, without_keys(config.key_variables, caller.env))
        git = git.without_hooks().using(GIT_DIR=checkout.git_dir)
        quarantine = Quarantine(git, checkout.git_dir, folder / "objects")
        for each in deliveries:
            await asyncio.to_thread(quarantine.admit, each.parcel, each.place)
        here = ImportSite(quarantine.git, checkout, config, caller.env, setup, check, obstacle)
        newcomers = await self._settle(deliveries, here)
        tasks = [each.arrival.task for each in newcomers]
        try:
            with self.core.tasks.together():
                for task in tasks:
                    self.core.tasks.store.put(facts.IMPORTING, task.id, task)
                    self.core.environments.adopt(task.id, caller.env)
            await asyncio.to_thread(quarantine.release)
            for _, files, arrival in newcomers:
                unload = partial(unloading.put_in_place, snapshot=arrival.snapshot, source=files)
                await self.worktrees.git_worker.run_on(arrival.task, unload)
            self._store(newcomers)
        except Exception:
            await self._take_back(tasks)
            raise
        return newcomers

    async def _settle(self, deliveries: list[Delivery], here: ImportSite) -> list[Newcomer]:
        berths = await Berths.of(self.core, self.worktrees.allocator, here)
        teams = [[(task, berths.give(task)) for task in each.parcel.manifest.tasks] for each in deliveries]
        with_work = ((task, berth) for team in teams for task, berth in team if task.snapshot)
        branches = {task.branch: berth.branch for task, berth in with_work if task.state not in ("merged", "discarded")}
        newcomers = []
        for delivery, team in zip(deliveries, teams, strict=True):
            for task, berth in team:
                settler = Settler(here, team, berths.known, branches, berths.notes_on(task, berth))
                arrival = await asyncio.to_thread(settler.settle, task, berth, delivery.parcel.logs[task.id])
                newcomers.append(Newcomer(delivery, delivery.parcel.folder / task.id, arrival))
        return newcomers

    def _store(self, newcomers: list[Newcomer]) -> None:
        """Straight into the store, so that no listener takes an old event for news, and no old cost is entered."""
        tasks, store = self.core.tasks, self.core.tasks.store
        with tasks.together():
            for delivery, _, (task, log, _, notes) in newcomers:
                store.save(task, log)
                told = [Notice(text=f"Imported from {delivery.place}. Its permissions here are `{task.permissions}`.")]
                told += [Notice(text=note, level="warning") for note in notes]
                tasks.record(task.id, *told, port=self.worktrees.allocator.free_port())
                team = [each.arrival.task.id for each in newcomers if each.delivery is delivery]
                store.put(facts.TRAVELLED, delivery.key, team)
                store.drop(facts.IMPORTING, task.id)

    async def _take_back(self, tasks: list[Task]) -> None:
        store = self.core.tasks.store
        for task in tasks:
            try:
                if not store.task(task.id):
                    worktree = Worktree(task, self.core.home, Git(Path(task.git_dir), {}))
                    await asyncio.to_thread(unloading.take_away, worktree)
                    self.core.environments.drop(task.id)
                store.drop(facts.IMPORTING, task.id)
            except (AgentViewError, OSError):
                _log.exception("cannot take back the import of %s", task.id)

    async def _welcome(self, newcomer: Newcomer) -> Carried:
        """The task is whole without a worktree, so nothing here can fail the import."""
        tasks, git_worker, task = self.core.tasks, self.worktrees.git_worker, newcomer.arrival.task
        later = None
        if task.tree and not task.closed:
            async with tasks.lock(task.id), git_worker.lock(task.id):
                try:
                    if not tasks.get(task.id).closed and not await git_worker.run(task.id, unloading.check_out):
                        later = f"{_LATER}, since that runs your post-checkout hook."
                except (AgentViewError, OSError) as fault:
                    later = f"{_LATER}. It could not be made now: {one_line(describe(fault), 400)}"
                tasks.record(task.id, *([Notice(text=later)] if later else []), missing=bool(later))
        notes = (*newcomer.arrival.notes, *filter(None, [later]))
        return Carried(task=tasks.get(task.id), place=newcomer.delivery.place, notes=notes)
