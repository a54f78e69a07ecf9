from pathlib import Path

import pytest

from sessions.errors import AgentViewError
from sessions.events import CheckRan, Notice
from tests.support.scripts import ask, finish, use, write


def test_a_failed_check_goes_back_to_the_model(project):
    script = project.model.script(finish(), write("one.txt", "mended\n"), finish())
    task = project.rest(project.start(script, check="cat one.txt; grep -q mended one.txt"))
    assert "The check failed" in script.seen[1].results[0] and "one\n" in script.seen[1].results[0]
    assert [ran.passed for ran in project.events(task, CheckRan)] == [False, True]
    assert task.verified


def test_verified_lapses_when_a_file_changes(project):
    task = project.done(finish(), check="true")
    assert task.verified
    Path(task.worktree, "two.txt").write_text("by hand\n")
    assert not project.client.task(task.id).verified


def test_a_check_that_writes_files_verifies_only_a_tree_that_it_saw(project):
    assert project.done(finish(), check="touch built").verified
    restless = project.done(finish(), check="echo again >> runs")
    assert not restless.verified
    assert "changes files" in project.events(restless, Notice)[-1].text


def test_an_items_own_check_guards_its_tick(project):
    tick = use("goal_update", done=[1])
    script = project.model.script(tick, write("made.txt"), tick, finish())
    task = project.rest(project.start(script, checklist="- [ ] Make it (check: `test -e made.txt`)"))
    assert "stays open" in script.seen[1].results[0]
    assert task.goal.items[0].checked


def test_the_users_edits_reach_a_running_task(project):
    def while_it_thinks(_):
        (task,) = project.client.tasks()
        project.client.add_item(task.id, "Update the changelog")
        project.client.set_notes(task.id, "Use British spelling")
        return finish()

    script = project.model.script(while_it_thinks, ask())
    project.rest(project.start(script), "needs_input")
    assert "still open" in script.seen[1].results[0]
    assert "Use British spelling" in script.seen[1].text


def test_a_finished_task_is_not_done_while_an_item_is_open(project):
    task = project.done(finish())
    assert project.client.add_item(task.id, "One more").state == "stopped"
    assert project.client.change_item(task.id, 1, status="done").state == "done"


def test_closing_items_does_not_finish_a_rewound_task(project):
    task = project.done(write("new.txt"), use("goal_update", done=[1]), finish(), items=("Write it",))
    project.client.rewind(task.id, 1)
    assert project.client.change_item(task.id, 1, status="done").state == "stopped"


def test_a_discarded_tasks_goal_cannot_be_changed(project):
    task = project.client.discard(project.done(finish()).id)
    with pytest.raises(AgentViewError, match="restore"):
        project.client.add_item(task.id, "One more")
