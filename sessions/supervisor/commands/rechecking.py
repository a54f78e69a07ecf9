"""The user's own call for a task's check or its set-up."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from sessions import lifecycle
from sessions.errors import AgentViewError
from sessions.events import CheckRan, Notice
from sessions.lifecycle.actions import Action
from sessions.lifecycle.transitions import AT_REST
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.supervisor.core.services import Core
from sessions.supervisor.worktrees.checkpoints import BY_HAND
from sessions.supervisor.worktrees.services import Worktrees
from sessions.task import Task
from sessions.text import one_line

_T = TypeVar("_T")


@dataclass(frozen=True)
class Rechecking:
    core: Core
    worktrees: Worktrees
    _under_way: dict[str, asyncio.Future[Any]] = field(default_factory=dict, init=False)

    @calls.RunCheck.handler
    async def check(self, call: calls.RunCheck, caller: Caller) -> CheckRan:
        task = self.core.tasks.find(call.task)
        lifecycle.require(task, "change_check")
        if call.command is not None and not call.command.strip():
            raise AgentViewError('The check is empty. Give a command, as in: agent-view check ID "make test"')
        wanted = (call.command or "").strip() or task.check or (await self.worktrees.repositories.commands(task)).check
        if not wanted:
            raise AgentViewError(f'Task {task.id} has no check. Give it one: agent-view check {task.id} "make test"')
        if wanted != task.check:
            task = self.core.tasks.record(task.id, Notice(text=f"The check is now: {one_line(wanted)}"), check=wanted)
        if task.active and call.command:
            raise AgentViewError(
                f"Task {task.id} is still at work. Its check is `{one_line(wanted)}`, and runs when its agent finishes."
            )
        return await self._alone(caller, task, "check", self._check)

    @calls.RunSetup.handler
    async def setup(self, call: calls.RunSetup, caller: Caller) -> CheckRan:
        task = self.core.tasks.find(call.task)
        return await self._alone(caller, task, "setup", self._set_up)

    async def check_held(self, task: Task) -> CheckRan:
        """For a caller that holds the task's lock."""
        self.core.environments.require_variables(task)
        return await self.stoppably(task, self._check)

    def recover(self) -> None:
        """What was under way outside a round ended with the last supervisor."""
        for task in self.core.tasks.open_tasks():
            if task.state in AT_REST and not task.merging:
                self.core.tasks.record(task.id, activity=None)

    async def call_off(self, task_id: str) -> None:
        if running := self._under_way.get(task_id):
            running.cancel()
            await asyncio.wait([running])

    async def _check(self, task_id: str) -> CheckRan:
        async def refuse(_: str, __: str) -> bool:
            raise AgentViewError(
                f"The task changed lock files, and the set-up fails in the sandbox. Read its diff, then run "
                f"`agent-view setup {task_id}`, which is not confined."
            )

        await self.worktrees.preparation.build(task_id)
        await self.worktrees.checkpoints.take(task_id, BY_HAND)
        await self.worktrees.preparation.resume(task_id)
        await self.worktrees.setups.refresh(task_id, leave=refuse)
        ran = await self.worktrees.proof.verify(task_id, again=True)
        assert ran
        return ran

    async def _set_up(self, task_id: str) -> CheckRan:
        await self.worktrees.preparation.build(task_id)
        ran = await self.worktrees.setups.run_now(self.core.tasks.get(task_id))
        await self.worktrees.checkpoints.take(task_id, "After set-up")
        if ran.passed:
            self.core.tasks.record(task_id, check_failed=False, refusal=None)
        return ran

    async def _alone(
        self, caller: Caller, task: Task, action: Action, work: Callable[[str], Awaitable[CheckRan]]
    ) -> CheckRan:
        task_id = lifecycle.require(task, action).id  # before the lock too, which a check holds for long
        async with self.core.tasks.holding(task_id, action) as task:
            self.core.environments.replenish(task, caller.env)
            return await self.stoppably(task, work)

    async def stoppably(self, task: Task, work: Callable[[str], Awaitable[_T]]) -> _T:
        """Do work outside a round, where `stop` can end it. Whoever calls it holds the task's lock."""
        running = asyncio.ensure_future(work(task.id))
        self._under_way[task.id] = running
        try:
            await asyncio.wait([running])
        finally:
            del self._under_way[task.id]
            if task.state != "needs_input":  # which still has its round, and that round's processes
                with contextlib.suppress(AgentViewError):
                    await self.worktrees.shells.close(task.id)
        if running.cancelled():
            raise AgentViewError("It was stopped before it had ended.")
        return running.result()
