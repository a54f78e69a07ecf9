"""One round of a task: a ready worktree, then its agent, with the supervisor as the judge of when it is done."""

import asyncio
import importlib
import secrets
import time
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Unpack

from msgspec.structs import replace

from sessions.agent import limits
from sessions.agent.loop import Agent
from sessions.config import load_config
from sessions.errors import AgentViewError, NoModelError
from sessions.events import CheckRan, Decided, Delta, Event, Interrupted, ToolCall, UserMessage
from sessions.lifecycle import transitions
from sessions.lifecycle.changes import Changes
from sessions.providers.catalog import Model, resolve_model
from sessions.supervisor.core.services import Core
from sessions.supervisor.running.gates import Claim, Gate
from sessions.supervisor.running.reviews import ReviewRun, findings_for_agent
from sessions.supervisor.running.scheduler import Scheduler
from sessions.supervisor.running.teamwork import Teamwork
from sessions.supervisor.teams.budget import Budgets
from sessions.supervisor.teams.keeper import tend
from sessions.supervisor.worktrees.services import Worktrees
from sessions.task import Pending, Task
from sessions.text import listing, one_line
from sessions.tools.mcp.config import ServerConfig, all_servers
from sessions.tools.mcp.variables import usable
from sessions.tools.round_context import RECENT_DECISIONS
from sessions.tools.toolbox import working_tools
from sessions.workspace.execution.environment import users_environment


@dataclass(frozen=True)
class RoundRunner:
    core: Core
    worktrees: Worktrees
    scheduler: Scheduler
    gates: Sequence[Gate]
    budgets: Budgets

    async def work(self, task_id: str) -> None:
        await self._ask_for_lost_variables(task_id)
        await self.worktrees.preparation.prepare(task_id)
        self._take_up_review(task_id)
        job = Round(self, task_id)
        await self.worktrees.outcomes.write(job.task, job.task.attachments)
        async with job.resources:
            if job.task.agent:
                # The protocol's SDK takes most of a second to import.
                await (await asyncio.to_thread(importlib.import_module, "sessions.agent.outside.agent")).work(job)
            else:
                await job.find_servers()
                await Agent(job, working_tools(job.config, self.core.plugins, job.servers)).work()

    def _take_up_review(self, task_id: str) -> None:
        """The agent hears of the findings that still block, and a review that failed gets another try."""
        task = self.core.tasks.record(task_id, review_error=None)
        if task.review_blocks:
            self.core.tasks.record(task_id, UserMessage(text=findings_for_agent(task), source="reminder"))

    async def _ask_for_lost_variables(self, task_id: str) -> None:
        tasks = self.core.tasks
        if lost := tuple(self.core.environments.lost_variables(tasks.get(task_id))):
            text = (
                f"The supervisor restarted without this task's {listing(lost)}, since secrets are kept in memory only. "
                "Continue the task from a shell that has the right value. From one that has none, it goes on without."
            )
            pending = Pending(id=secrets.token_hex(8), kind="stalled", text=text, variables=lost)
            tasks.transition(task_id, partial(transitions.asked, pending=pending), Interrupted(pending=pending))
            await tasks.until(task_id, lambda task: task.state == "running")


class Round:
    """The supervisor's side of `RoundContext`."""

    def __init__(self, runner: RoundRunner, task_id: str) -> None:
        self._core, self._worktrees, self._scheduler = runner.core, runner.worktrees, runner.scheduler
        self._tasks, self._id = runner.core.tasks, task_id
        self._gates, self._budgets = runner.gates, runner.budgets
        self.team = Teamwork(
            self._core, self._worktrees, self._budgets, task_id, self._wait_for_parts, self._keep_within_limits
        )
        self._claim = Claim(task_id, self._tasks, self._worktrees, self.ask, self._review, self.team.objection)
        self._clock = time.monotonic()
        self.home, self.store, self.models = self._core.home, self._tasks.store, self._core.models
        self._model: Model | None = None
        self.config = load_config(self.home, self.env)
        self.mask = self._core.environments.mask(self.task)
        self.shell = self._worktrees.shells.of(self.task)
        self.outputs = self.home.outputs(task_id)
        self.resources = AsyncExitStack()
        self.servers: dict[str, ServerConfig] = {}

    async def find_servers(self) -> None:
        checkout = Path(self.task.repo)
        declared = await self._worktrees.repositories.trusted_servers(checkout, self.task.git_dir)
        ready = usable(declared, checkout, self.config, self.users_env)
        if problems := [str(note) for note in ready.notes if not note.intended]:
            self.warn(one_line(f"MCP servers left out: {' '.join(problems)}", 1000))
        self.servers = all_servers(self.config, ready.servers)

    @property
    def task(self) -> Task:
        return self._tasks.get(self._id)

    @property
    def worktree(self) -> Path:
        return Path(self.task.worktree)

    @property
    def env(self) -> dict[str, str]:
        return self._core.environments.of(self.task)

    @property
    def users_env(self) -> dict[str, str]:
        return users_environment(self._worktrees.git_worker.worktree(self.task))

    @property
    def model(self) -> Model:
        if not self._model or self._model.name != self.task.model:
            self._model = self._resolve_model(self.task.model)
        return self._model

    def _resolve_model(self, name: str | None) -> Model:
        lost = self._core.environments.lost_keys(self.task)
        try:
            model = resolve_model(self.config, self.env, name)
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
        return self._worktrees.grants.of(self.task.git_dir)

    @property
    def handing_over(self) -> bool:
        return self._scheduler.draining

    @property
    def at_limit(self) -> bool:
        return bool(limits.reached(self.task)) or self._core.daily_limit.holds(self.task)

    def daily_budget(self) -> float | None:
        return self._core.daily_limit.budget_for(self.task)

    @property
    def _seconds(self) -> float:
        return round(self.task.seconds + time.monotonic() - self._clock, 3)

    def record(self, *events: Event, **changes: Unpack[Changes]) -> Task:
        if changes and self.task.state == "running":
            changes["seconds"], self._clock = self._seconds, time.monotonic()
        return self._tasks.record(self._id, *events, **changes)

    def warn(self, text: str) -> None:
        self._tasks.warn_once(self._id, text)

    def reload(self) -> None:
        self._model, self.config = None, load_config(self.home, self.env)
        self.mask = self._core.environments.mask(self.task)

    async def make_durable(self) -> None:
        await asyncio.to_thread(self.store.sync)

    async def veto(self, call: ToolCall) -> str | None:
        return await self._core.plugins.veto(self.task, call)

    def emit(self, delta: Delta) -> None:
        self._tasks.emit(self._id, delta)

    async def ask(self, pending: Pending) -> Decided:
        if not self._decision(pending):
            await self.checkpointed()
            asked = partial(transitions.asked, pending=pending)
            self._tasks.transition(self._id, asked, Interrupted(pending=pending), seconds=self._seconds)
            await self._sit_out()
            if pending.kind in ("question", "stalled", "limit"):
                await self._worktrees.preparation.resume(self._id)
        decision = self._decision(pending)
        assert decision, pending
        return decision

    def _decision(self, pending: Pending) -> Decided | None:
        latest = self.store.events_of(self._id, Decided, last=RECENT_DECISIONS)
        return next((decision for decision in latest if decision.pending_id == pending.id), None)

    async def _sit_out(self) -> None:
        """The time until it has a place again does not count."""
        await self._scheduler.sit_out(self._id)
        self._clock = time.monotonic()
        self.reload()
        await self._worktrees.shells.renew(self.task, changed=False)

    async def _wait_for_parts(self) -> None:
        self.record(waits_for_parts=True, activity="Waiting for its parts")
        await self._sit_out()

    async def between_steps(self) -> None:
        await self._keep_within_limits()
        await self._scheduler.hold_if_draining(self._id)

    async def _keep_within_limits(self) -> None:
        await self._take_share()
        while pause := self._core.daily_limit.pause_for(self.task) or self._pause_at_own_limit():
            await self.ask(pause)
            await self._take_share()

    def _pause_at_own_limit(self) -> Pending | None:
        why = limits.reached(replace(self.task, seconds=self._seconds))
        return Pending(id=secrets.token_hex(8), kind="limit", text=why) if why else None

    async def _take_share(self) -> None:
        """At the team's limit on cost, a part goes back into the queue, and only its lead asks the user."""
        if lead_id := self.task.parent:
            while limits.cost_reached((roster := tend(self._tasks, lead_id)).lead):
                self._tasks.transition(self._id, transitions.resumed, seconds=self._seconds)
                await self._sit_out()
            self._budgets.provide(roster, self.task, self._scheduler.max_running)

    def checkpoint(self, label: str) -> None:
        self._worktrees.checkpoints.request(self._id, label)

    async def checkpointed(self) -> None:
        await self._worktrees.checkpoints.settled(self._id)
        await self._worktrees.following.catch_up(self._id)

    async def changed_files(self) -> list[str]:
        return await self._worktrees.checkpoints.changed_files(self._id)

    async def check_item(self, command: str) -> CheckRan:
        await self.checkpointed()
        return await self._worktrees.proof.run(self._id, "item", None, command)

    async def _review(self) -> None:
        model = partial(self._resolve_model, self.task.reviewer)
        await ReviewRun(self, self._worktrees, model, self.between_steps).carry_out()

    async def why_not_done(self) -> str | None:
        for gate in self._gates:
            if objection := await gate(self._claim):
                return objection
        return None
