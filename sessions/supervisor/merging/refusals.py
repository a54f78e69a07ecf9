"""The reasons for which a merge is refused before any time goes on a check or an agent. What asks git blocks."""

from collections.abc import Iterable

from sessions.errors import AgentViewError, OutdatedError
from sessions.supervisor.merging import wording
from sessions.task import MergeOrder, Task
from sessions.text import one_line
from sessions.workspace.merging import markers
from sessions.workspace.merging.plan import Plan
from sessions.workspace.merging.stack import Layer, Stack
from sessions.workspace.merging.target import Target
from sessions.workspace.merging.whole import require_whole_branch
from sessions.workspace.worktree import removal
from sessions.workspace.worktree.worktree import Worktree


class TargetBusyError(AgentViewError):
    """A task is at work on the target."""


def target_of(task: Task, into: str | None) -> str:
    if task.parent and into not in (None, "", task.target):
        raise AgentViewError(
            f"It is a part of {task.parent}, and lands only there. Fork it to land its work elsewhere."
        )
    if not (branch := into or task.target):
        raise AgentViewError("It was dispatched from a detached HEAD, so it has no target. Name one with --into.")
    if branch == task.branch or not branch.isprintable():
        raise AgentViewError(f"It cannot be merged into '{one_line(branch)}'. Name another branch with --into.")
    return branch


def require_order(task: Task) -> None:
    if not task.merging:
        raise AgentViewError("It was rewound or discarded meanwhile.")


def require_same_files(task: Task, order: MergeOrder) -> None:
    if order.tree and (task.tree, task.state) != (order.tree, "done"):
        raise AgentViewError("It changed after it was cleared to land by itself. Look, then merge it.")
    if order.seen not in (None, task.tree):
        raise OutdatedError("Its files have changed since you looked. Look at them again, then merge it.")


def require_no_task_on(into: str, tasks: Iterable[Task]) -> None:
    if any(task.branch == into and task.at_work for task in tasks):
        raise TargetBusyError(f"Another task is at work on {into}. Wait for it to finish, or stop it first.")


def require_whole(worktree: Worktree) -> None:
    """Refuse if the merge would leave some of the task's work behind."""
    if obstacle := removal.obstacle(worktree, merging=True):
        raise AgentViewError(obstacle)
    require_whole_branch(worktree)


def require_changes(task: Task, plan: Plan) -> None:
    if plan.empty and not (task.diff.files or task.parent):  # a part may have been sent only to find something out
        raise AgentViewError("It changed no files, so there is nothing to land. Continue it, or discard it.")


def conflict(worktree: Worktree, into: str, plan: Plan) -> wording.ResolvableRefusal:
    git, files = worktree.repository.using(GIT_LITERAL_PATHSPECS="1"), plan.merged.conflicts[:100]
    theirs = git("log", "-10", "--no-merges", "--format=- %h %s", f"{plan.base}..{plan.tip}", "--", *files)
    return wording.conflict(worktree.task, into, plan, theirs)


def unfit_layers(stack: Stack, into: str) -> dict[str, AgentViewError]:
    """By task. The stack is looked at as a whole, and layer by layer only where that shows something."""
    if not stack.layers:
        return {}
    top, unfit = stack.layers[-1], {}
    worktree = top.candidate.worktree
    suspects = markers.suspect_steps(worktree.repository, [(layer.before, layer.after) for layer in stack.layers])
    try:
        Target.of(worktree, into).require_room(stack.tip, top.tree)
        crowded = False
    except AgentViewError:
        crowded = True
    for layer in stack.layers:
        try:
            _require_fit(layer, into, stack.tip, crowded=crowded, suspect=layer.after in suspects)
        except AgentViewError as refusal:
            unfit[layer.task_id] = refusal
    return unfit


def _require_fit(layer: Layer, into: str, tip: str, *, crowded: bool, suspect: bool) -> None:
    worktree = layer.candidate.worktree
    require_changes(worktree.task, layer.plan)
    if crowded:
        Target.of(worktree, into).require_room(layer.before, layer.tree)
    if suspect and (marked := markers.marked_files(worktree.git, layer.plan.tip_tree, layer.tree)):
        raise wording.markers_left(worktree.task, tip, marked)
