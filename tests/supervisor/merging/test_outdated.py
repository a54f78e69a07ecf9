"""A merge or a discard of files that are no longer those that the user saw."""

import json
from pathlib import Path

import pytest

from sessions.errors import AgentViewError, OutdatedError
from tests.supervisor.merging.helpers import Gate, in_background, land, many, merge_all, refused, wrote
from tests.support.project import eventually
from tests.support.scripts import ask, finish, shell, write


def edit(task, text="by hand\n"):
    Path(task.worktree, "a.txt").write_text(text)


def test_only_the_files_that_were_shown_land(project):
    task = project.rest(project.start(project.model.script(write("a.txt"), ask())), "needs_input")
    project.client.stop(task.id)
    seen = project.client.preview_merge(task.id).tree
    assert seen == json.loads(project.cli("diff", task.id, "--json").stdout)["tree"]
    edit(task)
    result = refused(project, task, tree=seen, resolve=True)
    assert "changed since you looked" in result.refusal
    assert (result.task.state, result.task.refusal, result.resolvable) == ("stopped", None, False)
    assert "changed since you looked" in project.cli("merge", task.id, "--tree", "", status=1).stderr
    edit(task, "x\n")
    assert not land(project, task, tree=seen).unread  # as it would be, had it landed by itself
    assert project.read("a.txt") == "x\n"


def test_the_rest_of_a_batch_lands(project):
    tasks = many(project, ["a.txt", "b.txt"])
    edit(tasks[0])
    with pytest.raises(AgentViewError, match="one for each task"):
        merge_all(project, tasks, tree=tasks[0].tree)
    first, second = merge_all(project, tasks, tree=[task.tree for task in tasks])
    assert "changed since you looked" in first and second is None
    assert not (project.repo / "a.txt").exists()


@pytest.mark.parametrize("restart", [False, pytest.param(True, marks=pytest.mark.supervisors)])
def test_an_edit_during_the_check_is_refused(request, restart):
    project = request.getfixturevalue("lone" if restart else "project")
    gate = Gate(project)
    task = wrote(project, {"a.txt": "x\n"}, check=f"{gate.line}; test -e a.txt")
    tip = project.commit({"two.txt": "moved\n"})
    gate.shut()
    in_background(project.client.merge, task.id, tree=task.tree)
    gate.reached()
    assert "other files" in project.client.merge(task.id, tree="0" * 40)[0].refusal
    assert project.client.auto_merge(task.id, False).merging
    if restart:
        project.kill_supervisor()
    edit(task)
    gate.open()
    eventually(lambda: not project.client.task(task.id).merging)
    assert "changed since you looked" in project.client.events(task.id, last=1)[0].text
    assert (project.git("rev-parse", "main"), project.client.task(task.id).refusal) == (tip, None)


def test_an_agent_may_change_the_files_to_resolve(project):
    task = project.done(write("one.txt", "agent\n"), finish(), write("one.txt", "both\n"), finish())
    project.commit({"one.txt": "user\n"})
    land(project, task, tree=task.tree, resolve=True)
    assert project.read("one.txt") == "both\n"


def test_a_discard_takes_only_what_was_shown_unless_the_task_was_seen_at_work(project):
    gate, client = Gate(project), project.client
    task = project.done(write("a.txt"), finish(), shell(gate.line), finish())
    seen = client.preview_discard(task.id).tree
    edit(task)
    with pytest.raises(OutdatedError, match="changed since you looked"):
        client.discard(task.id, tree=seen)
    gate.shut()
    client.continue_(task.id, "More")
    gate.reached()
    with pytest.raises(OutdatedError):
        client.discard(task.id, tree=seen)
    assert client.task(task.id).state == "running"
    at_work = client.preview_discard(task.id).tree
    edit(task, "later\n")
    assert client.discard(task.id, tree=at_work).state == "discarded"
