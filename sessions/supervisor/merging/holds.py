"""Why a finished task does not land by itself. The reasons are kept, so each must stay true as time passes."""

from itertools import islice

from sessions.events import Checkpoint, Reply, StateChanged
from sessions.store import Store
from sessions.supervisor.merging.leads import PARTS_LANDED
from sessions.supervisor.worktrees.preparation import AFTER_THE_MERGE, ROUND_START
from sessions.task import Task
from sessions.text import listing, one_line, well_formed
from sessions.workspace.weakening.survey import weakenings
from sessions.workspace.worktree.worktree import Worktree

_MOST_REASONS = 3

ALREADY_TRIED = "A merge of these files was called off, refused or taken back."


def unreadiness(task: Task) -> str | None:
    reasons = {
        f"Its merge was refused. {one_line(task.refusal or '', 300)}": task.refusal,
        "The reviewer's findings blocked it.": task.review_blocks,
        "It had nothing to land.": task.nothing_to_land,
        f"It conflicted with {task.target}.": any(conflict.other == task.target for conflict in task.conflicts),
        "It had no branch to land on.": task.target_missing,
        "Some of its files would not have landed.": task.left_out,
        "It skipped an item.": any(item.status == "skipped" for item in task.goal.items),
        "Its check passed, but proved nothing.": task.doubt,
        "Its check had not passed on its files.": not task.verified,
        "Its files had not been reviewed.": task.reviewer and task.review is None,
        f"It was not ready. {task.obstacle or ''}": not task.ready,
        "It is one of several attempts.": task.group,
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def unfit_to_push(task: Task) -> str | None:
    """Fewer than for a landing, since the pull request's own checks and reviewers come next."""
    reasons = {
        "The reviewer's findings blocked it.": task.review_blocks,
        "Some of its files would have been left out.": task.left_out,
        "Its files had not been reviewed.": task.reviewer and task.review is None,
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def of_part(task: Task) -> str | None:
    """Few, since it lands only on its lead's files, and the rest are asked of those."""
    if task.review_blocks:  # the user asked for that review
        return "The reviewer's findings blocked it."
    return f"These would not have landed: {listing(task.left_out)}." if task.left_out else None


def edited_by_hand(store: Store, task: Task, since: float = 0.0) -> bool:
    """Whether its files, or a part's, changed at a time when no agent was at work on them, since it last landed."""
    parts = [part.id for part in (task.team.parts if task.team else ()) if part.stage == "landed"]
    return any(_edited(store, task_id, since) for task_id in (task.id, *parts))


def _edited(store: Store, task_id: str, since: float) -> bool:
    events = [each for kind in (Checkpoint, StateChanged, Reply) for each in store.events_of(task_id, kind)]
    tree, edited, resting, rested = None, False, False, False
    for event in sorted(events, key=lambda event: event.seq):
        if isinstance(event, StateChanged):
            resting = event.state not in ("queued", "running")
            rested |= resting
        elif isinstance(event, Reply):
            rested &= resting
        elif isinstance(event, Checkpoint):
            unattended = (resting and event.label != PARTS_LANDED) or (rested and event.label == ROUND_START)
            counts = event.label != AFTER_THE_MERGE and event.at > since
            edited = counts and (edited or (unattended and tree not in (None, event.tree)))
            tree = event.tree
    return edited


def weakening(worktree: Worktree, since: str | None = None) -> str | None:
    """It blocks."""
    task = worktree.task
    assert task.tree
    checks = filter(None, (task.check, *(item.check for item in task.goal.items)))
    every = weakenings(worktree.repository, since or task.base, task.tree, "\n".join(checks))
    found = list(islice(every, _MOST_REASONS + 1))
    more = "; and more" * (len(found) > _MOST_REASONS)
    return well_formed(f"It {'; it '.join(found[:_MOST_REASONS])}{more}.") if found else None
