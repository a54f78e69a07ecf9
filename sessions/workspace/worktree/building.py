"""Making a task's worktree, for the first time or again. Cut short at any point, it can simply be done again."""

import itertools
from dataclasses import dataclass, replace

from sessions.errors import AgentViewError
from sessions.workspace.git.gateway import GitError
from sessions.workspace.git.repository import HEADS, branches, in_the_way, is_ancestor
from sessions.workspace.worktree import flags, git_crypt, hooks, includes, removal, snapshots, submodules, trash
from sessions.workspace.worktree.locks import clear_stale_locks, one_at_a_time
from sessions.workspace.worktree.provided import Provided
from sessions.workspace.worktree.worktree import Worktree


@dataclass(frozen=True)
class Built:
    tree: str
    not_copied: list[str]
    submodules_left_alone: list[str]


class BranchTakenError(AgentViewError):
    def __init__(self, free: str) -> None:
        super().__init__("Another branch has taken the name of the task's branch. Rename that one.")
        self.free = free  # a name that the task could have instead


def ensure(worktree: Worktree, accepted: str | None = None) -> Built | None:
    """Have the worktree in place with all of its files. Returns None if it did not have to be made.

    With `accepted`, hooks and submodules go by that commit's files, and not by the task's.
    """
    if not worktree.repository_has(worktree.task.base):
        raise AgentViewError(
            f"The repository at {worktree.task.repo} is gone, or lacks the commit that the task started from. Put it "
            "back, or discard the task, which moves its files to the trash."
        )
    clear_stale_locks(worktree)
    built = None
    if worktree.intact:
        worktree.require_branch_free()
    else:
        built = _build(worktree, accepted)
    trash.put_back(worktree.trash / removal.KEPT, worktree.path)
    if worktree.stage == "leaving":
        worktree.reach("idle")
    return built


def rejoin_branch(worktree: Worktree) -> None:
    """If the user detached the worktree to borrow the branch, a round on the older files would undo their work."""
    git = worktree.git
    if git.attempt("symbolic-ref", "--quiet", "HEAD").status and is_ancestor(git, "HEAD", worktree.branch_ref):
        git.attempt("switch", "--quiet", "--no-overwrite-ignore", worktree.task.branch)  # not in a merge or a rebase


def _build(worktree: Worktree, accepted: str | None) -> Built:
    head, tree = snapshots.last_saved(worktree)
    removal.remove_folder(worktree, tree)
    new_branch = _claim_branch(worktree, head)
    try:
        worktree.reach("disposable")
        earlier = worktree.provided  # of these, some files come back from the trash
        Provided(private=earlier.private, generated=earlier.generated, checked=earlier.checked).write(worktree.folder)
        left_alone = _check_out(worktree, head, tree, None if accepted == head else accepted)
        not_copied = includes.copy_included(worktree)
        worktree.provide(hidden=flags.digests(worktree))  # a hook may have hidden some
    except Exception:
        tidying = replace(worktree, gateway=replace(worktree.gateway, cancel=None))
        removal.remove_folder(tidying, tree)
        if new_branch or worktree.task.tree is None:
            removal.remove_branch(tidying)
        raise
    worktree.reach("idle")
    return Built(tree, not_copied, left_alone)


def _claim_branch(worktree: Worktree, head: str) -> bool:
    """Put the task's branch at `head`. Returns whether the branch is new."""
    git, name = worktree.repository, worktree.task.branch
    create = f"update {worktree.owner_ref} {head}\ncreate {worktree.branch_ref} {head}\n"
    created = git.attempt("update-ref", "-m", "agent-view", "--stdin", stdin=create)
    if created.status == 0:
        return True
    owned, tip = git.resolve(worktree.owner_ref, worktree.branch_ref)
    if owned and tip:
        worktree.require_branch_free()
        git("update-ref", HEADS + name, head, tip)
        return False
    if in_the_way(name, taken := branches(git)):
        others = (f"{name.replace('/', '-')}-{number}" for number in itertools.count(2))
        raise BranchTakenError(next(other for other in others if not in_the_way(other, taken)))
    raise GitError("update-ref", created)


def _check_out(worktree: Worktree, head: str, tree: str, first: str | None) -> list[str]:
    task = worktree.task
    # From the user's checkout, so that its hooks and its sparse-checkout patterns apply as they would by hand.
    checkout = worktree.users_git
    keys = git_crypt.keys(worktree)
    # The branch has just been claimed. Without `--force`, git would look for it in every worktree once more.
    options = ("--quiet", "--force", *(["--no-checkout"] if keys or first else []))
    try:
        with one_at_a_time(worktree):
            checkout.using("checkout.workers=0")("worktree", "add", *options, task.worktree, task.branch)
        if keys:
            git_crypt.share(keys, worktree.gateway.at(worktree.path))
        if keys or first:
            worktree.git.using("checkout.workers=0")("read-tree", "--reset", "-u", first or head)
            hooks.after_checkout(worktree, first or head)
    except GitError as error:
        cause = GitError("worktree add", error.result)
        raise AgentViewError(f"{cause}\nMend that (git hooks and filters run here), then continue the task.") from None
    if first:
        submodules.follow(worktree)
    if first or task.tree is not None:
        worktree.git("read-tree", "--reset", "-u", tree)
    return submodules.follow(worktree)
