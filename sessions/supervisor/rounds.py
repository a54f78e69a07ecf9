"""One round of a task: a ready worktree, then its agent, with the supervisor as the judge of when it is done."""

import asyncio
import importlib
import secrets
import time
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from goals.markdown import write_numbered
from sessions.agent import limits
from sessions.agent.loop import Agent
from sessions.config import load_config
from sessions.errors import AgentViewError, NoModelError
from sessions.events import CheckRan, Decided, Delta, Event, Interrupted, ToolCall
from sessions.home import Home
from sessions.plugins import Plugins
from sessions.providers.catalog import Model, resolve_model
from sessions.providers.models import Models
from sessions.supervisor.board import Board
from sessions.supervisor.checkpoints import Checkpoints
from sessions.supervisor.checks import Checks
from sessions.supervisor.environments import Environments
from sessions.supervisor.grants import Grants
from sessions.supervisor.merging import MergeQueue
from sessions.supervisor.scheduler import Scheduler
from sessions.supervisor.shells import Shells
from sessions.supervisor.worktrees import Worktrees
from sessions.task import Pending, Task
from sessions.tools.toolbox import working_tools


@dataclass(frozen=True)
class Rounds:
    board: Board
    home: Home
    environments: Environments
    shells: Shells
    checks: Checks
    checkpoints: Checkpoints
    worktrees: Worktrees
    merges: MergeQueue
    scheduler: Scheduler
    grants: Grants
    models: Models
    plugins: Plugins

    async def work(self, task_id: str) -> None:
        await self.worktrees.prepare(task_id)
        job = Round(self, task_id)
        async with job.resources:
            if job.task.agent:
                # The protocol's SDK takes most of a second to import.
                await (await asyncio.to_thread(importlib.import_module, "sessions.agent.outside.agent")).work(job)
            else:
                await Agent(job, working_tools(job.config, self.plugins)).work()


class Round:
    """The supervisor's side of `sessions.tools.job.Job`."""

    def __init__(self, engine: Rounds, task_id: str) -> None:
        self._engine, self._board, self._id = engine, engine.board, task_id
        self._clock = time.monotonic()
        self.home, self.store, self.models = engine.home, engine.board.store, engine.models
        self._model: Model | None = None
        self.config = load_config(self.home, self.env)
        self.shell = engine.shells.of(self.task)
        self.worktree = Path(self.task.worktree)
        self.outputs = self.home.outputs(task_id)
        self.resources = AsyncExitStack()

    @property
    def task(self) -> Task:
        return self._board.get(self._id)

    @property
    def env(self) -> dict[str, str]:
        return self._engine.environments.of(self.task)

    @property
    def model(self) -> Model:
        if not self._model or self._model.name != self.task.model:
            self._model = self._resolve_model()
        return self._model

    def _resolve_model(self) -> Model:
        lost = self._engine.environments.lost_keys(self.task)
        try:
            model = resolve_model(self.config, self.env, self.task.model)
            if model.provider.key_variable not in lost:
                return model
        except NoModelError:
            if not lost:
                raise
        raise AgentViewError(
            "The supervisor restarted, and keys are kept in memory only. "
            f"Continue the task from a shell that has {' and '.join(lost)}."
        )

    @property
    def grants(self) -> list[str]:
        return self._engine.grants.of(self.task.git_dir)

    @property
    def _seconds(self) -> float:
        return round(self.task.seconds + time.monotonic() - self._clock, 3)

    def record(self, *events: Event, **changes: Any) -> Task:
        if changes and self.task.state == "running":
            changes["seconds"], self._clock = self._seconds, time.monotonic()
        return self._board.record(self._id, *events, **changes)

    async def make_durable(self) -> None:
        await asyncio.to_thread(self.store.sync)

    async def veto(self, call: ToolCall) -> str | None:
        return await self._engine.plugins.veto(self.task, call)

    def emit(self, delta: Delta) -> None:
        self._board.emit(self._id, delta)

    async def ask(self, pending: Pending) -> Decided:
        if not self._decision(pending):
            await self.checkpointed()
            self.record(Interrupted(pending=pending), state="needs_input", pending=pending)
            await self._board.until(self._id, lambda task: task.state == "running")
            # The user may have waited long, and may have mended the config or a key meanwhile.
            self._clock, self._model, self.config = time.monotonic(), None, load_config(self.home, self.env)
        decision = self._decision(pending)
        assert decision, pending
        return decision

    def _decision(self, pending: Pending) -> Decided | None:
        latest = self.store.events_of(self._id, Decided, last=2)  # a call may need an approval and then an answer
        return next((decision for decision in latest if decision.pending_id == pending.id), None)

    async def between_steps(self) -> None:
        while why := limits.reached(replace(self.task, seconds=self._seconds)):
            await self.ask(Pending(id=secrets.token_hex(8), kind="limit", text=why))
        await self._engine.scheduler.hold_if_draining(self._id)

    def checkpoint(self, label: str) -> None:
        self._engine.checkpoints.request(self._id, label)

    async def checkpointed(self) -> None:
        await self._engine.checkpoints.settled(self._id)

    async def changed_files(self) -> list[str]:
        return await self._engine.checkpoints.changed_files(self._id)

    async def check_item(self, command: str) -> CheckRan:
        await self.checkpointed()
        return await self._engine.checks.run(self._id, command, "item")

    async def why_not_done(self) -> str | None:
        if items := self.task.goal.open_items:
            listed = write_numbered(items)
            return f"These items are still open. Do them and mark them done, or skip them with a reason:\n{listed}"
        if files := await self._engine.merges.markers(self._id):
            return f"Conflict markers remain in: {', '.join(files)}. Resolve them first."
        ran = await self._engine.checks.verify(self._id)
        if ran and not ran.passed:
            return f"The check failed. Fix the cause, without weakening the check.\n$ {ran.command}\n{ran.text}"
        return None
