"""The group that a task belongs in, by what the user should do about it."""

from collections.abc import Iterable
from operator import attrgetter
from typing import NamedTuple

from agent_view.views.phrases import MUTED
from sessions.task import Task
from sessions.verdict import verdict

Rank = tuple[bool, bool, float]


class Group(NamedTuple):
    heading: str
    tone: str


NEEDS_YOU = Group("NEEDS YOU", "$warning")
MERGING = Group("MERGING", "$primary")
READY = Group("READY TO MERGE", "$success")
TO_REVIEW = Group("TO REVIEW", "$foreground")  # green is kept for proof
IN_REVIEW = Group("ON GITHUB", "$secondary")
RUNNING = Group("RUNNING", "$primary")
QUEUED = Group("QUEUED", MUTED)
STOPPED = Group("STOPPED", MUTED)
HISTORY = Group("HISTORY", MUTED)
GROUPS = (NEEDS_YOU, MERGING, READY, TO_REVIEW, IN_REVIEW, RUNNING, QUEUED, STOPPED, HISTORY)
_GROUP_OF = {
    "failed": NEEDS_YOU,
    "done": READY,
    "running": RUNNING,
    "queued": QUEUED,
    "stopped": STOPPED,
    "merged": HISTORY,
    "discarded": HISTORY,
}


def group(task: Task) -> Group:
    if task.needs_user:
        return NEEDS_YOU
    if task.parent and task.landing_by_itself:
        return RUNNING
    if task.state == "done" and (task.in_review or not task.ready):
        on_github = task.pull_request and task.pull_request.state != "closed"  # a merged one is about to close it
        return NEEDS_YOU if verdict(task).blocks and not task.merging else IN_REVIEW if on_github else TO_REVIEW
    return _GROUP_OF[task.state]


def is_merging(task: Task) -> bool:
    return task.merging is not None and not task.pending


def tone(task: Task) -> str:
    if is_merging(task):
        return MERGING.tone
    return {"failed": "$error", "merged": "$secondary"}.get(task.state) or group(task).tone


def in_motion(task: Task) -> bool:
    working = task.state == "running" and not task.waits_for_parts
    return working or (task.state == "done" and task.merging is not None)


def rank(task: Task) -> Rank:
    """Among those that need the user a team comes first, since more than one agent may be waiting."""
    return not task.parent, not task.waits_for_parts, task.created_at


def in_order(group: Group, members: Iterable[Task]) -> list[Task]:
    if group is HISTORY:
        return sorted(members, key=attrgetter("changed_at"), reverse=True)
    return sorted(members, key=rank if group is NEEDS_YOU else attrgetter("created_at"))
