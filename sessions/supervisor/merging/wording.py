"""Why a merge is refused, in words for the user and for the agent that must resolve it."""

from sessions.errors import AgentViewError
from sessions.store.facts import TargetUpdate
from sessions.supervisor.merging.committer import HookRefusal
from sessions.supervisor.merging.members import Failure
from sessions.task import Task
from sessions.text import count, head_and_tail, listing, printable
from sessions.workspace.merging.plan import Plan
from sessions.workspace.merging.stack import Layer

_SHOWN_CHARACTERS = 2000


class ResolvableRefusal(AgentViewError):
    """A refusal that the task's agent could put right. `brief` tells it how, once the commit `tip` is merged in."""

    def __init__(self, refusal: str, brief: str, tip: str) -> None:
        super().__init__(refusal)
        self.brief, self.tip = brief, tip


class ConflictRefusal(ResolvableRefusal):
    pass


def merged(move: TargetUpdate) -> str:
    if move.before == move.after:
        return f"{move.into} already had all of its work."
    together = f", in a batch of {move.batch.size}" if move.batch else ""
    return f"Merged into {move.into} as {move.after[:10]}{together}."


def conflict(task: Task, into: str, plan: Plan, their_commits: str) -> ResolvableRefusal:
    files = plan.merged.conflicts
    return ConflictRefusal(
        f"It conflicts with {into} in {listing(files)}. Merge with --resolve to have its agent resolve that, or run "
        f"`git merge {into}` in {task.worktree}, resolve it there, and merge again.",
        f"Your work cannot land yet: {into} has moved, and has been merged into your worktree with conflicts in "
        f"{listing(files, 100)}.\n\nIn each conflict, the lines after `<<<<<<< task` are yours, those after `|||||||` "
        f"are what both sides started from, and those between `=======` and `>>>>>>> target` are now on {into}. A file "
        "without markers is binary, or was deleted or renamed on one side: decide what should become of it.\n\n"
        f"What {into} did to these files:\n{printable(their_commits)}\n\n"
        "Edit the files so that both sides' intentions hold and no marker remains. Do not use git to merge, commit or "
        "abort; that is done for you. Then finish again, with a summary of what you changed.",
        plan.tip,
    )


def markers_left(task: Task, tip: str, files: list[str]) -> ResolvableRefusal:
    return ResolvableRefusal(
        f"Conflict markers remain in {listing(files)}. Resolve them in {task.worktree}, or merge with --resolve. For a "
        "file that is meant to hold markers, set `conflict-marker-size=32` in .gitattributes.",
        f"Your work cannot land yet: conflict markers remain in {listing(files, 100)}. Edit the files so that both "
        "sides' intentions hold and no marker remains. Then finish again, with a summary of what you changed.",
        tip,
    )


def failed(layer: Layer, failure: Failure, already: bool) -> AgentViewError:
    """`already`: the target fails without it too."""
    task, into, ran = layer.task, layer.candidate.order.into, failure.ran
    output = f"$ {ran.command}\n{head_and_tail(ran.text, _SHOWN_CHARACTERS)}".rstrip()
    where = "the task's files" if ran.tree == task.tree else f"the tree that would land on {into}"
    if already:
        blame = f"{into} fails without it too. "
    elif failure.beneath:
        blame = f"It broke the batch. The {count(failure.beneath, 'task')} before it passed and landed. "
    else:
        blame = "It broke the batch. " if failure.in_batch else ""
    if ran.purpose == "setup":
        refusal = f"{blame}The set-up fails on {where}. Put it right, then merge again.\n{output}"
        brief = (
            f"Your work cannot land yet: the set-up fails on it together with the latest {into}, which your worktree "
            f"now has. If only the sandbox is the cause, finish again, and the user is asked. Else fix it.\n{output}"
        )
        return ResolvableRefusal(refusal, brief, layer.before) if task.parent else AgentViewError(refusal)
    check = "The check" if failure.owner.check == task.check else f"Task {failure.owner.id}'s check"
    return ResolvableRefusal(
        f"{blame}{check} fails on {where}. Fix that in {task.worktree}, or merge with --resolve to have its agent fix "
        f"it.\n{output}",
        f"Your work cannot land yet: the check fails on it together with the latest {into}, which your worktree now "
        f"has. Fix the cause, without weakening the check or undoing what {into} did. Then finish again, with a "
        f"summary of what you changed.\n$ {ran.command}\n{ran.text}",
        layer.before,
    )


def hook(layer: Layer, refusal: HookRefusal) -> ResolvableRefusal:
    message = head_and_tail(layer.drafts[-1].message, _SHOWN_CHARACTERS)
    return ResolvableRefusal(
        f"{refusal}\nTo have its agent put that right, merge with --resolve.",
        f"Your work cannot land yet: one of the repository's git hooks refused its commit.\n{refusal.complaint}\n\n"
        f"The commit's message was:\n{message}\n\n"
        "Fix the cause, without changing or bypassing the hook. Then finish again, with a summary of what you changed. "
        "If the hook wants another subject, make the first line of your summary `Subject: ` and then that subject.",
        layer.before,
    )
