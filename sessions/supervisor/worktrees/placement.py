"""Chooses a new task's base, target, branch, folder and ports. It checks everything and creates nothing."""

import asyncio
import itertools
import re
from dataclasses import dataclass, replace
from pathlib import Path

from sessions.errors import AgentViewError
from sessions.home import Home
from sessions.rpc.call import Caller
from sessions.store import facts
from sessions.supervisor.core.naming import branch_for
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.worktrees.repositories import Repositories
from sessions.task import PORTS_PER_TASK, Options
from sessions.text import one_line, well_formed
from sessions.workspace.git.gateway import Git
from sessions.workspace.git.repository import HEADS, Checkout, branches, in_the_way, is_branch_name, starting_point

_PORTS = range(20_000, 32_000, PORTS_PER_TASK)  # below those that the kernel hands out


@dataclass(frozen=True)
class Placement:
    repo: str
    git_dir: str
    worktree: str
    branch: str
    target: str | None
    base: str
    port: int
    check: str | None
    folder: str


class TaskAllocator:
    def __init__(self, tasks: TaskRegistry, home: Home, repositories: Repositories) -> None:
        self._tasks, self.root, self._repositories = tasks, home.worktrees, repositories
        self._last_port = 0
        self._promised: set[tuple[str, str]] = set()  # the branches of dispatches that are under way

    async def place(self, caller: Caller, task_id: str, title: str, options: Options) -> Placement:
        checkout = await self._repositories.checkout(caller)
        git, git_dir = Git(checkout.root, caller.env), str(checkout.git_dir)
        base, target = await asyncio.to_thread(_base_and_target, git, checkout, options.base)
        commands = await self._repositories.trusted_commands(checkout.root, git_dir)
        if options.branch is None:
            branch = await self.new_branch(git, title, task_id)
        else:
            branch = await self._chosen_branch(git, git_dir, options.branch)
        return Placement(
            repo=str(checkout.root),
            git_dir=git_dir,
            worktree=self.folder_for(checkout.root, task_id),
            branch=branch,
            target=target,
            base=base,
            port=self.free_port(),
            check=(commands.check if options.check is None else options.check.strip()) or None,
            folder=_folder_within(checkout.root, caller.folder),
        )

    async def place_all(self, caller: Caller, titles: dict[str, str], options: Options) -> list[Placement]:
        """For tasks that are dispatched together, by their ids. Git is asked as little for many as for two."""
        if len(self._tasks.open_tasks()) + len(titles) > len(_PORTS):
            raise AgentViewError(f"At most {len(_PORTS):,} tasks can be open. Merge or discard some.")
        (first_id, first_title), *others = titles.items()
        first = await self.place(caller, first_id, first_title, options)
        repo = Path(first.repo)
        taken = await asyncio.to_thread(branches, Git(repo, caller.env)) if others else []
        return [first] + [
            replace(
                first,
                worktree=self.folder_for(repo, task_id),
                branch=clear_of(taken, branch_for(title, task_id)),
                port=self.free_port(),
            )
            for task_id, title in others
        ]

    def folder_for(self, repo: Path, task_id: str) -> str:
        name = re.sub(r"[^A-Za-z0-9]+", "-", repo.name)[:40].strip("-") or "repository"
        return str(self.root / f"{name}-{task_id}")

    def free_port(self) -> int:
        """Ranges are handed out in turn, so dispatches that are not yet stored never get the same one."""
        taken = {task.port for task in self._tasks.open_tasks()}
        taken |= {spare.task.port for spare in self._tasks.store.all(facts.SPARE).values()}
        in_turn = sorted(_PORTS, key=lambda port: port <= self._last_port)
        if (port := next((port for port in in_turn if port not in taken), None)) is None:
            raise AgentViewError(f"{len(_PORTS):,} tasks are open, and no ports are left. Merge or discard some.")
        self._last_port = port
        return port

    async def new_branch(self, git: Git, title: str, task_id: str) -> str:
        """Only two names are looked up, since a listing costs more with every open task."""
        name = branch_for(title, task_id)
        rivals = (name.partition("/")[0], name)
        found = await asyncio.to_thread(git.resolve, *(HEADS + rival for rival in rivals))
        return clear_of(list(itertools.compress(rivals, found)), name)

    async def _chosen_branch(self, git: Git, git_dir: str, name: str) -> str:
        if not await asyncio.to_thread(is_branch_name, git, name):
            raise AgentViewError(f"'{one_line(name)}' cannot be a branch's name. Try one like fix/login-redirect.")
        taken = await asyncio.to_thread(branches, git)
        taken += [task.branch for task in self._tasks.open_tasks(git_dir)]
        taken += [branch for place, branch in self._promised if place == git_dir]
        if other := in_the_way(name, taken):
            cause = "is taken" if other == name else f"cannot exist beside {other}"
            raise AgentViewError(f"The branch {name} {cause}. Choose another, or start from it with --base {other}.")
        if dispatch := asyncio.current_task():
            self._promised.add((git_dir, name))
            dispatch.add_done_callback(lambda _: self._promised.remove((git_dir, name)))
        return name


def clear_of(taken: list[str], name: str) -> str:
    return name.replace("/", "-") if in_the_way(name, taken) else name


def _base_and_target(git: Git, checkout: Checkout, named: str | None) -> tuple[str, str | None]:
    if named is not None:
        base, branch = starting_point(git, named)
        return base, branch or checkout.branch
    if checkout.commit is None:
        raise AgentViewError(
            f"{checkout.branch} in {checkout.root} has no commits yet, and a task starts from one. Make a first commit."
        )
    return checkout.commit, checkout.branch


def _folder_within(root: Path, folder: Path) -> str:
    return well_formed(str(folder.relative_to(root))) if root in folder.parents else ""
