"""Finds out, behind all other work, whether a verified task's tests fail without the rest of its change."""

import asyncio
import contextlib
import signal
import sqlite3

from sessions.errors import AgentViewError
from sessions.events import CheckRan, Delta, Event, Notice, TaskChanged
from sessions.store import facts
from sessions.supervisor.core.faults import describe
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.worktrees.checks import TIMEOUT_MINUTES
from sessions.supervisor.worktrees.setups import SetupError
from sessions.supervisor.worktrees.spares import Spares
from sessions.task import Task
from sessions.text import head_and_tail
from sessions.workspace.git import tests_alone
from sessions.workspace.worktree.worktree import Worktree

_SHOWN_LINES = 5
_ENDED_FROM_OUTSIDE = (128 + signal.SIGKILL, 128 + signal.SIGTERM)


class Prover:
    """What is still to be proved follows from the tasks, so there is no queue to lose."""

    def __init__(self, tasks: TaskRegistry, spares: Spares) -> None:
        self._tasks, self._spares = tasks, spares
        self._changed = asyncio.Event()
        self._mattered: set[str] = set()  # the tasks that may have been verified, or being merged, until now
        self._settled = tasks.store.all(facts.NOT_PROVEN)

    @property
    def busy(self) -> bool:
        return any(map(self._is_due, self._tasks.open_tasks()))

    async def run(self) -> None:
        """Until it is cancelled."""
        self._mattered = {task.id for task in self._tasks.open_tasks()}
        with self._tasks.listening(self._on_update):
            while True:
                self._changed.clear()
                task = None if self._must_give_way else next(filter(self._is_due, self._tasks.open_tasks()), None)
                await (self._attend(task) if task else self._changed.wait())

    def _on_update(self, task: Task, update: Event | Delta | TaskChanged) -> None:
        if isinstance(update, CheckRan) and update.purpose == "finish" and task.id in self._settled:
            del self._settled[task.id]
            with contextlib.suppress(sqlite3.OperationalError):
                self._tasks.store.drop(facts.NOT_PROVEN, task.id)  # whoever runs the check again gets another try
        if isinstance(update, TaskChanged):
            matters = task.verified or task.merging
            if matters or task.id in self._mattered:  # each look reads every task
                self._changed.set()
            (self._mattered.add if matters and not task.closed else self._mattered.discard)(task.id)

    @property
    def _must_give_way(self) -> bool:
        """To a merge, unless that is waiting for an agent."""
        return any(task.merging and not (task.active or task.pending) for task in self._tasks.open_tasks())

    def _is_due(self, task: Task) -> bool:
        unproven = task.verified and not (task.doubt or task.proven or task.active or task.closed)
        return unproven and not task.parent and self._settled.get(task.id) != _subject(task)

    async def _attend(self, task: Task) -> None:
        def is_wanted() -> bool:
            now = self._tasks.get(task.id)
            return self._is_due(now) and _subject(now) == _subject(task) and not self._must_give_way

        proving = asyncio.create_task(self._prove(task))
        proving.add_done_callback(lambda _: self._changed.set())
        try:
            while not proving.done() and is_wanted():
                await self._changed.wait()
                self._changed.clear()
        finally:
            proving.cancel()
            await asyncio.gather(proving, return_exceptions=True)
        if not proving.cancelled() and is_wanted():
            fault = proving.exception()
            self._record(task, *((False, f"Not proven. {describe(fault)}") if fault else proving.result()))

    def _record(self, task: Task, proven: bool, text: str | None) -> None:
        self._settled[task.id] = _subject(task)
        with contextlib.suppress(sqlite3.OperationalError):  # on a full disk, the next supervisor tries again
            self._tasks.record(task.id, *([Notice(text=text)] if text else []), proven=proven)
            if proven:
                del self._settled[task.id]
            else:
                self._tasks.store.put(facts.NOT_PROVEN, task.id, _subject(task))

    async def _prove(self, task: Task) -> tuple[bool, str | None]:
        """With what to say in the log."""
        if not (trees := await asyncio.to_thread(_trees, self._spares.git_worker.worktree(task))):
            return False, None
        for tree in trees:
            if (ran := await self._on_base(task, tree)).passed:
                return False, "Not proven. Its tests pass without the rest of its change, so they do not test it."
        # Afterwards, and every time: an earlier pass would not show that a database has since gone down, say.
        if not (bare := await self._on_base(task, None)).passed:
            return False, f"Not proven. The check fails where the task started, even without its tests.{_shown(bare)}"
        return True, f"Proven. The check passes where the task started, and fails with only its tests.{_shown(ran)}"

    async def _on_base(self, task: Task, tree: str | None) -> CheckRan:
        """Raises unless the check came to a verdict of its own."""
        try:
            ran, finished = await self._spares.on_base(task, tree)
        except SetupError as error:
            raise AgentViewError(f"The set-up fails where the task started.{_shown(error.ran)}") from None
        if finished.timed_out:
            raise AgentViewError(f"Without the change, the check was ended after {TIMEOUT_MINUTES} minutes.")
        if finished.blocked or finished.status in _ENDED_FROM_OUTSIDE or not finished.seconds:
            raise AgentViewError(f"Without the change, the check was blocked or killed.{_shown(ran)}")
        return ran


def _trees(worktree: Worktree) -> list[str]:
    base, tree = worktree.task.base, worktree.task.tree
    return tests_alone.trees(worktree.repository, base, tree) if tree and worktree.repository_has(base, tree) else []


def _subject(task: Task) -> str:
    return f"{task.git_dir} {task.base} {task.tree} {task.check}"


def _shown(ran: CheckRan) -> str:
    """Runners sum up at the end."""
    ending = "\n".join(ran.text.strip().splitlines()[-_SHOWN_LINES:])
    return f"\n$ {ran.command}\n{head_and_tail(ending, 1000)}".rstrip()
