"""What there is to tell of a task, and whether the user needs to hear it. All follows from what is stored."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from sessions.events import StateChanged
from sessions.lifecycle.transitions import HELD_BY_STOP, IN_A_ROUND
from sessions.store import Store, facts
from sessions.supervisor.merging.holds import ALREADY_TRIED
from sessions.task import Pending, PullRequest, Task
from sessions.text import capitalised
from sessions.verdict import verdict

Upshot = Literal["needs you", "failed", "finished", "landed", "closed"]

_ASKS = {
    "question": "It asks:",
    "approval": "It asks for approval:",
    "plan": "It has a plan to approve:",
    "stalled": "It has stalled.",
    "limit": "It has paused.",
}


class Matter(NamedTuple):
    key: str  # the same for as long as it lasts
    upshot: Upshot
    text: str
    wanted: bool = True
    settled: bool = True  # or a merge has yet to decide how it ends


def matters_of(task: Task, store: Store) -> Iterator[Matter]:
    """The most pressing first."""
    if task.pending:
        yield _asking(task, task.pending)
    if pull := task.pull_request:
        yield from _on_github(task, pull)
    if task.state in ("done", "failed", "merged") and not task.parent:  # its lead hears of a part's end
        yield _ending(task, store)


def _on_github(task: Task, pull: PullRequest) -> Iterator[Matter]:
    name = f"Pull request #{pull.number}"
    if pull.attention and not task.closed:
        text = pull.attention if pull.attention.startswith(name) else f"{name}: {pull.attention}"
        yield Matter(f"attention {pull.attention}", "needs you", text)
    elif pull.state != "open":
        upshot: Upshot = "landed" if pull.state == "merged" else "closed"
        text, closed_by_user = f"{name} was {pull.state} on GitHub.", bool(pull.attention)
        yield Matter(f"{pull.url} {pull.state}", upshot, text, wanted=not closed_by_user, settled=task.closed)
    elif pull.review == "approved" and pull.checks in ("passed", "none") and pull.tree == task.tree:
        yield Matter(f"{pull.url} approved", "needs you", f"{name} is approved, and waits to be merged.")
    if pull.state == "open" and pull.checks == "failed":
        yield Matter(f"{pull.url} failed", "needs you", f"{name}: a check failed.", wanted=not pull.follow)
    if pull.state == "open" and pull.review == "changes_requested":
        yield Matter(f"{pull.url} changes", "needs you", f"{name}: changes were requested.", wanted=not pull.follow)


def _asking(task: Task, pending: Pending) -> Matter:
    for_its_lead = task.parent and pending.kind == "stalled" and not pending.variables
    # The daily limit's own text is long, and the same for a whole burst of tasks.
    text = "It has paused at the daily limit on cost." if pending.daily else f"{_ASKS[pending.kind]} {pending.text}"
    return Matter(pending.id, "needs you", text, wanted=not for_its_lead)


def _ending(task: Task, store: Store) -> Matter:
    key, pull = f"{task.state} {task.changed_at}", task.pull_request
    if task.state == "merged":
        by_itself = task.auto_merge and not task.held and not (pull and pull.state == "merged")
        return Matter(key, "landed", f"It landed by itself on {task.target}.", wanted=by_itself)
    # The user's own Goal edit, restore or unmerge can lead to these states too.
    ended_a_round = any(change.state in IN_A_ROUND for change in store.events_of(task.id, StateChanged, last=2))
    if task.state == "failed":
        return Matter(key, "failed", f"It failed. {task.error}", wanted=ended_a_round)
    ticket = store.get(facts.MERGE_TICKET, task.id) if task.merging else None
    users_merge = ticket and not (ticket.hand_backs or task.landing_by_itself)
    called_off = task.held in (HELD_BY_STOP, ALREADY_TRIED)
    followed = pull and task.followed and not pull.attention and pull.tree != task.tree
    found = verdict(task)
    held = f" It did not land by itself. {task.held}" if task.held and found.word != "held" else ""
    return Matter(
        key,
        "needs you" if task.held or found.blocks else "finished",
        f"{capitalised(found.word)}. {found.why}{held if task.held != found.why else ''}",
        wanted=ended_a_round and not (users_merge or called_off or followed),
        settled=not (task.merging or task.landing_by_itself),
    )
