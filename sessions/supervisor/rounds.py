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
from sessions.supervisor.environments import Environments
from sessions.supervisor.grants import Grants
from sessions.supervisor.merging import MergeQueue
from sessions.supervisor.proof import Proof
from sessions.supervisor.scheduler import Scheduler
from sessions.supervisor.setups import RefusedError, SetupError, Setups
from sessions.supervisor.shells import Shells
from sessions.supervisor.workbench import Workbench
from sessions.supervisor.worktrees import Worktrees
from sessions.task import Pending, Task
from sessions.tools.toolbox import working_tools


@dataclass(frozen=True)
class Rounds:
    board: Board
    home: Home
    environments: Environments
    shells: Shells
    bench: Workbench
    proof: Proof
    setups: Setups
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
        self._told_of: tuple[str, ...] = ()  # the files that the agent knows would not land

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
            await self._engine.shells.renew(self.task, changed=False)
            if pending.kind in ("question", "stalled", "limit"):
                await self._engine.worktrees.resume(self._id)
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
        return await self._engine.proof.run(self._id, "item", None, command)

    async def why_not_done(self) -> str | None:
        if items := self.task.goal.open_items:
            listed = write_numbered(items)
            return f"These items are still open. Do them and mark them done, or skip them with a reason:\n{listed}"
        if files := await self._engine.merges.markers(self._id):
            return f"Conflict markers remain in: {', '.join(files)}. Resolve them first."
        if operation := self._engine.bench.worktree(self.task).replay:
            return (
                f"A git {operation} has stopped halfway, so the files lack its later commits. Resolve any conflict, "
                f"then `git add` and `git {operation} --continue` until it ends, or `git {operation} --abort`."
            )
        await self._engine.checkpoints.take(self._id, "Before the check")
        if why := await self._objection_to_left_out() or await self._objection_to_set_up():
            return why
        ran = await self._engine.proof.verify(self._id)
        if ran and not ran.passed:
            return f"The check failed. Fix the cause, without weakening the check.\n$ {ran.command}\n{ran.text}"
        return None

    async def _objection_to_left_out(self) -> str | None:
        """Once: the agent may know that they are no part of the work."""
        why = await self._engine.proof.objection_to_left_out(self._id)
        known, self._told_of = self._told_of, self.task.left_out
        return None if set(self._told_of) <= set(known) else why

    async def _objection_to_set_up(self) -> str | None:
        async def leave(command: str, reason: str) -> bool:
            return (
                await self.ask(Pending(id=secrets.token_hex(8), kind="approval", text=command, reason=reason))
            ).approved

        try:
            await self._engine.setups.refresh(self._id, leave=leave)
        except SetupError as error:
            return (
                f"The project's set-up ran again, and failed. Fix the cause.\n$ {error.ran.command}\n{error.ran.text}"
            )
        except RefusedError as error:
            return str(error)
        return None
