"""What landing a task would come to, worked out without changing anything."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from sessions.task import MergeOrder, Task
from sessions.workspace.git.gateway import Git
from sessions.workspace.git.repository import HEADS, is_ancestor
from sessions.workspace.merging import threeway
from sessions.workspace.merging.threeway import Merged
from sessions.workspace.worktree.worktree import Worktree


@dataclass(frozen=True)
class Plan:
    base: str
    tip: str  # of the target
    tip_tree: str
    merged: Merged

    @property
    def empty(self) -> bool:
        return self.merged == Merged(self.tip_tree)


@dataclass(frozen=True)
class CommitDraft:
    """A commit that is yet to be made, on top of the one before it."""

    tree: str
    message: str
    second_parent: str | None = None
    authorship: Mapping[str, str] = field(default_factory=dict)  # variables that keep an earlier author and date


class Tip(NamedTuple):
    """Of a branch. Both are None if there is no such branch."""

    commit: str | None
    tree: str | None


def checkout_git(worktree: Worktree) -> Git:
    """Git in the checkout that the task came from, whose `.gitattributes` say how files are merged."""
    repo = Path(worktree.task.repo)
    return worktree.gateway.at(repo if (repo / ".git").exists() else worktree.git_dir)


def work_commit(git: Git, task: Task, head: str | None = None) -> str:
    """The task's files as a commit that descends from whatever they include, an unfinished merge too."""
    parents = (head or threeway.tip_of(git, task.branch) or task.base, _merge_head(task))
    return threeway.throwaway_commit(git, task.tree or f"{task.base}^{{tree}}", *filter(None, parents))


def branch_tips(git: Git, branches: Iterable[str]) -> dict[str, Tip]:
    """It takes one process, however many there are."""
    names = list(set(branches))
    found = git.resolve(*(f"{HEADS}{name}{part}" for name in names for part in ("", "^{tree}"))) if names else []
    return dict(zip(names, map(Tip, found[::2], found[1::2]), strict=True))


def plain_works(git: Git, tasks: Sequence[Task], tip: str, branches: Mapping[str, Tip]) -> dict[str, str]:
    """By task, the commit of each whose branch holds its files and leaves `tip` just at its base.

    Git's own merge of such a commit is the right one. It takes one process, however many tasks there are.
    """
    found = ((task, *branches[task.branch]) for task in tasks if not _merge_head(task))
    heads = [(task, head) for task, head, tree in found if head and tree == task.tree]
    ahead = "".join(f"{head}\n" for _, head in heads if head != tip)
    listed = git("rev-list", "--parents", "--stdin", stdin=f"^{tip}\n{ahead}") if ahead else ""
    parents = {commit: rest for commit, *rest in map(str.split, listed.splitlines())}
    return {task.id: head for task, head in heads if _fork_of(head, parents) == task.base}


def _fork_of(commit: str, parents: Mapping[str, list[str]]) -> str | None:
    """Where a line of the listed commits begins, if there is no merge among them."""
    while commit in parents:
        if len(parents[commit]) != 1:
            return None
        commit = parents[commit][0]
    return commit


def plan_merge(worktree: Worktree, tip: str) -> Plan:
    git, task = checkout_git(worktree), worktree.task
    sides = threeway.sides(git, work_commit(git, task), task.base, tip)
    return Plan(sides.base, tip, threeway.tree_of(git, tip), threeway.merge(git, *sides.commits))


def keeping_history(worktree: Worktree, plan: Plan, order: MergeOrder, squash: CommitDraft) -> list[CommitDraft]:
    """A merge commit, or the task's commits replayed. Nothing, where those would not add up to the planned tree."""
    git = checkout_git(worktree)
    head = git("rev-parse", "--verify", worktree.branch_ref)
    if order.strategy == "merge":
        return [replace(squash, second_parent=head)] if _shares_history(git, head, plan) else []
    if worktree.task.subject:  # a hook refused the messages that its commits have
        return []
    replayed = _replay(git, head, plan)
    if not replayed or replayed[-1].tree != squash.tree:
        return []
    return [replace(replayed[0], message=order.message)] if order.message and len(replayed) == 1 else replayed


def _shares_history(git: Git, head: str, plan: Plan) -> bool:
    """Whether a merge commit would tell the truth: that all the commits below `head` have landed."""
    return is_ancestor(git, plan.base, plan.tip) and not is_ancestor(git, head, plan.tip)


def _replay(git: Git, head: str, plan: Plan) -> list[CommitDraft]:
    drafts: list[CommitDraft] = []
    tree = plan.tip_tree
    for line in git("rev-list", "--reverse", "--parents", head, f"^{plan.base}", f"^{plan.tip}").splitlines():
        commit, *parents = line.split()
        if len(parents) != 1 or (picked := threeway.apply_change(git, parents[0], commit, tree)).conflicts:
            return []
        if picked.tree != tree:
            tree = picked.tree
            logged = git("log", "-1", "--encoding=UTF-8", "--format=%an%n%ae%n%aI%n%B", commit, "--")
            name, email, date, message = logged.split("\n", 3)
            authorship = {"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email, "GIT_AUTHOR_DATE": date}
            drafts.append(CommitDraft(tree, message, authorship=authorship))
    return drafts


def _merge_head(task: Task) -> str | None:
    with contextlib.suppress(OSError, IndexError):
        return Path(task.git_dir, "worktrees", Path(task.worktree).name, "MERGE_HEAD").read_text().split()[0]
    return None
