"""Every way in which a task's state changes. Each takes a task and returns it changed."""

from collections.abc import Callable

from msgspec.structs import replace

from sessions.errors import AgentViewError
from sessions.task import Ending, Landed, Pending, State, Task

Transition = Callable[[Task], Task]

IN_A_ROUND: tuple[State, ...] = ("queued", "running", "needs_input")
AT_REST: tuple[State, ...] = ("done", "stopped", "failed")
HELD_BY_STOP = "It was stopped before it could land."


class TransitionError(AgentViewError):
    """A mistake of ours: `actions.obstacle` should have refused first."""


def started(task: Task) -> Task:
    return _moved(task, ("queued",), "running")


def resumed(task: Task) -> Task:
    """It waits for a place again: after a restart, after waiting for its parts, or at its team's limit on cost."""
    return _moved(task, ("running",), "queued")


def asked(task: Task, pending: Pending) -> Task:
    return replace(_moved(task, IN_A_ROUND, "needs_input"), pending=pending)


def answered(task: Task) -> Task:
    return _moved(task, ("needs_input",), "queued")


def continued(task: Task) -> Task:
    if task.in_review and task.pull_request:  # whatever it needed the user for is looked at anew when it is done
        task = replace(task, pull_request=replace(task.pull_request, attention=None))
    return replace(_moved(task, ("needs_input", *AT_REST, "merged"), "queued"), ending=None, held=None, review_rounds=0)


def finished(task: Task) -> Task:
    """Every gate let it through. If the user spoke up while the round was ending, another follows."""
    if _has_more_to_do(task):
        return _moved(task, IN_A_ROUND, "queued")
    return replace(_moved(task, IN_A_ROUND, "done"), ending=Ending("done"), instruction=None)


def failed(task: Task, error: str) -> Task:
    return replace(_moved(task, IN_A_ROUND, "failed"), ending=Ending("failed", error), error=error)


def stopped(task: Task) -> Task:
    return _moved(task, IN_A_ROUND, "stopped")


def goal_edited(task: Task) -> Task:
    """A finished task is stopped for as long as an item is open."""
    return _moved(task, AT_REST, _done_or_stopped(task)) if task.state in ("done", "stopped") else task


def rewound(task: Task) -> Task:
    return replace(_moved(task, AT_REST, "stopped"), ending=None, summary=None, merging=None, held=None)


def merged(task: Task, landed: Landed) -> Task:
    return replace(_closed(task, "merged"), landed=landed, target=landed.into, nothing_to_land=False)


def unmerged(task: Task) -> Task:
    """Also of a merged task whose follow-up never started."""
    return replace(_moved(task, ("merged", "stopped", "failed"), _done_or_stopped(task)), landed=None)


def discarded(task: Task) -> Task:
    return _closed(task, "discarded")


def restored(task: Task) -> Task:
    if task.ending and task.ending.state == "failed":
        return replace(_moved(task, ("discarded",), "failed"), error=task.ending.error)
    return _moved(task, ("discarded",), _done_or_stopped(task))


def _has_more_to_do(task: Task) -> bool:
    return bool(task.waiting or task.letters or task.goal.open_items)


def _done_or_stopped(task: Task) -> State:
    return "done" if task.ending == Ending("done") and not _has_more_to_do(task) else "stopped"


def _closed(task: Task, state: State) -> Task:
    return replace(_moved(task, AT_REST, state), conflicts=(), merging=None, refusal=None)


def _moved(task: Task, sources: tuple[State, ...], state: State) -> Task:
    if task.state not in sources:
        raise TransitionError(f"A bug in Agent View: task {task.id} cannot go from {task.state} to {state}.")
    if task.state == state:
        return task
    return replace(task, state=state, pending=None, error=None, activity=None, retry_at=None)
