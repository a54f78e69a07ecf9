"""Why a merge is refused, in words for the user and for the agent that must resolve it."""

from sessions.errors import AgentViewError
from sessions.events import CheckRan
from sessions.task import Task
from sessions.text import head_and_tail, listing, printable
from sessions.workspace.merging.plan import Plan

_SHOWN_CHARACTERS = 2000


class ResolvableRefusal(AgentViewError):
    """A refusal that the task's agent could put right. `brief` tells it how, once the commit `tip` is merged in."""

    def __init__(self, refusal: str, brief: str, tip: str) -> None:
        super().__init__(refusal)
        self.brief, self.tip = brief, tip


def conflict(task: Task, into: str, plan: Plan, their_commits: str) -> ResolvableRefusal:
    files = plan.merged.conflicts
    return ResolvableRefusal(
        f"It conflicts with {into} in {listing(files)}. Merge with --resolve to have its agent resolve that, or run "
        f"`git merge {into}` in {task.worktree}, resolve it there, and merge again.",
        f"Your work cannot land yet: {into} has moved, and has been merged into your worktree with conflicts in "
        f"{listing(files, 100)}.\n\nIn each conflict, the lines after `<<<<<<< task` are yours, those after `|||||||` "
        f"are what both sides started from, and those between `=======` and `>>>>>>> target` are now on {into}. A file "
        "without markers is binary, or was deleted or renamed on one side: decide what should become of it.\n\n"
        f"What {into} did to these files:\n{printable(their_commits)}\n\n"
        "Edit the files so that both sides' intentions hold and no marker remains. Do not use git to merge, commit or "
        "abort; that is done for you. Then finish again, with a summary of the whole task.",
        plan.tip,
    )


def markers_left(task: Task, plan: Plan, files: list[str]) -> ResolvableRefusal:
    return ResolvableRefusal(
        f"Conflict markers remain in {listing(files)}. Resolve them in {task.worktree}, or merge with --resolve. For a "
        "file that is meant to hold markers, set `conflict-marker-size=32` in .gitattributes.",
        f"Your work cannot land yet: conflict markers remain in {listing(files, 100)}. Edit the files so that both "
        "sides' intentions hold and no marker remains. Then finish again, with a summary of the whole task.",
        plan.tip,
    )


def failed_check(task: Task, into: str, plan: Plan, ran: CheckRan) -> ResolvableRefusal:
    where = "the task's files" if ran.tree == task.tree else f"the tree that would land on {into}"
    return ResolvableRefusal(
        f"The check fails on {where}. Fix that in {task.worktree}, or merge with --resolve to have its agent fix it.\n"
        f"$ {ran.command}\n{head_and_tail(ran.text, _SHOWN_CHARACTERS)}".rstrip(),
        f"Your work cannot land yet: the check fails on it together with the latest {into}, which your worktree now "
        f"has. Fix the cause, without weakening the check or undoing what {into} did. Then finish again, with a "
        f"summary of the whole task.\n$ {ran.command}\n{ran.text}",
        plan.tip,
    )


def failed_setup(into: str, ran: CheckRan) -> AgentViewError:
    return AgentViewError(
        f"The set-up fails on the tree that would land on {into}. Put it right, then merge again.\n"
        f"$ {ran.command}\n{head_and_tail(ran.text, _SHOWN_CHARACTERS)}".rstrip()
    )
