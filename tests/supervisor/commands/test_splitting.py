"""An item of a Goal becomes a task of its own."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from sessions.client import AgentViewError
from tests.support.scripts import ask, finish, use, write


@pytest.fixture
def other(project):
    return project.model.script(ask())


def asking(project, other, *turns, **options):
    script = project.model.script(write("work.txt"), ask(), *turns)
    checklist = f"- [ ] Mine\n## Ship\n- [ ] {other.prompt} (check: `true`)"
    return project.rest(project.start(script, checklist=checklist, **options), "needs_input"), script


def test_the_new_task_runs_as_the_original_does(project, other):
    project.git("branch", "release")
    task, script = asking(project, other, base="release", check="test -e one.txt", max_steps=9)
    new = project.client.task(json.loads(project.cli("goal", task.id, "split", "2", "--json").stdout)["id"])
    assert (new.title, new.target, new.check, new.limits.steps) == (other.prompt, "release", task.check, 9)
    assert (new.permissions, [item.check for item in new.goal.items]) == ("full", ["true"])
    assert "“Ship”" in new.goal.notes and script.prompt in new.goal.notes
    assert f"split off as task {new.id}" in project.cli("show", task.id).stdout
    assert project.rest(new, "needs_input").diff.files == 0


def test_the_original_cannot_take_the_credit(project, other):
    turns = use("goal_update", done=[1, 2]), use("goal_update", done=[1]), finish()
    task, script = asking(project, other, *turns, check="test -e work.txt")
    new = project.client.split_item(task.id, 2)
    task = project.rest(project.client.continue_(task.id, "Yes"))
    assert f"gave item 2 to task {new.id}" in script.seen[-1].text
    assert [(item.status, item.moved_to) for item in task.goal.items] == [("done", None), ("skipped", new.id)]
    assert task.verified and not task.ready
    assert f"split off as task {new.id}" in " ".join(project.client.preview_merge(task.id).message.split())


def test_a_lead_cannot_delegate_it_either(project, other):
    part = {"name": "ship", "prompt": other.prompt, "item": 2}
    task, script = asking(project, other, use("delegate", tasks=[part]), ask(), lead=True)
    new = project.client.split_item(task.id, 2)
    task = project.rest(project.client.continue_(task.id, "Yes"), "needs_input")
    assert f"gave item 2 to task {new.id}" in script.seen[-1].results[-1]
    assert (task.team, new.lead) == (None, False)


def test_what_the_originals_agent_wrote_mentions_no_task(project, other):
    earlier = project.done(write("first.txt"), finish())
    task, _ = asking(project, other, use("goal_update", note=f"@@{earlier.id} renamed @@cfg2"), ask())
    assert "@@cfg2" in project.rest(project.client.continue_(task.id, "Yes"), "needs_input").goal.notes
    assert project.client.split_item(task.id, 2).attachments == ()


def test_it_can_wait_for_the_original(project, other):
    task, _ = asking(project, other, use("goal_update", done=[1]), finish())
    new = project.client.task(project.cli("goal", task.id, "split", "2", "--later").stdout.strip())
    assert (new.state, new.depends_on) == ("queued", (task.id,))
    project.rest(project.client.continue_(task.id, "Yes"))
    project.cli("merge", task.id)
    assert project.rest(new, "needs_input").base == project.git("rev-parse", "main")


def test_an_item_of_a_waiting_task_waits_too(project, other):
    first = project.done(write("first.txt"), finish())
    task = project.start(project.model.script(finish()), items=(other.prompt,), after=first.id)
    assert project.client.split_item(task.id, 1).depends_on == (first.id,)


def test_an_item_is_split_off_once_until_it_is_opened_again(project, other):
    task, _ = asking(project, other)
    with ThreadPoolExecutor() as pool:
        tries = [pool.submit(project.client.split_item, task.id, 2) for _ in range(2)]
    assert sum("is already task" in str(each.exception()) for each in tries) == 1
    assert project.client.change_item(task.id, 2, status="todo").goal.item(2).moved_to is None


@pytest.mark.parametrize("item, message", [(1, "is done"), (9, "no item 9")])
def test_what_cannot_be_split_off_is_refused(project, other, item, message):
    task, _ = asking(project, other)
    project.client.change_item(task.id, 1, status="done")
    with pytest.raises(AgentViewError, match=message):
        project.client.split_item(task.id, item)
    assert len(project.client.tasks()) == 1
