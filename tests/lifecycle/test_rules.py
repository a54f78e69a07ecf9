"""The rules alone, over every task that any order of actions and outcomes can lead to."""

from functools import partial

import pytest
from msgspec.structs import replace

from agent_view.tui.support import keys
from goals import Goal
from sessions import lifecycle
from sessions.lifecycle import Changes, transitions
from sessions.task import Landed, Pending, Task

PLACE = dict.fromkeys(("repo", "git_dir", "worktree", "branch", "target", "base"), "main")
NEW = Task(id="k222", title="Work", goal=Goal("Work"), **PLACE)
LANDED = Landed(into="main", before="a", after="b")


def halted(task):
    return transitions.stopped(task) if task.state in transitions.IN_A_ROUND else task


def continued(task):
    if task.pending and task.pending.kind != "stalled":
        return transitions.answered(task)
    task = replace(task, waiting=("More",))
    return task if task.active else transitions.continued(task)


def toggled(task):
    return transitions.goal_edited(replace(task, goal=NEW.goal if task.goal.items else NEW.goal.add("Item")))


BY_THE_USER = {
    "continue": continued,
    "decide": transitions.answered,
    "stop": halted,
    "edit_goal": toggled,
    "land": lambda task: transitions.merged(halted(task), LANDED),
    "unmerge": transitions.unmerged,
    "discard": lambda task: transitions.discarded(halted(task)),
    "restore": transitions.restored,
    "rewind": lambda task: transitions.rewound(halted(task)),
}
WHILE_RUNNING = (
    transitions.resumed,
    partial(transitions.asked, pending=Pending(id="2", kind="stalled", text="Lost")),
    partial(transitions.failed, error="Broke"),
)
ONCE_PREPARED = (
    lambda task: replace(task, waiting=()),
    transitions.finished,
    *(
        partial(transitions.asked, pending=Pending(id="1", kind=kind, text="?"))
        for kind in ("question", "plan", "stalled")
    ),
)


def next_tasks(task):
    """A transition that its action allows must not raise."""
    found = {act(task) for action, act in BY_THE_USER.items() if not lifecycle.obstacle(task, action)}
    if task.state == "queued":
        found.add(transitions.started(task))
    if task.state == "running":
        prepared = replace(task, tree="tree", landed=None)
        found |= {prepared, *(step(task) for step in WHILE_RUNNING), *(step(prepared) for step in ONCE_PREPARED)}
    return found


def reachable(start):
    seen, fresh = {start}, {start}
    while fresh := {later for task in fresh for later in next_tasks(task)} - seen:
        seen |= fresh
    return seen


@pytest.fixture(scope="module")
def every_task():
    return reachable(NEW)


def test_every_state_is_true(every_task):
    assert len({task.state for task in every_task}) == 8
    for task in every_task:
        assert (task.state == "needs_input") == bool(task.pending) and (task.state == "failed") == bool(task.error)
        assert task.state != "done" or (task.tree and not (task.goal.open_items or task.waiting or task.landed)), task
        assert task.state != "merged" or task.landed


def test_every_task_can_still_land_or_be_put_away(every_task):
    for task in every_task:
        assert {"done", "merged", "discarded"} <= {later.state for later in reachable(task)}, task


def test_the_advice_of_an_obstacle_can_be_followed(every_task):
    for task in every_task:
        for action in lifecycle.Action.__args__:
            if (found := lifecycle.obstacle(task, action)) and found.remedy:
                assert not lifecycle.obstacle(task, found.remedy), (action, task)


def test_a_key_is_refused_just_when_its_action_is(every_task):
    for task in every_task:
        for name, action in {"merge": "merge", "retry": "retry", "stop": "stop", "reply": "continue"}.items():
            assert bool(keys.obstacle_to(name, task)) == bool(lifecycle.obstacle(task, action))
        assert bool(keys.obstacle_to("restore", task)) == all(
            lifecycle.obstacle(task, way) for way in ("restore", "unmerge")
        )


def test_a_transition_from_the_wrong_state_is_refused():
    with pytest.raises(transitions.TransitionError):
        transitions.restored(NEW)


def test_every_other_field_of_a_task_is_a_change():
    own = {"id", "state", "pending", "ending", "ready", "created_at", "changed_at"}
    assert Changes.__annotations__ == {name: hint for name, hint in Task.__annotations__.items() if name not in own}
