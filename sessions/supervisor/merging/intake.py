"""Takes the waiting tasks' files as they are, and stacks those that can land. It runs no check and no hook."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from sessions import lifecycle
from sessions.errors import AgentViewError
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.merging import messages, refusals
from sessions.supervisor.merging.committer import Committer
from sessions.supervisor.merging.members import Member
from sessions.supervisor.worktrees.checkpoints import BY_HAND
from sessions.supervisor.worktrees.services import Worktrees
from sessions.task import Task
from sessions.workspace.merging.commit_rules import CommitRules
from sessions.workspace.merging.stack import Candidate, Layer, Stack, stack_up
from sessions.workspace.merging.target import Target

_AT_ONCE = 4  # snapshots
_GIT_READS = ("GIT_", "HOME", "XDG_CONFIG_HOME", "EMAIL", "PATH")


@dataclass
class Intake:
    """For one try at one batch."""

    tasks: TaskRegistry
    worktrees: Worktrees
    committer: Committer
    into: str
    rules: dict[tuple[object, ...], CommitRules] = field(default_factory=dict)  # by what they depend on
    _room: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_AT_ONCE))

    async def stack(self, members: Sequence[Member]) -> list[Layer]:
        """Those that are left out have been refused, or wait for the next try."""
        await asyncio.gather(*map(self._admit, members))
        by_id = {member.task_id: member for member in members if member.open}
        if not by_id:
            return []
        first = self.tasks.get(next(iter(by_id)))
        refusals.require_no_task_on(self.into, self.tasks.open_tasks(first.git_dir))
        tip, candidates = await asyncio.gather(
            self.worktrees.git_worker.run(first.id, lambda worktree: _idle_tip(Target.of(worktree, self.into))),
            self._candidates(list(by_id.values())),
        )
        while True:
            stack = await asyncio.to_thread(stack_up, [one for one in candidates if by_id[one.task_id].open], tip)
            unfit = await asyncio.to_thread(refusals.unfit_layers, stack, self.into)
            for task_id, fault in (stack.faults | unfit).items():
                by_id[task_id].refuse(fault)
            if not unfit:
                break
        for task_id, base in stack.bases.items():
            self.tasks.record(task_id, base=base)
            await self.worktrees.checkpoints.take(task_id, BY_HAND)
        await self._refuse_conflicts(stack, by_id)
        return stack.layers

    async def take_again(self, members: Iterable[Member]) -> None:
        async def take(member: Member) -> None:
            try:
                async with self._room:
                    await self.worktrees.checkpoints.take(member.task_id, "Changed during the merge")
            except (AgentViewError, OSError) as fault:
                member.refuse(fault)

        await asyncio.gather(*map(take, members))

    async def _admit(self, member: Member) -> None:
        task_id, order = member.task_id, member.order
        try:
            async with self.tasks.lock(task_id), self._room:
                refusals.require_order(self.tasks.get(task_id))
                lifecycle.require(self.tasks.get(task_id), "land", "It")
                task = await self.worktrees.checkpoints.take(task_id, BY_HAND)
                if task.missing:
                    await self.worktrees.preparation.build(task_id)
                    task = await self.worktrees.checkpoints.take(task_id, BY_HAND)
                refusals.require_same_files(task, order)
                if astray := await self.worktrees.proof.doubts.names_team_folder(task):
                    raise AgentViewError(astray)
                if order.strategy != "squash":
                    await self.worktrees.checkpoints.commit_round(task_id)
                await asyncio.to_thread(refusals.require_whole, self.worktrees.git_worker.worktree(task))
        except Exception as fault:  # whatever it is, the rest of the batch goes on
            member.refuse(fault)

    async def _candidates(self, members: list[Member]) -> list[Candidate]:
        candidates = []
        for member in members:
            worktree = self.worktrees.git_worker.worktree(task := self.tasks.get(member.task_id))
            try:
                refusals.require_same_files(task, member.order)  # a later snapshot may have replaced the one admitted
            except AgentViewError as refusal:
                member.refuse(refusal)
                continue
            key = (task.repo, *sorted(pair for pair in worktree.gateway.env.items() if pair[0].startswith(_GIT_READS)))
            if key not in self.rules:
                self.rules[key] = await self.committer.rules(task, self.into)
            rules = self.rules[key]
            author = rules.checkout.using("i18n.commitEncoding=UTF-8", **rules.identity)
            candidates.append(Candidate(worktree, member.order, message_for(task, member), author))
        return candidates

    async def _refuse_conflicts(self, stack: Stack, members: dict[str, Member]) -> None:
        """One with a layer beneath it waits, since that layer may yet be refused."""
        for task_id, plan in stack.conflicts.items():
            member = members[task_id]
            if plan.tip != stack.tip:
                continue
            if member.order.resolve and stack.layers and not member.gave_way:  # its agent is to see the final tip
                member.gave_way = True
                continue
            worktree = self.worktrees.git_worker.worktree(self.tasks.get(task_id))
            member.refuse(await asyncio.to_thread(refusals.conflict, worktree, self.into, plan))


def message_for(task: Task, member: Member) -> str:
    return member.order.message or messages.commit_message(task)


def _idle_tip(target: Target) -> str:
    tip = target.tip()
    target.require_idle()
    return tip
