"""What the user should know before a merge or a discard. `unsent` counts their comments on the task's diff."""

from collections.abc import Iterator, Sequence

from textual.content import Content

from agent_view import pulls, teams
from agent_view.views import wording
from agent_view.views.diffs.unsent import of_one
from agent_view.views.wording import caution, muted, problem, some
from sessions.reports import DiscardPreview, MergePreview
from sessions.task import Strategy, Task
from sessions.text import one_line

STRATEGIES: dict[Strategy, str] = {
    "squash": "one new commit",
    "merge": "the task's commits and a merge commit",
    "rebase": "the task's commits, in a straight line",
}
WAY_BACK = "The work is saved first: undo brings it back, with its ignored files."


def merge_obstacles(preview: MergePreview) -> Iterator[Content]:
    if preview.obstacle:
        yield problem(preview.obstacle)
    if preview.conflicts:
        yield problem(f"Conflicts with {preview.into} in {some(preview.conflicts)}")


def merge_findings(task: Task, preview: MergePreview, unsent: int) -> Iterator[Content]:
    if task.pending:
        yield caution("It is waiting for you. Merging stops it.")
    if left_open := pulls.left_open(task):
        yield caution(left_open)
    yield of_one(unsent)
    yield wording.verdict(task)
    if preview.will_check:
        yield muted("  The check runs first, on exactly what would land.")
    yield from wording.loose_ends(task)


def discard_findings(task: Task, stranded: Sequence[str], unsent: int) -> Iterator[Content]:
    """`stranded` names the tasks that were to start after it."""
    yield muted(f"Removes its worktree and the branch {one_line(task.branch)}")
    if task.active:
        yield caution("It is still at work, and will be stopped.")
    if carried := teams.carried(task, "discarded"):
        yield caution(carried)
    if stranded:
        yield caution(teams.stranded(stranded))
    yield of_one(unsent)
    if task.merging:
        yield caution("It is being merged. That will be called off.")
    if left_open := pulls.left_open(task):
        yield caution(left_open)


def discard_leftovers(preview: DiscardPreview) -> Iterator[Content]:
    if preview.ignored:
        yield Content.assemble(muted("Ignored files, moved to the trash: "), some(preview.ignored))
    if preview.caches:
        yield Content.assemble(muted("Caches, deleted for good: "), some(preview.caches))
