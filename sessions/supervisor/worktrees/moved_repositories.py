"""Has tasks and notes follow a repository that was renamed or moved, once a command comes from its new place."""

import asyncio
import contextlib
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from sessions.errors import AgentViewError
from sessions.events import Notice
from sessions.rpc.call import Caller
from sessions.store import facts
from sessions.store.database import Store
from sessions.store.shared_notes import NoteShelf
from sessions.supervisor.core.services import Core
from sessions.supervisor.worktrees import note_marks
from sessions.supervisor.worktrees.following import Following
from sessions.supervisor.worktrees.repositories import Repositories
from sessions.task import Task
from sessions.workspace.git.gateway import Git
from sessions.workspace.worktree import moves

_SAMPLE = 20  # of a repository's tasks; one that has not started has left no mark in it


@dataclass(frozen=True)
class MovedRepositories:
    core: Core
    repositories: Repositories
    following: Following
    _looked_from: set[tuple[Path, int]] = field(default_factory=set, init=False)
    _looking: asyncio.Lock = field(default_factory=asyncio.Lock, init=False)

    async def notice(self, caller: Caller) -> None:
        """Before every call, and all but free after the first from a folder."""
        with contextlib.suppress(AgentViewError, OSError, ValueError):  # the call itself reports what is wrong
            if (place := (caller.folder, caller.folder.stat().st_ino)) not in self._looked_from:
                async with self._looking:
                    if place not in self._looked_from and await self._look(caller):
                        self._looked_from.add(place)

    async def _look(self, caller: Caller) -> bool:
        """Returns whether the matter is settled. It is not in a copy, whose original may yet be deleted."""
        store = self.core.tasks.store
        places = {*store.git_dirs(), *store.all(facts.NOTES_MARK).values()}
        if not (known := [old for old in places if old != str(caller.folder / ".git")]):
            return True
        here = (await self.repositories.checkout(caller)).git_dir
        if (notes := note_marks.follow(store, str(here))) == "moved":
            self._looked_from.clear()
        git, settled = Git(here, caller.env), notes != "a copy"
        samples = [task for old in known if old != str(here) for task in store.tasks_in(old, last=_SAMPLE)]
        marked = await asyncio.to_thread(_marked, git, here, samples)
        for old in {Path(task.git_dir) for task in marked}:
            tasks = store.tasks_in(str(old))
            still_there = await asyncio.to_thread(_marked, git, old, tasks[:_SAMPLE])
            if still_there and old.resolve() != here:
                # One of the two is a copy. A task that once followed it from here comes back.
                tasks, settled = [task for task in tasks if store.get(facts.FOLLOWED_FROM, task.id) == str(here)], False
            for task in await asyncio.to_thread(_whole_in, git, here, tasks):
                await self._follow(task, here)
                self._looked_from.clear()  # it may yet be moved back
        return settled

    async def _follow(self, task: Task, new: Path) -> None:
        tasks, old = self.core.tasks, Path(task.git_dir)
        folders = _renamed_folder(old, new)
        change = partial(moves.repointed, old=folders[0], new=folders[1])
        _move_facts(tasks.store, task, str(new))
        self.core.environments.rewrite(task, change)
        moved = replace(task, git_dir=str(new), repo=change(task.repo))
        if Path(task.worktree).is_dir():
            await self.following.git_worker.run_on(moved, lambda worktree: moves.reconnect(worktree, old))
        told = [] if task.closed else [Notice(text=f"Its repository was moved to {moved.repo}.")]
        tasks.record(task.id, *told, git_dir=moved.git_dir, repo=moved.repo, missing=False)
        if not task.closed:
            await self.following.lend_anew(task.id, *folders)


def _marked(git: Git, git_dir: Path, tasks: list[Task]) -> list[Task]:
    """Those whose refs a repository has."""
    refs = [f"refs/agent-view/{task.id}/{name}" for task in tasks for name in ("branch", "saved")]
    found = iter(_resolved(git, git_dir, refs))
    return [task for task, *marks in zip(tasks, found, found, strict=True) if any(marks)]


def _whole_in(git: Git, git_dir: Path, tasks: list[Task]) -> list[Task]:
    """Those whose base and latest files a repository has. An old backup lacks some."""
    found = iter(_resolved(git, git_dir, [name for task in tasks for name in (task.base, task.tree or task.base)]))
    return [task for task, *objects in zip(tasks, found, found, strict=True) if all(objects)]


def _resolved(git: Git, git_dir: Path, names: list[str]) -> list[str | None]:
    if names and (git_dir / "HEAD").exists():
        return git.at(git_dir).using(GIT_DIR=git_dir).resolve(*names)
    return [None] * len(names)


def _renamed_folder(old: Path, new: Path) -> tuple[Path, Path]:
    """The checkout, as it was and as it is. Of a bare repository, its git directory."""
    return (old.parent, new.parent) if old.name == new.name == ".git" else (old, new)


def _move_facts(store: Store, task: Task, new: str) -> None:
    """The old keys go, so that another repository at the old path inherits no trust."""
    old = task.git_dir
    if (began_in := store.get(facts.FOLLOWED_FROM, task.id) or old) == new:
        store.drop(facts.FOLLOWED_FROM, task.id)
    else:
        store.put(facts.FOLLOWED_FROM, task.id, began_in)
    if grants := store.get(facts.GRANTS, old):
        store.put(facts.GRANTS, new, sorted({*grants, *(store.get(facts.GRANTS, new) or ())}))
    store.drop(facts.GRANTS, old)
    NoteShelf(store, old).move_to(new)
    for key in store.all(facts.TRUST):
        digest, _, git_dir = key.partition(" ")
        if git_dir == old:
            store.put(facts.TRUST, f"{digest} {new}", True)
            store.drop(facts.TRUST, key)
