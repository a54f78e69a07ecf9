"""New tasks that run as an existing one does: with its environment, agent, check, limits and attachments."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from sessions.config import load_config
from sessions.rpc.call import Caller
from sessions.supervisor.commands import attaching
from sessions.supervisor.commands.dispatch import Commission, Dispatcher, Vetted
from sessions.supervisor.core.services import Core
from sessions.task import Options, Task
from sessions.workspace.spare.building import repointed


class Offshoots:
    def __init__(self, core: Core, dispatcher: Dispatcher, origin: Task) -> None:
        self._core, self._dispatcher, self._origin = core, dispatcher, origin
        folder = Path(origin.repo, origin.folder)
        self._caller = Caller(folder if folder.is_dir() else Path(origin.repo), core.environments.of(origin))

    @property
    def options(self) -> Options:
        task, usual = self._origin, load_config(self._core.home, self._caller.env).limits
        return Options(
            check=task.check or "",  # None would bring in the repository's
            base=task.target or task.base,
            models=(task.model,) if task.model else (),
            agent=task.agent,
            permissions=task.permissions,
            on=task.on,
            plan=task.planning,
            lead=task.lead,
            review_model=task.reviewer,
            max_steps=task.limits.steps,
            max_cost=None if task.limits.cost == usual.cost else task.limits.cost,
            max_minutes=task.limits.minutes,
        )

    async def vet(self, work: Commission, options: Options, group: str | None = None) -> list[Vetted]:
        origin = self._origin
        attached = await asyncio.to_thread(attaching.read_again, origin.attachments, self._core.home.outputs(origin.id))
        vetted = await self._dispatcher.vet(self._caller, [work._replace(attached=attached)], options, group)
        # A check that names the origin's worktree would go on testing those files.
        return [
            each._replace(task=replace(each.task, check=origin.check and repointed(origin.check, origin, each.task)))
            for each in vetted
        ]

    def enqueue(self, vetted: Sequence[Vetted]) -> list[Task]:
        tasks = self._dispatcher.enqueue(self._caller, vetted)
        for task in tasks:  # so that they too know of any secret that was lost
            self._core.environments.inherit(task.id, self._origin)
        return tasks
