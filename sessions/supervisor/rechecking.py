"""The user's own call for a task's check or its set-up."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from sessions.errors import AgentViewError
from sessions.events import CheckRan, Notice
from sessions.supervisor.board import Board
from sessions.supervisor.checkpoints import BY_HAND, Checkpoints
from sessions.supervisor.commands import Caller, command
from sessions.supervisor.environments import Environments
from sessions.supervisor.proof import Proof
from sessions.supervisor.setups import Setups
from sessions.supervisor.worktrees import Worktrees
from sessions.task import Task, within_limit
from sessions.text import one_line


class Rechecking:
    def __init__(
        self,
        board: Board,
        environments: Environments,
        checkpoints: Checkpoints,
        worktrees: Worktrees,
        setups: Setups,
        proof: Proof,
    ) -> None:
        self._board, self._environments, self._checkpoints = board, environments, checkpoints
        self._worktrees, self._setups, self._proof = worktrees, setups, proof
        self._under_way: dict[str, asyncio.Future[CheckRan]] = {}

    @command
    async def check(self, caller: Caller, task: Task, command: str | None) -> CheckRan:
        _require_open(task)
        if command is not None and not within_limit(command, "The check").strip():
            raise AgentViewError('The check is empty. Give a command, as in: agent-view check ID "make test"')
        wanted = (command or "").strip() or task.check or (await self._setups.repositories.commands(task)).check
        if not wanted:
            raise AgentViewError(f'Task {task.id} has no check. Give it one: agent-view check {task.id} "make test"')
        if wanted != task.check:
            task = self._board.record(task.id, Notice(text=f"The check is now: {one_line(wanted)}"), check=wanted)
        if task.active:
            raise AgentViewError(
                f"Task {task.id} is still at work. Its check is `{one_line(wanted)}`, and runs when its agent finishes."
            )
        return await self._alone(caller, task.id, self._check)

    @command
    async def setup(self, caller: Caller, task: Task) -> CheckRan:
        return await self._alone(caller, task.id, self._set_up)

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

        await self._worktrees.build(task_id)
        await self._checkpoints.take(task_id, BY_HAND)
        await self._worktrees.resume(task_id)
        await self._setups.refresh(task_id, leave=refuse)
        ran = await self._proof.verify(task_id, again=True)
        assert ran
        return ran

    async def _set_up(self, task_id: str) -> CheckRan:
        await self._worktrees.build(task_id)
        ran = await self._setups.run_now(self._board.get(task_id))
        await self._checkpoints.take(task_id, "After set-up")
        if ran.passed:
            self._board.record(task_id, check_failed=False, refusal=None)
        return ran

    async def _alone(self, caller: Caller, task_id: str, work: Callable[[str], Awaitable[CheckRan]]) -> CheckRan:
        _require_at_rest(self._board.get(task_id))
        async with self._board.lock(task_id):
            _require_at_rest(task := self._board.get(task_id))
            self._environments.replenish(task, caller.env)
            running = self._under_way[task_id] = asyncio.ensure_future(work(task_id))
            try:
                await asyncio.wait([running])
            finally:
                del self._under_way[task_id]
                if task.state != "needs_input":  # which still has its round, and that round's processes
                    with contextlib.suppress(AgentViewError):
                        await self._setups.shells.close(task_id)
        if running.cancelled():
            raise AgentViewError("It was stopped before it had ended.")
        return running.result()


def _require_open(task: Task) -> None:
    if task.closed or task.landed:
        raise AgentViewError(f"Task {task.id} was {'merged' if task.landed else 'discarded'}, so it has no worktree.")


def _require_at_rest(task: Task) -> None:
    _require_open(task)
    if task.active or task.merging:
        doing = "still at work" if task.active else "being merged"
        raise AgentViewError(f"Task {task.id} is {doing}. Wait for that to end, or stop it first.")
    if task.tree is None:
        raise AgentViewError(f"Task {task.id} has not started. Continue it first.")
