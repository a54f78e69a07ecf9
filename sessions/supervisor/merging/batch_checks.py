"""Checks the top of a stack, and bisects it if that fails."""

import contextlib
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from sessions.errors import AgentViewError
from sessions.events import CheckRan, Delta
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.merging import wording
from sessions.supervisor.merging.members import Failure, Member
from sessions.supervisor.merging.progress import Progress
from sessions.supervisor.worktrees.checks import Watcher
from sessions.supervisor.worktrees.services import Worktrees
from sessions.task import Task
from sessions.workspace.merging.stack import Layer

_Conditions = tuple[object, ...]  # a check, and what decides how it runs


class TryAgain(Exception):
    """A task of the stack has been refused, so the rest must be stacked anew."""


@dataclass
class Findings:
    """What a lane's checks have shown. A stack that is made again often has the same trees."""

    runs: dict[tuple[str, _Conditions], CheckRan] = field(default_factory=dict)  # by tree and conditions
    broken_tip: str | None = None  # a commit of the target that fails the check with no task on it


@dataclass
class BatchChecks:
    tasks: TaskRegistry
    worktrees: Worktrees
    findings: Findings
    members: Mapping[str, Member]
    progress: Progress
    has_run: bool = False

    async def passing(self, layers: list[Layer]) -> list[Layer]:
        """As many from the bottom as may land. If that is none, the lowest has been refused."""
        front = next((number for number, layer in enumerate(layers, 1) if layer.drafts), None)
        if not front:
            return layers
        known = self.members[layers[front - 1].task_id].failure
        if known and known.ran.tree == layers[front - 1].tree:
            return await self._blame(layers[:front], known)
        if not (failure := await self._failure(layers)):
            return layers
        good, bad = front - 1, len(layers)
        while bad - good > 1:
            self.progress.bisect(good)
            middle = (good + bad) // 2
            if found := await self._failure(layers[:middle]):
                bad, failure = middle, found
            else:
                good = middle
        passed = self._conditions(failure.owner) in self._sharing(layers[:good])
        failure = Failure(failure.ran, failure.owner, good, in_batch=len(layers) > front, passed_beneath=passed)
        if bad == front:
            return await self._blame(layers[:front], failure)
        self.members[layers[good].task_id].failure = failure
        return layers[:good]

    async def _failure(self, layers: list[Layer]) -> Failure | None:
        """Each distinct check of these layers, on the topmost."""
        top = layers[-1]
        for conditions, owners in self._sharing(layers).items():
            if any(task.verified and task.tree == top.tree for task in owners):
                continue
            ran = self.findings.runs.get((top.tree, conditions))
            # Whoever asks again wants the check run again.
            if not ran or ran.at < max(self.members[task.id].asked_at for task in owners):
                ran = self.findings.runs[top.tree, conditions] = await self._run(
                    owners[-1], top.after, top.tree, layers
                )
                await self._record_pass(ran, owners)
            if not ran.passed:
                return Failure(ran, owners[-1])
        return None

    async def _blame(self, layers: list[Layer], failure: Failure) -> list[Layer]:
        """The topmost is the only one that changes the target."""
        layer, ran, owner = layers[-1], failure.ran, failure.owner
        member, task = self.members[layer.task_id], replace(layer.task, check=owner.check)
        member.failure, second = None, None
        if self._conditions(task) == self._conditions(owner):  # a pass with other tools would not undo the failure
            with self._running(task, [layer]) as watcher:
                second = await self.worktrees.spares.second_opinion(task, layer.after, layer.tree, watcher)
        if second and second.passed:
            await self._record_pass(second, [task])
            if owner.check == layer.task.check:
                self.findings.runs[layer.tree, self._conditions(layer.task)] = replace(second, at=time.time())
            return await self.passing(layers)
        ran, owner = (second, task) if second else (ran, owner)
        already = await self._fails_already(task, layer, failure)
        await self._log(ran, owner, layer.task)
        self.tasks.record(task.id, failed_at_merge=True)  # the refusal lapses when the target moves, and this does not
        member.refuse(wording.failed(layer, Failure(ran, failure.owner, failure.beneath, failure.in_batch), already))
        return []

    async def _fails_already(self, task: Task, layer: Layer, failure: Failure) -> bool:
        """Whether the target fails the task's check too. A task that is merged alone is spared that run."""
        if failure.passed_beneath or not (failure.in_batch or self.findings.broken_tip == layer.before):
            return False
        key = (layer.plan.tip_tree, self._conditions(task))
        if key not in self.findings.runs:
            self.findings.runs[key] = await self._run(task, layer.before, layer.plan.tip_tree, [])
        if fails := not self.findings.runs[key].passed:
            self.findings.broken_tip = layer.before
        return fails

    async def _run(self, task: Task, commit: str, tree: str, layers: Sequence[Layer]) -> CheckRan:
        with self._running(task, layers) as watcher:
            if astray := await self.worktrees.proof.doubts.names_checkout(task):
                self.tasks.record(task.id, failed_at_merge=True)
                raise AgentViewError(f"{astray} Change it with `agent-view check {task.id} COMMAND`, then merge again.")
            watcher.activity(f"Checking: {task.check}")
            ran = await self.worktrees.spares.check(task, commit, tree, watcher)
        return replace(ran, tree=tree, at=time.time())

    @contextlib.contextmanager
    def _running(self, task: Task, layers: Sequence[Layer]) -> Iterator[Watcher]:
        """The layers' tasks show the run. If it cannot be made, only the task whose check it is gets refused."""

        def emit(delta: Delta) -> None:
            for layer in layers:
                self.tasks.emit(layer.task_id, delta)

        self.has_run = True
        try:
            yield Watcher(partial(self.progress.check, layers), lambda text: emit(Delta(kind="output", text=text)))
        except AgentViewError as fault:
            self.members[task.id].refuse(fault)
            raise TryAgain from None
        finally:
            emit(Delta(kind="reset"))  # no event may follow to take the place of the live output

    async def _record_pass(self, ran: CheckRan, owners: list[Task]) -> None:
        """A failure goes only into the log of the task that caused it."""
        for task in owners if ran.passed else ():
            await self._log(ran, owners[-1], task)

    async def _log(self, ran: CheckRan, owner: Task, task: Task) -> None:
        worktree = self.worktrees.git_worker.worktree(task)
        if ran.output and owner.id != task.id:
            with contextlib.suppress(OSError):
                (outputs := worktree.home.outputs(task.id)).mkdir(exist_ok=True)
                os.link(worktree.home.outputs(owner.id) / ran.output, outputs / ran.output)
        self.tasks.record(task.id, replace(ran, at=0.0))
        if ran.tree == task.tree and worktree.stage == "ready":  # so it says something of the task's own files
            await self.worktrees.proof.look(task.id)
            await self.worktrees.proof.conclude(task.id, ran)

    def _sharing(self, layers: Sequence[Layer]) -> dict[_Conditions, list[Task]]:
        sharing: dict[_Conditions, list[Task]] = {}
        for layer in layers:
            if layer.drafts and layer.task.check:
                sharing.setdefault(self._conditions(layer.task), []).append(layer.task)
        return sharing

    def _conditions(self, task: Task) -> _Conditions:
        variables = self.worktrees.spares.pool.toolchain(task, task.check or "")
        return task.check, task.permissions, task.on, task.repo, *sorted(variables.items())
