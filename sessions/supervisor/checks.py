"""Runs a check, a set-up or a teardown, and logs the outcome."""

import secrets

from sessions.events import CheckPurpose, CheckRan, Delta
from sessions.supervisor.board import Board
from sessions.supervisor.shells import Shells
from sessions.supervisor.workbench import Workbench
from sessions.task import Task
from sessions.text import head_and_tail, one_line
from sessions.workspace.environment import setup_environment

TIMEOUT_MINUTES = 30
_SHOWN_CHARACTERS = 6000
_VERBS = {"setup": "Setting up", "teardown": "Tearing down"}


class Checks:
    def __init__(self, board: Board, bench: Workbench, shells: Shells) -> None:
        self._board, self._bench, self._shells = board, bench, shells

    async def run(
        self,
        task_id: str,
        command: str,
        purpose: CheckPurpose,
        *,
        tree: str | None = None,
        confined: bool = True,
        if_it_fails: str | None = None,
    ) -> CheckRan:
        """Run it in the task's worktree, with its output live. `if_it_fails` is then added to the output."""
        earlier = self._board.get(task_id).activity
        task = self._board.record(task_id, activity=f"{_VERBS.get(purpose, 'Checking')}: {one_line(command)}")
        try:
            ran = await self.unlogged(task, command, purpose, tree=tree, confined=confined, if_it_fails=if_it_fails)
        except BaseException:
            self._board.record(task_id, activity=earlier)
            raise
        self._board.record(task_id, ran, activity=earlier)
        return ran

    async def unlogged(
        self,
        task: Task,
        command: str,
        purpose: CheckPurpose,
        *,
        tree: str | None = None,
        confined: bool = True,
        if_it_fails: str | None = None,
        seconds: float | None = None,
    ) -> CheckRan:
        """With `seconds`, it is a trial: it gets that long, and nobody watches."""
        worktree = self._bench.worktree(task)
        output = worktree.home.outputs(task.id) / f"{purpose}-{secrets.token_hex(4)}.log"
        finished = await self._shells.of(task).run(
            command,
            output=output,
            timeout=seconds or TIMEOUT_MINUTES * 60,
            on_output=None if seconds else lambda text: self._board.emit(task.id, Delta(kind="output", text=text)),
            env=None if confined else setup_environment(worktree),
        )
        passed = finished.status == 0 and not finished.timed_out
        ended = f"Ended after {TIMEOUT_MINUTES} minutes" if finished.timed_out else None
        remarks = [] if passed else [f"[{remark}]" for remark in (ended, finished.blocked, if_it_fails) if remark]
        text = head_and_tail(finished.text, _SHOWN_CHARACTERS, f"; all of it is in {output}")
        return CheckRan(
            command=command,
            passed=passed,
            text="\n".join([text.rstrip("\n"), *remarks]).lstrip("\n") if remarks else text,
            purpose=purpose,
            tree=tree,
            seconds=finished.seconds,
            output=output.name,
        )
