"""Orders of commands that are easy to get wrong."""

import contextlib
from pathlib import Path

import pytest

from tests.support.project import eventually
from tests.support.scripts import Turn, ask, finish, write


@contextlib.contextmanager
def no_place_free(project):
    project.env["AGENT_VIEW_MAX_RUNNING"] = "1"
    script = project.model.script(Turn("...", fault="mute"))
    blocker = project.start(script)
    eventually(lambda: script.seen)
    yield
    project.client.discard(blocker.id)


def test_an_unmerged_task_is_done_only_while_no_item_is_open(project):
    task = project.done(write("new.txt"), finish())
    project.client.merge(task.id)
    project.client.add_item(task.id, "Handle errors")
    assert project.client.unmerge(task.id).state == "stopped"
    project.client.discard(task.id)
    project.client.restore(task.id)
    assert project.client.remove_item(task.id, 1).state == "done"


def test_a_merge_can_be_taken_back_when_its_follow_up_never_started(lone):
    task = lone.done(write("new.txt"), finish())
    lone.client.merge(task.id)
    with no_place_free(lone):
        lone.client.continue_(task.id, "More")
        lone.client.stop(task.id)
    assert f"agent-view unmerge {task.id}" in lone.client.merge(task.id)[0].refusal
    assert lone.client.unmerge(task.id).state == "stopped"
    assert Path(task.worktree, "new.txt").exists() and not (lone.repo / "new.txt").exists()


@pytest.mark.parametrize("then", ["waits", "is discarded"])
def test_dependants_start_though_the_merged_task_has_a_follow_up(project, then):
    first = project.done(write("first.txt"), finish(), ask())
    second = project.client.stop(project.start(project.model.script(finish()), after=first.id).id)
    project.client.merge(first.id)
    project.client.continue_(first.id, "More")
    project.rest(first, "needs_input")
    later = project.start(project.model.script(finish()), after=first.id)
    assert project.client.task(later.id).state == "queued"
    if then == "is discarded":
        project.client.discard(first.id)
    project.client.continue_(second.id)
    assert Path(project.rest(second).worktree, "first.txt").exists()


def test_continue_takes_several_ids_and_sends_none_of_them_to_an_agent(project):
    scripts = [project.model.script(Turn(status=400, error="Down"), finish()) for _ in range(4)]
    one, two, three, four = (project.rest(project.start(script), "failed") for script in scripts)
    assert "in quotes" in project.cli("continue", one.id, "try", "again", status=2).stderr
    project.cli("continue", one.id, two.id)
    project.cli("continue", three.id, four.id, "Try again")
    assert [project.rest(task).instruction for task in (one, two, three, four)] == [None] * 4
    assert ["Try again" in script.seen[-1].text for script in scripts] == [False, False, True, True]
    assert f'"{two.id}"' not in scripts[0].seen[-1].text


def test_an_id_can_still_be_the_answer_to_a_question(project):
    other, script = project.done(finish()), project.model.script(ask("Which task?"), finish())
    task = project.rest(project.start(script), "needs_input")
    project.cli("continue", task.id, other.id)
    project.rest(task)
    assert script.seen[1].results == [other.id]
