"""Why the user cannot take an action on a task. The supervisor, the dashboard and the command line all ask here."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from sessions.errors import AgentViewError
from sessions.lifecycle.transitions import IN_A_ROUND
from sessions.task import NOTHING_PENDING, Task
from sessions.text import listing

Action = Literal[
    "continue",
    "decide",  # approve or deny
    "stop",
    "edit_goal",
    "change_check",
    "check",
    "setup",
    "review",
    "auto_merge",  # turn it on
    "open",  # its worktree, in an editor or a shell
    "try",  # its app
    "merge",  # ask for one
    "land",  # carry that out, now
    "unmerge",
    "publish",
    "discard",
    "restore",
    "rewind",
    "fork",
    "retry",
    "save_skill",
]


class Obstacle(NamedTuple):
    fact: str  # said of the task
    advice: str = ""
    remedy: Action | None = None  # what the advice comes to; a front end adds its command or its key
    already_so: bool = False  # asking all the same does nothing, and is no error

    def about(self, subject: str, means: str = "") -> str:
        advice = self.advice and (f"{self.advice}: {means}" if means else f"{self.advice}.")
        return f"{subject} {self.fact}. {advice}".rstrip()


def obstacle(task: Task, action: Action) -> Obstacle | None:
    return next(filter(None, (rule(task) for rule in _RULES[action])), None)


def require(task: Task, action: Action, subject: str | None = None) -> Task:
    """The task, if the action can be taken on it."""
    if (found := obstacle(task, action)) and not found.already_so:
        command = f"agent-view {found.remedy} {task.id}" if found.remedy else ""
        raise AgentViewError(found.about(subject or f"Task {task.id}", command))
    return task


def pending_id(task: Task) -> str:
    """For a call's `pending`, so that it can never settle a request that the user has not seen."""
    return task.pending.id if task.pending else NOTHING_PENDING


def _not_discarded(task: Task) -> Obstacle | None:
    return Obstacle("was discarded", "Restore it first", "restore") if task.state == "discarded" else None


def _not_landed(task: Task) -> Obstacle | None:
    if task.landed and task.state in IN_A_ROUND:
        return Obstacle("is merged, and its follow-up has yet to start", "Let it start, or stop it", "stop")
    return Obstacle("is already merged", "Continue it to do more, or unmerge it", "unmerge") if task.landed else None


def _not_at_work(task: Task) -> Obstacle | None:
    return (
        Obstacle(f"is still {task.state}", "Wait for it to finish, or stop it first", "stop") if task.active else None
    )


def _not_merging(task: Task) -> Obstacle | None:
    return Obstacle("is being merged", "Wait for that to end, or stop it first", "stop") if task.merging else None


def _has_started(task: Task) -> Obstacle | None:
    if task.tree is not None:
        return None
    if task.active or task.closed:
        return Obstacle("has not started, so it has no files")
    return Obstacle("has not started, so it has no files", "Continue it first", "continue")


def _awaits_decision(task: Task) -> Obstacle | None:
    if not task.pending:
        return Obstacle(f"has nothing to decide: it is {task.state}")
    if task.pending.kind not in ("approval", "plan"):
        return Obstacle("needs an answer, not a decision", "Continue it", "continue")
    return None


def _has_something_to_stop(task: Task) -> Obstacle | None:
    under_way = task.active or task.under_way or task.pending or task.merging or task.activity
    return None if under_way else Obstacle(f"is {task.state}, so there is nothing to stop", already_so=True)


def _has_no_order(task: Task) -> Obstacle | None:
    return Obstacle("is already being merged", already_so=True) if task.merging else None


def _can_be_taken_back(task: Task) -> Obstacle | None:
    if not task.landed:
        return Obstacle(f"is {task.state}, so there is no merge to take back")
    if task.landed.remote:
        return Obstacle("was merged on GitHub", "Revert its pull request there")
    return _not_landed(task) if task.state in IN_A_ROUND else None


def _is_open(task: Task) -> Obstacle | None:
    remedy: Action = "restore" if task.state == "discarded" else "unmerge"
    return Obstacle(f"is already {task.state}", f"To bring it back, {remedy} it", remedy) if task.closed else None


def _is_discarded(task: Task) -> Obstacle | None:
    if task.state == "merged":
        return Obstacle("was not discarded, but merged", "To take that back, unmerge it", "unmerge")
    return None if task.closed else Obstacle("was not discarded, and is open")


def _can_go_back_in_place(task: Task) -> Obstacle | None:
    was = "merged" if task.landed else "discarded"
    return (
        Obstacle(f"was {was}", "Fork it to start a new task from there", "fork") if task.closed or task.landed else None
    )


def _is_in_trouble(task: Task) -> Obstacle | None:
    if task.state in ("failed", "stopped") or (task.pending and task.pending.kind in ("stalled", "limit")):
        return None
    fact = "has not failed, stalled or stopped"
    return Obstacle(fact, "Fork it to try something else", "fork") if task.tree else Obstacle(fact)


def _has_finished(task: Task) -> Obstacle | None:
    finished = task.state in ("done", "merged")
    return None if finished else Obstacle(f"is {task.state}", "Only a finished task's approach can be saved")


def _not_asking(task: Task) -> Obstacle | None:
    return Obstacle("waits for you", "Answer it, or stop it first", "stop") if task.pending else None


def _could_land_by_itself(task: Task) -> Obstacle | None:
    if task.parent:
        return None
    if not task.check:
        return Obstacle("has no check, so nothing could verify it", "Give it one first")
    if task.group:
        return Obstacle("is one of several attempts", "Choose among them, and merge one")
    return None if task.target or task.after else Obstacle("has no branch to land on", "Merge it with --into")


def _not_a_part(task: Task) -> Obstacle | None:
    """New attempts would belong to no team, and so be outside its limit on cost and its care over set-ups."""
    return Obstacle(f"is a part of {task.parent}", "Continue it with advice", "continue") if task.parent else None


def _has_no_lead(task: Task) -> Obstacle | None:
    return Obstacle(f"is a part of {task.parent}", "Publish its lead, once that is done") if task.parent else None


def _not_a_landed_part(task: Task) -> Obstacle | None:
    if not (task.parent and task.landed):
        return None
    return Obstacle(f"has landed as a part of {task.parent}", f"To change its work, continue {task.parent}")


def _not_an_unfinished_part(task: Task) -> Obstacle | None:
    """Its landing ticks an item of its lead's."""
    if not task.parent or task.state == "done":
        return None
    return Obstacle(f"is a part of {task.parent}, and has not finished", "Discard it, or continue it", "continue")


def _has_all_its_parts(task: Task) -> Obstacle | None:
    if not (names := [part.name for part in task.open_parts]):
        return None
    return Obstacle(f"has parts that have not landed: {listing(names)}", "Discard them, or continue it", "continue")


_WORK_AT_REST = (_not_discarded, _not_at_work, _not_landed, _has_started)
_RULES: dict[Action, tuple[Callable[[Task], Obstacle | None], ...]] = {
    "continue": (_not_discarded, _not_a_landed_part),
    "decide": (_awaits_decision,),
    "stop": (_has_something_to_stop,),
    "edit_goal": (_not_discarded,),
    "change_check": (_not_discarded, _not_landed),
    "check": (*_WORK_AT_REST, _not_merging),
    "setup": (*_WORK_AT_REST, _not_merging),
    "review": (*_WORK_AT_REST, _not_asking, _not_merging),
    "auto_merge": (_not_discarded, _could_land_by_itself),
    "open": (_not_discarded, _not_landed, _has_started),
    "try": (_not_discarded, _not_landed, _has_started),
    "merge": (_has_no_order, *_WORK_AT_REST, _has_all_its_parts, _not_an_unfinished_part),
    "land": (*_WORK_AT_REST, _has_all_its_parts, _not_an_unfinished_part),
    "unmerge": (_not_discarded, _not_a_landed_part, _can_be_taken_back),
    "publish": (*_WORK_AT_REST, _has_all_its_parts, _has_no_lead),
    "discard": (_is_open,),
    "restore": (_is_discarded,),
    "rewind": (_has_started, _can_go_back_in_place),
    "fork": (_has_started,),
    "retry": (_is_in_trouble, _not_a_part),
    "save_skill": (_has_finished,),
}
