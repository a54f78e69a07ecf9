"""Runs a check, a set-up or a teardown, and logs the outcome."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sessions.events import CheckPurpose, CheckRan, Delta
from sessions.store.facts import Spare
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.worktrees.git_worker import GitWorker
from sessions.supervisor.worktrees.shells import Shells
from sessions.task import Task
from sessions.text import head_and_tail, one_line
from sessions.workspace.execution.environment import setup_environment
from sessions.workspace.execution.executor import Finished
from sessions.workspace.execution.shell import at_low_priority
from sessions.workspace.spare.building import repointed

TIMEOUT_MINUTES = 30
_SHOWN_CHARACTERS = 6000
_VERBS = {"setup": "Setting up", "teardown": "Tearing down"}


@dataclass(frozen=True)
class Watcher:
    activity: Callable[[str], None] = lambda _: None
    output: Callable[[str], None] | None = None


class Checks:
    def __init__(self, tasks: TaskRegistry, git_worker: GitWorker, shells: Shells) -> None:
        self._tasks, self._git_worker, self._shells = tasks, git_worker, shells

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
        self._git_worker.environments.require_variables(self._tasks.get(task_id))
        earlier = self._tasks.get(task_id).activity
        task = self._tasks.record(task_id, activity=_activity(command, purpose))
        try:
            ran = await self.unlogged(task, command, purpose, tree=tree, confined=confined, if_it_fails=if_it_fails)
        except BaseException:
            self._tasks.record(task_id, activity=earlier)
            raise
        self._tasks.record(task_id, ran, activity=earlier)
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
        output = self._output(task, purpose)
        finished = await self._shells.of(task).run(
            command,
            output=output,
            timeout=seconds or TIMEOUT_MINUTES * 60,
            on_output=None if seconds else lambda text: self._tasks.emit(task.id, Delta(kind="output", text=text)),
            env=None if confined else setup_environment(self._git_worker.worktree(task)),
            team_folder=False,  # what is in it will not land, so nothing may pass because of it
            installs=purpose == "setup",
        )
        return _outcome(command, purpose, tree, finished, output, if_it_fails)

    async def in_spare(
        self,
        spare: Spare,
        task: Task,
        command: str,
        purpose: CheckPurpose,
        tree: str,
        watcher: Watcher,
        *,
        confined: bool = True,
    ) -> tuple[CheckRan, Finished]:
        """On the task's behalf, and with the output saved among its own."""
        watcher.activity(_activity(command, purpose))
        output, line = self._output(task, purpose), repointed(command, task, spare.task)
        finished = await self._shells.of(spare.task).run(
            at_low_priority(line) if spare.background and not spare.task.on else line,
            output=output,
            timeout=TIMEOUT_MINUTES * 60,
            on_output=watcher.output,
            env=None if confined else setup_environment(self._git_worker.worktree(spare.task)),
            installs=purpose == "setup",
        )
        return _outcome(command, purpose, tree, finished, output), finished

    def _output(self, task: Task, purpose: CheckPurpose) -> Path:
        return self._git_worker.worktree(task).home.outputs(task.id) / f"{purpose}-{secrets.token_hex(4)}.log"


def _activity(command: str, purpose: CheckPurpose) -> str:
    return f"{_VERBS.get(purpose, 'Checking')}: {one_line(command)}"


def _outcome(
    command: str, purpose: CheckPurpose, tree: str | None, finished: Finished, output: Path, advice: str | None = None
) -> CheckRan:
    passed = finished.status == 0 and not finished.timed_out
    ended = f"Ended after {TIMEOUT_MINUTES} minutes" if finished.timed_out else None
    remarks = [] if passed else [f"[{remark}]" for remark in (ended, finished.blocked, advice) if remark]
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
