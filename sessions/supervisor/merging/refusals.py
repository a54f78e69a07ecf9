"""The reasons for which a merge is refused before any time goes on a check or an agent."""

from sessions.errors import AgentViewError
from sessions.supervisor.merging import wording
from sessions.task import Task
from sessions.text import one_line
from sessions.workspace.merging.markers import marked_files
from sessions.workspace.merging.plan import Plan
from sessions.workspace.merging.target import Target
from sessions.workspace.merging.whole import require_whole_branch
from sessions.workspace.worktree.worktree import Worktree


def target_of(task: Task, into: str | None) -> str:
    if not (branch := into or task.target):
        raise AgentViewError("It was dispatched from a detached HEAD, so it has no target. Name one with --into.")
    if branch == task.branch or not branch.isprintable():
        raise AgentViewError(f"It cannot be merged into '{one_line(branch)}'. Name another branch with --into.")
    return branch


def require_clear_way(worktree: Worktree, into: str, plan: Plan) -> None:
    """Blocks, so call it in a thread."""
    if plan.empty and not worktree.task.diff.files:
        raise AgentViewError("It changed no files, so there is nothing to land. Continue it, or discard it.")
    require_whole_branch(worktree)
    target = Target(worktree, into)
    target.require_idle()
    if not plan.merged.conflicts:
        target.require_room(plan.tip, plan.merged.tree)


def require_resolved(worktree: Worktree, into: str, plan: Plan) -> None:
    """Blocks, so call it in a thread."""
    if files := plan.merged.conflicts:
        git = worktree.repository.using(GIT_LITERAL_PATHSPECS="1")
        theirs = git("log", "-10", "--no-merges", "--format=- %h %s", f"{plan.base}..{plan.tip}", "--", *files[:100])
        raise wording.conflict(worktree.task, into, plan, theirs)
    if marked := marked_files(worktree.git, plan.tip_tree, plan.merged.tree):
        raise wording.markers_left(worktree.task, plan, marked)
