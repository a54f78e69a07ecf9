"""One try at landing the tasks that wait for a target: stack, check, commit, and only then move the target."""

import asyncio
import contextlib
from collections.abc import Sequence
from dataclasses import replace

from sessions.errors import AgentViewError
from sessions.events import Notice
from sessions.supervisor.merging import wording
from sessions.supervisor.merging.batch_checks import BatchChecks, Findings, TryAgain
from sessions.supervisor.merging.committer import HookRefusal
from sessions.supervisor.merging.intake import Intake, message_for
from sessions.supervisor.merging.leads import LeadsBranch
from sessions.supervisor.merging.members import Member
from sessions.supervisor.merging.merger import Merger
from sessions.supervisor.merging.progress import Progress
from sessions.workspace.merging.commit_rules import CommitRules
from sessions.workspace.merging.stack import Layer, drafts_on
from sessions.workspace.merging.target import TargetMovedError
from sessions.workspace.merging.threeway import tree_of

MAX_TRIES = 5  # while the target keeps moving


class Batch:
    """Each try lands a task, refuses one, or finds that something has changed. Those that are left get another."""

    def __init__(self, merger: Merger, members: Sequence[Member], findings: Findings, refused: set[str]) -> None:
        self._merger, self._tasks, self._worktrees = merger, merger.tasks, merger.worktrees
        self._members = {member.task_id: member for member in members}
        self._into, self._findings, self._refused = members[0].order.into, findings, refused
        self._intake = Intake(self._tasks, self._worktrees, merger.committer, self._into)
        self._git_dir = self._tasks.get(members[0].task_id).git_dir
        self._lead = LeadsBranch.named(self._tasks, self._worktrees, self._git_dir, self._into)
        self._stacked = set(self._members)
        self.moving: set[str] = set()  # the tasks for which it is too late to call anything off
        self.moved: asyncio.Future[None] = asyncio.Future()  # or has failed to

    def rests_on(self, member: Member) -> bool:
        return not self.moving and member.task_id in self._stacked

    async def run(self) -> None:
        await self._merger.tidier.clear_branch(self._git_dir, self._into)
        if self._lead:
            await self._lead.make_ready()
        layers = await self._intake.stack(list(self._members.values()))
        if layers and layers[0].before == self._findings.broken_tip:  # bisecting takes the bottom to be good
            layers = layers[:1]
        self._stacked = {layer.task_id for layer in layers}
        progress = Progress(self._tasks, self._members, layers)
        checks = BatchChecks(self._tasks, self._worktrees, self._findings, self._members, progress)
        plain = all(rules.plain for rules in self._rules)
        try:
            layers = await checks.passing(layers)
            if layers and not plain:
                progress.commit(layers)
                layers = await checks.passing(await self._commit(layers))
            if checks.has_run or not plain:
                await self._intake.take_again(self._members[layer.task_id] for layer in layers)
            if layers:
                await self._land(layers)
        except TryAgain:
            pass
        finally:
            progress.clear()

    @property
    def _rules(self) -> list[CommitRules]:
        """None on a lead's branch: hooks run unconfined, and the work is not yet accepted. Its own merge runs them."""
        return [] if self._lead else list(self._intake.rules.values())

    async def _commit(self, layers: list[Layer]) -> list[Layer]:
        """Make the commits again, through the hooks and the signing, as far as those allow."""
        made: list[Layer] = []
        top, tree = layers[0].before, layers[0].plan.tip_tree
        async with self._merger.committer.committing(layers[0].task, self._into) as commit:
            for layer in layers:
                if (drafts := await asyncio.to_thread(drafts_on, layer, top)) is None:
                    break
                before = top
                try:
                    if drafts:
                        await self._equip(layer)
                        top = await commit(self._tasks.get(layer.task_id), top, drafts)
                except AgentViewError as fault:
                    if top == layers[0].before:  # any other is tried again once those beneath it have landed
                        self._refuse_commit(layer, fault)
                    break
                tree = await asyncio.to_thread(tree_of, layer.candidate.worktree.repository, top) if drafts else tree
                if drafts and tree != drafts[-1].tree:
                    self._tasks.record(layer.task_id, Notice(text="A hook changed the files that are to land."))
                made.append(replace(layer, before=before, after=top, tree=tree))
        return made

    async def _equip(self, layer: Layer) -> None:
        """Hooks use the task's dependencies, and a worktree that was put away has lost them."""
        if layer.task.check and layer.candidate.worktree.stage != "ready":
            await self._worktrees.preparation.prepare(layer.task_id, accepted=True)

    def _refuse_commit(self, layer: Layer, fault: AgentViewError) -> None:
        self._tasks.record(layer.task_id, failed_at_merge=True)
        self._members[layer.task_id].refuse(wording.hook(layer, fault) if isinstance(fault, HookRefusal) else fault)

    async def _land(self, layers: list[Layer]) -> None:
        async with contextlib.AsyncExitStack() as held:
            if self._lead:
                await held.enter_async_context(self._lead.held())
            for layer in layers:
                await held.enter_async_context(self._tasks.lock(layer.task_id))
            if self._lead:
                await held.enter_async_context(self._lead.moving())
            if [layer for layer in layers if self._has_changed(layer)]:  # not `any`: each notes its own change
                return
            self.moving = {layer.task_id for layer in layers}
            try:
                await self._merger.land(layers, self._refused)
            except (AgentViewError, TargetMovedError) as fault:
                self.moving = set()
                for layer in layers:
                    self._set_back(self._members[layer.task_id], fault, alone=len(layers) == 1)
                return
            finally:
                self.moved.set_result(None)
        if layers[0].before != layers[-1].after and any(rules.has_hook("post-merge") for rules in self._rules):
            await self._merger.announce(layers[-1].task_id)
        self._merger.tidier.begin([layer.task_id for layer in layers])
        for layer in layers:
            if (member := self._members[layer.task_id]).open:
                member.outcome.set_result(None)

    def _has_changed(self, layer: Layer) -> bool:
        member, was, now = self._members[layer.task_id], layer.task, self._tasks.get(layer.task_id)
        if not (member.open and now.merging) or (now.state, now.check) != (was.state, was.check):
            return True
        if now.tree != was.tree and not member.taken_again:  # a program that writes files would do so every time
            member.taken_again = True
            return True
        return message_for(now, member) != layer.candidate.message

    def _set_back(self, member: Member, fault: Exception, *, alone: bool) -> None:
        """If the checkout refused a batch, the next try finds out for which task's sake."""
        member.setbacks += 1
        if isinstance(fault, AgentViewError):
            if alone or member.setbacks > 1:
                member.refuse(fault)
        elif member.setbacks >= MAX_TRIES:
            member.refuse(
                AgentViewError(f"{self._into} moved each of the {MAX_TRIES} times. Merge again when it is quiet.")
            )
        else:
            self._tasks.record(member.task_id, Notice(text=f"{self._into} moved meanwhile, so the merge starts again."))
