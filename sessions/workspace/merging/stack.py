"""Tasks' commits, one on top of another, made in the object database. Everything here blocks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from sessions.errors import AgentViewError
from sessions.task import MergeOrder, Task
from sessions.workspace.git.gateway import Git
from sessions.workspace.merging import threeway
from sessions.workspace.merging.plan import (
    CommitDraft,
    Plan,
    branch_tips,
    checkout_git,
    keeping_history,
    plain_works,
    plan_merge,
)
from sessions.workspace.worktree.worktree import Worktree


@dataclass(frozen=True)
class Candidate:
    worktree: Worktree
    order: MergeOrder
    message: str
    author: Git  # makes commits as the user's checkout would, hooks and signing aside

    @property
    def task_id(self) -> str:
        return self.worktree.task.id


@dataclass(frozen=True)
class Layer:
    """One task's place in the stack."""

    candidate: Candidate
    plan: Plan  # against the layer below
    drafts: tuple[CommitDraft, ...]  # none if that already has all of its work
    before: str
    after: str
    tree: str
    squashed: bool = False  # its own commits were asked for, and do not fit

    @property
    def task_id(self) -> str:
        return self.candidate.task_id

    @property
    def task(self) -> Task:
        """As it was when it was stacked."""
        return self.candidate.worktree.task


@dataclass
class Stack:
    tip: str
    layers: list[Layer] = field(default_factory=list)
    conflicts: dict[str, Plan] = field(default_factory=dict)  # by task
    faults: dict[str, AgentViewError] = field(default_factory=dict)
    bases: dict[str, str] = field(default_factory=dict)  # those that a merge in the worktree has moved


def stack_up(candidates: Sequence[Candidate], tip: str) -> Stack:
    stack = Stack(tip)
    if not candidates:
        return stack
    git = candidates[0].worktree.repository
    tasks = [candidate.worktree.task for candidate in candidates]
    works = plain_works(git, tasks, tip, branch_tips(git, (task.branch for task in tasks)))
    top, tree, linear = tip, threeway.tree_of(git, tip), True
    for candidate in candidates:
        worktree, task = candidate.worktree, candidate.worktree.task
        try:
            if linear and task.id in works:
                plan = Plan(task.base, top, tree, threeway.merge(checkout_git(worktree), works[task.id], top))
            else:
                plan = plan_merge(worktree, top)
            # Above a merge commit, the base may be one of another task's commits, which may never land.
            if linear and plan.base != task.base and not plan.empty:
                stack.bases[task.id] = plan.base
            if plan.merged.conflicts:
                stack.conflicts[task.id] = plan
                continue
            layer = _layer(candidate, plan)
        except AgentViewError as fault:  # one task's lost objects say nothing about the others
            stack.faults[task.id] = fault
            continue
        stack.layers.append(layer)
        top, tree = layer.after, layer.tree
        linear = linear and not any(draft.second_parent for draft in layer.drafts)
    return stack


def drafts_on(layer: Layer, commit: str) -> list[CommitDraft] | None:
    """The layer's drafts for another commit below it, whose files a hook may have changed. None if they conflict."""
    git = checkout_git(layer.candidate.worktree)
    if threeway.tree_of(git, commit) == layer.plan.tip_tree:
        return list(layer.drafts)
    moved = [threeway.apply_change(git, layer.plan.tip, draft.tree, commit) for draft in layer.drafts]
    if any(merged.conflicts for merged in moved):
        return None
    return [replace(draft, tree=merged.tree) for draft, merged in zip(layer.drafts, moved, strict=True)]


def _layer(candidate: Candidate, plan: Plan) -> Layer:
    squash, top = CommitDraft(plan.merged.tree, candidate.message), plan.tip
    if plan.empty:
        return Layer(candidate, plan, (), top, top, plan.tip_tree)
    own = candidate.order.strategy != "squash"
    kept = keeping_history(candidate.worktree, plan, candidate.order, squash) if own else []
    for draft in kept or [squash]:
        top = _commit(candidate.author, draft, top)
    return Layer(candidate, plan, tuple(kept or [squash]), plan.tip, top, squash.tree, squashed=own and not kept)


def _commit(git: Git, draft: CommitDraft, parent: str) -> str:
    parents = [word for commit in (parent, draft.second_parent) if commit for word in ("-p", commit)]
    # As `git commit --cleanup=whitespace` has it
    lines = (line.rstrip(" \t\r") for line in draft.message.split("\n"))
    message = re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip("\n")
    return git("commit-tree", "--no-gpg-sign", *parents, draft.tree, stdin=f"{message}\n", env=draft.authorship)
