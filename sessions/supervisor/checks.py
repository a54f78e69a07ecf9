"""Runs the commands that prove work, and decides what counts as verified."""

import secrets
from pathlib import Path

from sessions.events import CheckPurpose, CheckRan, Delta, Notice
from sessions.home import Home
from sessions.supervisor.board import Board
from sessions.supervisor.checkpoints import Checkpoints
from sessions.supervisor.shells import Shells
from sessions.text import head_and_tail, one_line

TIMEOUT_MINUTES = 30
_SHOWN_CHARACTERS = 6000
_VERBS = {"setup": "Setting up", "teardown": "Tearing down"}


class Checks:
    def __init__(self, board: Board, home: Home, shells: Shells, checkpoints: Checkpoints) -> None:
        self._board, self._home, self._shells, self._checkpoints = board, home, shells, checkpoints

    async def run(
        self,
        task_id: str,
        command: str,
        purpose: CheckPurpose,
        *,
        tree: str | None = None,
        folder: Path | None = None,
        confined: bool = True,
    ) -> CheckRan:
        """Run a command in the task's worktree, or in `folder`, with its output live, and log the outcome."""
        earlier = self._board.get(task_id).activity
        task = self._board.record(task_id, activity=f"{_VERBS.get(purpose, 'Checking')}: {one_line(command)}")
        shell = self._shells.elsewhere(task, folder) if folder else self._shells.of(task)
        output = self._home.outputs(task_id) / f"{purpose}-{secrets.token_hex(4)}.log"
        try:
            finished = await shell.run(
                command,
                output=output,
                timeout=TIMEOUT_MINUTES * 60,
                on_output=lambda text: self._board.emit(task_id, Delta(kind="output", text=text)),
                confined=confined,
            )
        finally:
            if folder:
                await shell.close()
        text = head_and_tail(finished.text, _SHOWN_CHARACTERS, f"; all of it is in {output}")
        ran = CheckRan(
            command=command,
            passed=finished.status == 0 and not finished.timed_out,
            text=f"{text}\n[Ended after {TIMEOUT_MINUTES} minutes]" if finished.timed_out else text,
            purpose=purpose,
            tree=tree,
            seconds=finished.seconds,
            output=output.name,
        )
        self._board.record(task_id, ran, activity=earlier)
        return ran

    async def verify(self, task_id: str) -> CheckRan | None:
        """Run the task's check on its present files. None if it has none, or if they are already verified."""
        task = await self._checkpoints.take(task_id, "Before the check")
        if not (command := task.check) or task.verified:
            return None
        # A check that writes files has not seen the tree that it leaves, so it gets a second run.
        for _ in range(2):
            ran = await self.run(task_id, command, "finish", tree=task.tree)
            task = await self._checkpoints.take(task_id, "After the check")
            if not ran.passed or task.tree == ran.tree:
                self._board.record(task_id, verified=ran.passed)
                return ran
        advice = "The check passes but changes files on every run, so no tree is verified. Have git ignore them."
        self._board.record(task_id, Notice(text=advice, level="warning"))
        return ran
