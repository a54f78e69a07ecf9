"""A lead repairs, replaces or does without a part that fails."""

import pytest

from sessions.client import AgentViewError
from tests.support.project import eventually
from tests.support.reviews import finding, reviewer, submit
from tests.support.scripts import Turn, ask, finish, shell, use, write
from tests.teams.helpers import (
    BROKEN,
    WAIT,
    Hold,
    delegate,
    files_of,
    lead,
    part,
    parts_of,
    send,
    statuses,
    waiting,
    when,
    writer,
)


def discarded(project, part_id):
    return eventually(lambda: project.client.task(part_id).state == "discarded")


@pytest.mark.parametrize(("trouble", "said"), [([BROKEN], "The model is broken"), ([Turn("Hm")] * 3, "It stalled")])
def test_a_message_sets_a_part_going_again(project, trouble, said):
    weak = project.model.script(*trouble, write("a"), finish())
    split = delegate(part("a", weak), writer(project, "b", "a"))
    task, script = lead(project, split, WAIT, send("a", "Try once more"), WAIT, finish())
    assert files_of(project.rest(task)) == {"a", "b"}
    assert said in script.seen[2].results[-1] and "> Try once more" in weak.seen[-1].text and len(script.seen) == 5


def test_a_replacement_takes_the_item_and_the_dependents(project):
    split = delegate(part("a", project.model.script(write("half"), BROKEN)), writer(project, "b", "a"))
    task = project.rest(lead(project, split, WAIT, delegate(writer(project, "a")), WAIT, finish())[0])
    assert (files_of(task), statuses(task), task.team.progress) == ({"a", "b"}, ["done", "done"], (2, 2))
    old = task.team.parts[0].id
    assert discarded(project, old)
    with pytest.raises(AgentViewError, match="went on without"):
        project.client.restore(old)
    assert files_of(project.client.fork(old)) == {"half"}


def test_a_replacement_cannot_wait_for_what_waits_for_it(project):
    split = delegate(part("a", project.model.script(BROKEN)), writer(project, "b", "a"))
    task, script = lead(project, split, WAIT, delegate(writer(project, "a", "b")), ask())
    assert len(project.rest(task, "needs_input").team.parts) == 2 and "circle" in script.seen[3].results[-1]


@pytest.mark.parametrize("then", [(WAIT,), (finish(), shell("git status"))])
def test_a_lead_can_do_a_parts_work_itself(project, then):
    split = delegate(
        part("a", project.model.script(BROKEN)), part("b", project.model.script(shell("cp a b"), finish()), "a")
    )
    task = project.rest(lead(project, split, WAIT, write("a"), use("goal_update", done=[1]), *then, finish())[0])
    assert files_of(task) == {"a", "b"} and discarded(project, task.team.parts[0].id)


def test_a_lead_that_does_without_a_part_is_not_ready(project):
    split = delegate(part("a", project.model.script(BROKEN)), writer(project, "b", "a"), writer(project, "c"))
    skip = use("goal_update", skip=[1, 2], reason="Cannot be done")
    task = project.rest(lead(project, split, WAIT, skip, finish(), check="true")[0])
    assert (files_of(task), statuses(task), task.ready) == ({"c"}, ["skipped", "skipped", "done"], False)
    assert all(discarded(project, each.id) for each in task.team.parts[:2])


def test_an_item_that_was_ticked_before_its_part_failed_opens_again(project):
    hold = Hold(project)
    split = delegate(part("a", project.model.script(hold.turn, BROKEN)))
    task, _ = lead(project, split, use("goal_update", done=[1]), shell(f"touch {project.folder}/hold"), finish())
    task = project.rest(task, "needs_input")
    assert (task.pending.kind, statuses(task), parts_of(project, task)["a"].state) == ("stalled", ["todo"], "failed")


def test_a_part_whose_work_would_not_land_goes_to_its_lead(project):
    hidden = project.model.script(write("local/code.py"), finish(), finish(), shell("mv local/code.py ."), finish())
    task, script = lead(project, delegate(part("a", hidden)), WAIT, send("a", "Move it"), WAIT, finish())
    assert files_of(project.rest(task)) == {"code.py"} and "local/code.py" in script.seen[2].results[-1]


def test_the_lead_hears_of_a_part_that_the_user_discards_and_not_of_one_that_they_stop(project):
    hold = Hold(project)
    split = delegate(part("a", project.model.script(hold.turn)), writer(project, "b", "a"))
    task, script = lead(project, split, WAIT, delegate(writer(project, "a")), WAIT, finish())
    hold.reached()
    project.client.stop(first := parts_of(project, task)["a"].id)
    assert project.rest(task, "running").needs_user and len(script.seen) == 2
    project.client.discard(first)
    assert files_of(project.rest(task)) == {"a", "b"} and "The user discarded it" in script.seen[2].results[-1]


def test_only_the_user_sets_going_a_part_that_they_stopped(project):
    hold = Hold(project)
    split = delegate(part("a", project.model.script(hold.turn)))
    task, script = lead(project, split, ask(), send("a", "Go on"), delegate(writer(project, "a")), WAIT)
    hold.reached()
    project.client.stop(parts_of(project, task)["a"].id)
    project.rest(task, "needs_input")
    project.client.continue_(task.id, "Yes")
    project.rest(task, "running")
    assert when(project, task, "a", lambda it: it.letters).state == "stopped"
    assert "already a part named a" in script.seen[4].results[-1]


def test_a_lead_that_skips_a_part_hears_next_of_those_that_waited_for_it(project):
    split = delegate(part("a", project.model.script(write("half"), BROKEN)), writer(project, "b", "a"))
    skip = use("goal_update", skip=[1], reason="Not needed")
    task, script = lead(project, split, WAIT, skip, WAIT, send("b", "Start anyway"), WAIT, finish())
    assert files_of(project.rest(task)) == {"b"} and "b (item 2): in trouble" in script.seen[4].results[-1]


def test_continue_hands_the_lead_a_part_that_waited_for_a_discarded_one(project):
    hold = Hold(project)
    split = delegate(part("a", project.model.script(hold.turn)), writer(project, "b", "a"))
    task, _ = lead(project, split, WAIT, WAIT, delegate(writer(project, "a")), WAIT, finish())
    hold.reached(), waiting(project, task)
    project.client.stop(task.id)
    project.client.discard(parts_of(project, task)["a"].id)
    project.client.continue_(task.id)
    assert files_of(project.rest(task)) == {"a", "b"}


def test_no_task_outside_the_team_starts_from_a_part(project):
    task, _ = lead(project, delegate(part("a", project.model.script(BROKEN))), WAIT, ask())
    failed = parts_of(project, project.rest(task, "needs_input"))["a"]
    with pytest.raises(AgentViewError, match=f"is a part of {task.id}"):
        project.client.retry(failed.id)
    with pytest.raises(AgentViewError, match=f"Use --after {task.id}"):
        project.start(project.model.script(finish()), after=failed.id)


def test_a_lead_hears_why_a_part_was_refused_though_others_have_landed_since(project):
    hold = Hold(project)
    clashing = project.model.script(shell("echo part > .env; git add -f .env"), finish())
    split = delegate(part("a", clashing), part("b", project.model.script(hold.turn, write("b"), finish())))
    task, script = lead(project, shell("echo lead > .env"), split, ask(), WAIT, ask())
    when(project, task, "a", lambda it: it.held)
    hold.let_go()
    when(project, task, "a", lambda it: not it.refusal)
    project.client.continue_(task.id, "Yes")
    project.rest(task, "needs_input")
    assert "would overwrite uncommitted work" in script.seen[4].results[-1]


def test_a_part_does_not_land_against_the_findings_of_a_review(project):
    reviewer(project, submit(finding()))
    script = project.model.script(write("a"), ask(), finish())
    task, leads = lead(project, delegate(part("a", script)), WAIT, ask())
    asking = parts_of(project, project.rest(task, "running"))["a"]
    project.client.review(project.client.stop(asking.id).id)
    assert files_of(project.rest(task, "needs_input")) == set() and "findings blocked it" in leads.seen[2].results[-1]
