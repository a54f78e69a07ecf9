"""What the user tells a task: answers, decisions, more to do, or to stop."""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

from goals.markdown import read_plan
from sessions.config import load_config
from sessions.errors import AgentViewError
from sessions.events import Decided
from sessions.home import Home
from sessions.providers.catalog import resolve_model
from sessions.supervisor.board import Board
from sessions.supervisor.commands import Caller, command
from sessions.supervisor.environments import Environments
from sessions.supervisor.grants import Grants
from sessions.supervisor.merging import MergeQueue
from sessions.supervisor.rechecking import Rechecking
from sessions.supervisor.scheduler import Scheduler
from sessions.task import Pending, Task, within_limit
from sessions.text import one_line


@dataclass(frozen=True)
class Steering:
    board: Board
    home: Home
    environments: Environments
    scheduler: Scheduler
    grants: Grants
    merges: MergeQueue
    rechecking: Rechecking

    @command
    async def continue_(self, caller: Caller, task: Task, message: str, model: str | None, pending: str | None) -> Task:
        message = within_limit(message, "The message").strip()
        async with self._hold(caller, task, pending) as task:
            if task.state == "discarded":
                raise AgentViewError(
                    f"Task {task.id} was discarded. Bring it back with `agent-view restore {task.id}`."
                )
            asked = task.pending
            if asked and asked.kind in ("approval", "plan") and not message:
                raise AgentViewError(f"Task {task.id} waits for a decision. Approve it, or deny it with a reason.")
            changes = self._connection(caller, task, model)
            if asked and asked.kind in ("question", "approval", "plan"):
                return self._answer(task, asked, message, changes)
            if message:
                changes |= {"waiting": (*task.waiting, message), "instruction": _joined(task.instruction, message)}
            if task.active:
                return self.board.record(task.id, **changes)
            if task.after and self.board.get(task.after).state == "discarded":
                changes["after"] = None
            return self.scheduler.start_round(task.id, *([Decided(pending_id=asked.id)] if asked else []), **changes)

    @command
    async def approve(self, caller: Caller, task: Task, always: bool, plan: str | None, pending: str | None) -> Task:
        async with self._hold(caller, task, pending) as task:
            asked = _awaiting_decision(task)
            text, steps = read_plan(within_limit(plan, "The plan")) if plan and asked.kind == "plan" else ("", [])
            if text and not steps:
                raise AgentViewError("The plan has no steps. List them under '## Steps', as in: - [ ] Add a test")
            if always and not asked.grant:
                raise AgentViewError("Only a plain, single command can be allowed always. Approve this one just once.")
            if always and asked.grant:
                self.grants.add(task.git_dir, asked.grant)
            decision = Decided(pending_id=asked.id, text=text, steps=tuple(steps))
            return self.board.record(task.id, decision, state="queued")

    @command
    async def deny(self, caller: Caller, task: Task, reason: str, pending: str | None) -> Task:
        async with self._hold(caller, task, pending) as task:
            return self._answer(task, _awaiting_decision(task), within_limit(reason, "The reason").strip(), {})

    @command
    async def stop(self, task: Task) -> Task:
        await self.merges.call_off(task.id)
        await self.rechecking.call_off(task.id)
        async with self.board.lock(task.id):
            await self.scheduler.halt(task.id)
            return self.board.get(task.id)

    @command
    async def rename(self, task: Task, title: str) -> Task:
        if not (title := one_line(title)):
            raise AgentViewError("A title needs some text.")
        return self.board.record(task.id, title=title)

    @contextlib.asynccontextmanager
    async def _hold(self, caller: Caller, task: Task, pending: str | None) -> AsyncIterator[Task]:
        """The task as it stands once no other command is changing it."""
        async with self.board.lock(task.id):
            task = self.board.get(task.id)
            if pending and not (task.pending and task.pending.id == pending):
                raise AgentViewError("That has already been decided. Look at the task again.")
            self.environments.replenish(task, caller.env)
            yield task

    def _answer(self, task: Task, asked: Pending, text: str, changes: dict[str, Any]) -> Task:
        if text:
            said = f'{text} (in reply to "{one_line(asked.text)}")'
            changes = {**changes, "instruction": _joined(task.instruction, said)}
        decision = Decided(pending_id=asked.id, approved=asked.kind == "question", text=text)
        return self.board.record(task.id, decision, state="queued", **changes)

    def _connection(self, caller: Caller, task: Task, model: str | None) -> dict[str, Any]:
        """A task keeps its endpoint and key, unless it is in trouble with them or is given another model."""
        changes = {}
        if model and task.agent:
            raise AgentViewError(f"Task {task.id} runs on {task.agent}, which chooses its own model.")
        if model:
            changes["model"] = resolve_model(load_config(self.home, caller.env), caller.env, model).name
        if model or task.state == "failed" or (task.pending and task.pending.kind == "limit"):
            self.environments.reconnect(task, caller.env, move=bool(model) or task.state == "failed")
        return changes


def _awaiting_decision(task: Task) -> Pending:
    if not task.pending:
        raise AgentViewError(f"Task {task.id} has nothing to decide: it is {task.state}.")
    if task.pending.kind not in ("approval", "plan"):
        raise AgentViewError(f"Task {task.id} needs an answer, not a decision. Use `agent-view continue {task.id}`.")
    return task.pending


def _joined(earlier: str | None, latest: str) -> str:
    return f"{earlier}\n\n{latest}" if earlier else latest
