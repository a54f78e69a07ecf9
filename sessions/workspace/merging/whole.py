"""Whether a worktree's files are all of its branch's work."""

from sessions.errors import AgentViewError
from sessions.workspace.git.repository import is_ancestor
from sessions.workspace.worktree.worktree import Worktree


def require_whole_branch(worktree: Worktree) -> None:
    """The worktree's files are what lands, so they must not stop short of the branch. Call it in a thread."""
    if not worktree.intact:
        return
    git, branch = worktree.git, worktree.task.branch
    if operation := worktree.replay:
        raise AgentViewError(f"{worktree.path} is in the middle of a {operation}. Finish or abort it, then try again.")
    head, tip = git.resolve("HEAD", worktree.branch_ref)
    if head and tip and head != tip and not is_ancestor(git, tip, head):
        raise AgentViewError(
            f"Its branch has commits that its worktree lacks. Run `git switch {branch}` in {worktree.path}, "
            "then try again."
        )
