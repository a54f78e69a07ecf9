"""What the user does to a lead carries over to its parts, and one limit on cost covers them all."""

from pathlib import Path

import pytest

from sessions.client import AgentViewError
from tests.supervisor.merging.helpers import Gate, is_tidy, land, refused
from tests.support.project import eventually, processes_in
from tests.support.scripts import ask, costing, finish, shell, write
from tests.teams.helpers import WAIT, Hold, delegate, files_of, lead, part, parts_of, send, waiting, when, writer


def states(project, task):
    return {name: each.state for name, each in parts_of(project, task).items()}


def busy_team(project):
    """With a part that has landed, one at work, one that waits for that, and one that asks."""
    hold = Hold(project)
    slow = project.model.script(write("half"), hold.turn, finish())
    asking = project.model.script(ask(), finish())
    split = delegate(writer(project, "quick"), part("slow", slow), writer(project, "last", "slow"), part("ask", asking))
    task, script = lead(project, split, WAIT, WAIT, finish())
    hold.reached()
    when(project, task, "quick", lambda it: it.landed), when(project, task, "ask", lambda it: it.pending)
    return task, script, hold


def test_stop_and_continue(project):
    task, _, _ = busy_team(project)
    assert not project.client.stop(task.id).under_way
    assert states(project, task) == {"quick": "merged", "slow": "stopped", "last": "stopped", "ask": "stopped"}
    assert not processes_in(parts_of(project, task)["slow"].worktree)
    project.client.continue_(task.id)
    assert files_of(project.rest(task)) == {"quick", "half", "last"}


def test_a_stop_calls_off_a_landing_and_continue_takes_it_up_without_a_request(project):
    hold, script = Hold(project), project.model.script(write("a"), finish())
    task, _ = lead(project, delegate(part("a", script)), hold.turn, WAIT, finish())
    when(project, task, "a", lambda it: it.merging)
    hold.reached()
    project.client.stop(task.id)
    assert not project.rest(task, "stopped").under_way and states(project, task) == {"a": "done"}
    project.client.continue_(task.id)
    assert files_of(project.rest(task)) == {"a"} and len(script.seen) == 2


def test_a_stop_ends_the_check_of_a_landing(project):
    gate, hold = Gate(project), Hold(project)
    split = delegate(writer(project, "a", check=gate.line))
    task, _ = lead(project, split, hold.turn, write("own"), WAIT, finish())
    when(project, task, "a", lambda it: it.merging)
    gate.shut(), hold.let_go(), gate.reached()
    project.client.stop(task.id)
    assert files_of(project.rest(task, "stopped")) == {"own"}


def test_a_part_that_could_not_land_reads_its_messages_when_its_lead_is_continued(project):
    hidden = project.model.script(write("local/code.py"), finish(), finish(), shell("mv local/code.py ."), finish())
    task, _ = lead(project, delegate(part("a", hidden)), WAIT, send("all", "Move it"), ask(), WAIT, finish())
    project.rest(task, "needs_input")
    project.client.stop(task.id)
    project.client.continue_(task.id)
    assert files_of(project.rest(task)) == {"code.py"} and "> Move it" in hidden.seen[3].text


def test_discard_and_restore(project):
    task, _, _ = busy_team(project)
    project.client.discard(parts_of(project, task)["ask"].id)
    project.client.discard(task.id)
    assert states(project, task) == {"quick": "merged", "slow": "discarded", "last": "discarded", "ask": "discarded"}
    eventually(lambda: is_tidy(project))
    with pytest.raises(AgentViewError, match=f"agent-view restore {task.id}"):
        project.client.restore(parts_of(project, task)["slow"].id)
    project.client.restore(task.id)
    assert states(project, task) == {"quick": "merged", "slow": "stopped", "last": "stopped", "ask": "discarded"}
    assert Path(parts_of(project, task)["slow"].worktree, "half").exists()
    project.client.restore(parts_of(project, task)["ask"].id)
    project.client.continue_(task.id)
    assert files_of(project.rest(task)) == {"quick", "half", "last"}


def test_a_message_of_the_users_wakes_the_lead_and_answers_no_part(project):
    task, script, _ = busy_team(project)
    project.client.continue_(task.id, "Mind the pence")
    eventually(lambda: "Mind the pence" in script.seen[-1].text)
    waiting(project, task)
    project.client.continue_(task.id)
    assert states(project, task) == {"quick": "merged", "slow": "running", "last": "queued", "ask": "needs_input"}


def test_a_waiting_lead_goes_on_waiting_after_a_kill(lone):
    task, script, _ = busy_team(lone)
    lone.kill_supervisor()
    when(lone, task, "last", lambda it: it.landed)
    assert lone.rest(task, "running").needs_user and len(script.seen) == 2
    lone.client.continue_(parts_of(lone, task)["ask"].id, "Yes")
    assert files_of(lone.rest(task)) == {"quick", "half", "last"} and "4 of 4 parts" in script.seen[2].results[-1]


def test_waiting_takes_none_of_the_leads_minutes(project):
    hold = Hold(project)
    task, _ = lead(project, delegate(part("a", project.model.script(hold.turn, ask()))), WAIT)
    hold.reached()
    before = waiting(project, task).seconds
    hold.let_go()
    assert project.rest(task, "running").seconds == before


def test_one_limit_on_cost_covers_the_team(project):
    steps = [costing(1, write(f"{number}.txt")) for number in range(4)]
    split = delegate(*(part(name, project.model.script(*steps, finish())) for name in "ab"))
    task, script = lead(project, costing(1, split), WAIT, finish(), max_cost=5)
    task = project.rest(task, "needs_input")
    assert task.pending.text.startswith("Reached its limit of $5, with its parts.")
    assert 5 <= task.spent.cost <= 6 and task.usage.cost == 1  # each part may have had a step under way
    assert not any(each.pending for each in parts_of(project, task).values()) and len(script.seen) == 2
    project.client.stop(paused := next(it.id for it in parts_of(project, task).values() if it.state == "queued"))
    with pytest.raises(AgentViewError, match=f"agent-view continue {task.id}"):
        project.client.continue_(paused)
    project.client.continue_(task.id)
    assert project.rest(task).spent.cost == 9


def test_a_parts_limit_on_steps_is_the_users_to_lift(project):
    long = project.model.script(*(write(f"{number}.txt") for number in range(4)), finish())
    task, script = lead(project, delegate(part("a", long)), WAIT, finish(), max_steps=3)
    assert project.rest(task, "running").needs_user and len(script.seen) == 2
    project.client.continue_(task.id)
    assert project.rest(task).diff.files == 4


def test_the_limit_on_cost_ends_a_wait_though_a_part_is_behind_one_that_resolves(project):
    holds = {name: Hold(project, name) for name in ("lead", "resolving", "last")}
    resolving = (holds["resolving"].turn, costing(2, shell("echo both > new")), finish())
    first = project.model.script(write("new", "first\n"), finish())
    last = project.model.script(write("new", "last\n"), holds["last"].turn, finish())
    split = delegate(part("a", project.model.script(write("new"), ask(), finish(), *resolving)), part("last", last))
    task, _ = lead(project, split, holds["lead"].turn, delegate(part("first", first)), WAIT, max_cost=1)
    asking = when(project, task, "a", lambda it: it.pending)
    holds["last"].reached(), holds["lead"].let_go(), when(project, task, "first", lambda it: it.landed)
    project.client.continue_(asking.id, "Yes")
    holds["resolving"].reached(), holds["last"].let_go()
    when(project, task, "last", lambda it: it.activity == f"Waiting for {asking.id} to be resolved")
    holds["resolving"].let_go()
    assert project.rest(task, "needs_input").pending.kind == "limit"


@pytest.mark.parametrize("command", [("stop",), ("auto-merge", "--off")])
def test_a_part_that_the_user_keeps_from_landing_waits_for_them(project, command):
    hold = Hold(project)
    task, script = lead(project, delegate(writer(project, "a")), hold.turn, WAIT, finish())
    held = when(project, task, "a", lambda it: it.merging)
    project.cli(*command, held.id)
    hold.let_go()
    assert project.rest(task, "running").needs_user and (files_of(task), len(script.seen)) == (set(), 3)
    assert "lands only there" in refused(project, held, into="main").refusal
    land(project, held)
    assert files_of(project.rest(task)) == {"a"}
