"""What the user tells a task: answers, decisions, more to do, or to stop."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass

from goals.markdown import read_plan
from sessions import lifecycle
from sessions.agent import limits
from sessions.config import load_config
from sessions.errors import AgentViewError, OutdatedError
from sessions.events import Decided
from sessions.lifecycle import transitions
from sessions.lifecycle.actions import Action
from sessions.lifecycle.changes import Changes
from sessions.providers.catalog import resolve_model
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.store import facts
from sessions.supervisor.commands import attaching
from sessions.supervisor.commands.rechecking import Rechecking
from sessions.supervisor.commands.teams import TeamCommands
from sessions.supervisor.core import dependencies, mentions
from sessions.supervisor.core.services import Core
from sessions.supervisor.merging.queue import MergeQueue
from sessions.supervisor.running.scheduler import Scheduler
from sessions.supervisor.worktrees.services import Worktrees
from sessions.task import NOTHING_PENDING, Attachment, Pending, Task
from sessions.text import listing, one_line


@dataclass(frozen=True)
class Steering:
    core: Core
    worktrees: Worktrees
    scheduler: Scheduler
    merges: MergeQueue
    rechecking: Rechecking
    teams: TeamCommands

    @calls.Continue.handler
    async def continue_(self, call: calls.Continue, caller: Caller) -> Task:
        message = call.message.strip()
        attached = await asyncio.to_thread(attaching.read_all, call.attach, caller) if call.attach else []
        if attached and not message:
            message = f"See the attached {listing([copy.attachment.name for copy in attached])}."
        mentioned = await self._mentioned(call.task, message)
        async with self._holding(call, caller, "continue") as task:
            asked = task.pending
            if asked and asked.kind in ("approval", "plan") and not message:
                raise AgentViewError(f"Task {task.id} waits for a decision. Approve it, or deny it with a reason.")
            changes = self._connection(caller, task, call.model)
            if attached or mentioned:
                new = attaching.store(attached, self.core.home.outputs(task.id))
                changes["attachments"] = attaching.joined(task.attachments, (*new, *mentioned))
            if asked and asked.kind in ("question", "approval", "plan"):
                return self._answer(task, asked, message, changes)
            self._require_money(task)
            if asked and asked.variables:
                for each in (task, *self.teams.open_parts(task.id)):
                    self.core.environments.forgo(each, asked.variables)
            if message:
                changes |= Changes(waiting=(*task.waiting, message), instruction=_joined(task.instruction, message))
            if not (task.active and message):  # which only steers it
                self._continue_parts(task.id, caller, call.model)
            if not task.active:
                changes |= dependencies.without_discarded(self.core.tasks, task)
            return self._go_on(task, changes)

    @calls.Approve.handler
    async def approve(self, call: calls.Approve, caller: Caller) -> Task:
        async with self._holding(call, caller, "decide") as task:
            asked = task.pending
            assert asked
            text, steps = read_plan(call.plan) if call.plan and asked.kind == "plan" else ("", [])
            if text and not steps:
                raise AgentViewError("The plan has no steps. List them under '## Steps', as in: - [ ] Add a test")
            if call.always and not asked.grant:
                raise AgentViewError("Only a plain, single command can be allowed always. Approve this one just once.")
            if call.always and asked.grant:
                self.worktrees.grants.add(task.git_dir, asked.grant)
            decision = Decided(pending_id=asked.id, text=text, steps=tuple(steps))
            return self.core.tasks.transition(task.id, transitions.answered, decision)

    @calls.Deny.handler
    async def deny(self, call: calls.Deny, caller: Caller) -> Task:
        reason = call.reason.strip()
        mentioned = await self._mentioned(call.task, reason)
        async with self._holding(call, caller, "decide") as task:
            asked = task.pending
            assert asked
            return self._answer(task, asked, reason, {"attachments": attaching.joined(task.attachments, mentioned)})

    @calls.Stop.handler
    async def stop(self, call: calls.Stop, caller: Caller) -> Task:
        task = self.core.tasks.find(call.task)
        await self.merges.call_off([task.id], "stopped")
        await self.rechecking.call_off(task.id)
        async with self.core.tasks.lock(task.id):
            await self.scheduler.halt(task.id)
            await self.teams.stop_parts(task.id)
            return self.core.tasks.get(task.id)

    @calls.Rename.handler
    async def rename(self, call: calls.Rename, caller: Caller) -> Task:
        task = self.core.tasks.find(call.task)
        title = call.title
        if not (title := one_line(title)):
            raise AgentViewError("A title needs some text.")
        return self.core.tasks.record(task.id, title=title)

    @contextlib.asynccontextmanager
    async def _holding(
        self, call: calls.Continue | calls.Approve | calls.Deny, caller: Caller, action: Action
    ) -> AsyncIterator[Task]:
        async with self.core.tasks.lock(task_id := self.core.tasks.find(call.task).id):
            task = _as_seen(self.core.tasks.get(task_id), call.pending)
            for each in (lifecycle.require(task, action), *self.teams.open_parts(task_id)):
                self.core.environments.replenish(each, caller.env)
            if not self.merges.is_with_agent(task_id):
                await self.merges.think_again(task, "continued")
            yield _as_seen(self.core.tasks.get(task_id), call.pending)  # its agent may have asked meanwhile

    async def _mentioned(self, reader: str, text: str) -> tuple[Attachment, ...]:
        """Written up now, since a round that is under way may read them at its next step."""
        mentioned = mentions.attachments_for(self.core.tasks, text)
        await self.worktrees.outcomes.write(self.core.tasks.find(reader), mentioned)
        return mentioned

    def _go_on(self, task: Task, changes: Changes) -> Task:
        if task.active:
            return self.core.tasks.record(task.id, **changes)
        if task.pending and task.pending.daily:
            self.core.daily_limit.allow_more(task)
        told = [Decided(pending_id=task.pending.id)] if task.pending else []
        return self.scheduler.start_round(task.id, *told, **changes)

    def _continue_parts(self, lead_id: str, caller: Caller, model: str | None) -> None:
        """Not one that asks the user something, still lacks a secret, or is in the middle of another command."""
        tasks = self.core.tasks
        for part in self.teams.open_parts(lead_id):
            changes, asked = self._connection(caller, part, model), part.pending
            unanswered = asked and (
                asked.kind not in ("stalled", "limit") or self.core.environments.lost_variables(part)
            )
            if unanswered or tasks.lock(part.id).locked():
                tasks.record(part.id, **changes)
            elif part.state == "done" and not part.letters:
                tasks.store.drop(facts.MERGES_TRIED, part.id)
                tasks.record(part.id, **changes | Changes(held=None))
            else:
                self._go_on(part, changes)

    def _require_money(self, task: Task) -> None:
        if task.parent and not task.active and limits.cost_reached(lead := self.core.tasks.get(task.parent)):
            raise AgentViewError(
                f"The team of task {task.id} has reached its limit of ${lead.limits.cost:g}. Continue its lead to "
                f"allow as much again: agent-view continue {lead.id}"
            )

    def _answer(self, task: Task, asked: Pending, text: str, changes: Changes) -> Task:
        if text:
            said = f'{text} (in reply to "{one_line(asked.text)}")'
            changes = {**changes, "instruction": _joined(task.instruction, said)}
        decision = Decided(pending_id=asked.id, approved=asked.kind == "question", text=text)
        return self.core.tasks.transition(task.id, transitions.answered, decision, **changes)

    def _connection(self, caller: Caller, task: Task, model: str | None) -> Changes:
        """A task keeps its endpoint and key, unless it is in trouble with them or is given another model."""
        changes = Changes()
        if model and task.agent:
            changes["model"] = model  # only the agent can tell whether it has one of that name
        elif model:
            changes["model"] = resolve_model(load_config(self.core.home, caller.env), caller.env, model).name
        if model or task.state == "failed" or (task.pending and task.pending.kind == "limit"):
            self.core.environments.reconnect(task, caller.env, move=bool(model) or task.state == "failed")
        return changes


def _as_seen(task: Task, pending: str | None) -> Task:
    """The task, if it still waits for what the user saw it wait for."""
    if not pending or pending == lifecycle.pending_id(task):
        return task
    if pending == NOTHING_PENDING:
        raise OutdatedError("It now waits for you, so your message was not sent. Read what it asks first.")
    raise OutdatedError("That has already been decided. Look at the task again.")


def _joined(earlier: str | None, latest: str) -> str:
    return f"{earlier}\n\n{latest}" if earlier else latest
