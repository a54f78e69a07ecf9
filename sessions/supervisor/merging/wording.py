"""What is written about a merge: for the history, for reviewers, and for the agent that must resolve it."""

import textwrap

from goals import Item
from sessions.errors import AgentViewError
from sessions.events import CheckRan
from sessions.task import Task
from sessions.text import head_and_tail, listing, one_line, printable
from sessions.workspace.merging.plan import Plan

_WIDTH = 72
_SHOWN_CHARACTERS = 2000


class ResolvableRefusal(AgentViewError):
    """A refusal that the task's agent could put right. `brief` tells it how, once the commit `tip` is merged in."""

    def __init__(self, refusal: str, brief: str, tip: str) -> None:
        super().__init__(refusal)
        self.brief, self.tip = brief, tip


def commit_message(task: Task) -> str:
    summary = "" if task.summary == task.title else printable(task.summary or "")
    items = "\n".join(f"- {_item(item)}" for item in task.goal.items)
    return "\n\n".join(filter(None, (one_line(task.title), _wrapped(summary), _wrapped(printable(items)))))


def revert_message(task: Task, commit: str) -> str:
    return f'Revert "{one_line(task.title)}"\n\nThis takes back the merge that ended in {commit}.'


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


def _item(item: Item) -> str:
    if item.status == "skipped":
        return f"Skipped: {item.full_text} ({item.reason})"
    return f"Not done: {item.full_text}" if item.open else item.full_text


def _wrapped(text: str) -> str:
    """Long lines of prose folded for `git log`. Indented lines are taken for code, and stay as they are."""
    return "\n".join(line if line[:1].isspace() else _folded(line) for line in text.strip().splitlines())


def _folded(line: str) -> str:
    indent = "  " if line.startswith(("- ", "* ")) else ""
    return textwrap.fill(line, _WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)
