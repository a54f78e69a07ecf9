"""Rewind and fork."""

from pathlib import Path

import pytest

from sessions.client import AgentViewError
from tests.supervisor.worktrees.helpers import add_submodule, another_round, collect_garbage, in_worktree, put, read
from tests.support.scripts import ask, finish, shell, together, use, write


@pytest.fixture
def script(model):
    second = use("goal_update", add=["Later item"], note="Later note"), write("second.txt", "LATER WORK\n")
    return model.script(write("first.txt", "EARLY WORK\n"), finish(), *second, use("goal_update", done=[1]), finish())


@pytest.fixture
def task(project, script):
    """Two rounds of work. Checkpoint 2 has the first file only."""
    task = another_round(project, project.rest(project.start(script, check="true")))
    script.turns = [finish()]
    return task


def test_rewind_returns_files_goal_and_conversation(project, script, task):
    project.client.rewind(task.id, 2)
    task = project.client.task(task.id)
    assert (task.state, task.diff.files, task.verified) == ("stopped", 1, False)
    assert (task.goal.items, task.goal.notes, task.goal.next_id) == ((), "", 2)
    assert not Path(task.worktree, "second.txt").exists()
    assert in_worktree(project, task, "status", "--porcelain") == ""
    another_round(project, task)
    assert "EARLY WORK" in script.seen[-1].text and "LATER WORK" not in script.seen[-1].text


def test_a_rewind_can_be_undone(project, script, task):
    put(task, "mine.txt", "by hand\n")
    undo = project.client.rewind(task.id, 1)
    assert project.git("rev-parse", task.branch) == task.base
    collect_garbage(project)
    project.client.rewind(task.id, undo.number)
    back = another_round(project, task)
    assert (read(back, "mine.txt"), read(back, "second.txt"), back.goal) == ("by hand\n", "LATER WORK\n", task.goal)
    assert "LATER WORK" in script.seen[-1].text


def test_rewind_spares_ignored_files(project):
    steps = write("app.db", "tracked\n"), write(".gitignore", ".env\n*.db\n"), shell("echo rows | tee app.db more.db")
    task = project.done(*steps, write(".env", "secret\n"), finish())
    undo = project.client.rewind(task.id, 2)
    assert (read(task, ".env"), read(task, "app.db")) == ("secret\n", "tracked\n")
    assert [file.path for file in project.client.diff(task.id).files] == ["app.db"]
    project.client.rewind(task.id, undo.number)
    assert (read(task, "app.db"), read(task, "more.db")) == ("rows\n", "rows\n")


def test_rewind_of_a_waiting_task(project):
    task = project.rest(project.start(project.model.script(write("new.txt"), ask(), finish())), "needs_input")
    with pytest.raises(AgentViewError, match="no checkpoint 9"):
        project.client.rewind(task.id, 9)
    assert project.client.task(task.id).state == "needs_input"
    project.client.rewind(task.id, 1)
    assert project.client.task(task.id).pending is None
    assert another_round(project, task).diff.files == 0


def test_a_fork_outlives_its_source(project, script, task):
    fork = project.client.fork(task.id, 2)
    assert (fork.state, fork.diff.files, fork.goal.items, fork.check) == ("stopped", 1, (), "true")
    assert len({fork.branch, task.branch}) == len({fork.port, task.port}) == 2
    assert read(task, "second.txt") == "LATER WORK\n"
    project.client.discard(task.id)
    project.git("update-ref", "-d", f"refs/agent-view/{task.id}/saved")
    collect_garbage(project)

    assert read(another_round(project, fork), "first.txt") == "EARLY WORK\n"
    assert "EARLY WORK" in script.seen[-1].text and "LATER WORK" not in script.seen[-1].text
    project.client.rewind(fork.id, 1)
    project.client.rewind(fork.id, 2)
    assert read(fork, "first.txt") == "EARLY WORK\n"


def test_a_fork_of_the_present_has_edits_by_hand(project, task):
    put(task, "mine.txt", "by hand\n")
    fork = project.client.fork(task.id)
    assert (read(fork, "mine.txt"), fork.goal, fork.diff.files) == ("by hand\n", task.goal, 3)


def test_a_closed_task_can_be_forked_but_not_rewound(project, task):
    project.client.discard(task.id)
    with pytest.raises(AgentViewError, match="agent-view fork"):
        project.client.rewind(task.id, 1)
    fork = project.client.fork(task.id)
    assert (read(fork, "second.txt"), fork.goal) == ("LATER WORK\n", task.goal)


def test_rewind_never_reaches_through_a_link(project):
    outside = project.folder / "outside"
    outside.mkdir()
    (outside / "file.txt").write_text("not the task's\n")
    task = project.done(write("data/file.txt"), shell(f"rm -r data; ln -s {outside} data"), finish())
    undo = project.client.rewind(task.id, 2)
    assert (read(task, "data/file.txt"), (outside / "file.txt").read_text()) == ("x\n", "not the task's\n")
    project.client.rewind(task.id, undo.number)
    assert Path(task.worktree, "data").readlink() == outside


def test_every_checkpoint_can_be_continued_from(project):
    script = project.model.script(together(write("a.txt"), shell("touch b.txt"), write("c.txt")), finish())
    task = project.rest(project.start(script, check="touch checked.txt"))
    for checkpoint in project.client.checkpoints(task.id):
        project.client.rewind(task.id, checkpoint.number)
        assert project.git("rev-parse", f"{task.branch}^{{tree}}") == checkpoint.tree
        assert another_round(project, task).verified


def test_undoing_a_rewind_keeps_an_ignored_file_that_was_made_anew(project):
    task = project.done(write(".gitignore", "*.db\n"), write("app.db", "first\n"), finish())
    first = project.client.rewind(task.id, 1)
    put(task, ".gitignore", "*.db\n")
    put(task, "app.db", "second\n")
    second = project.client.rewind(task.id, first.number)
    assert read(task, "app.db") == "first\n"
    project.client.rewind(task.id, second.number)
    assert read(task, "app.db") == "second\n"


def test_a_rewind_that_puts_a_file_in_place_of_a_submodule_keeps_its_edits(project):
    origin = add_submodule(project)
    project.commit({"second": "a file\n"})
    swap = f"git rm -q second; git -c protocol.file.allow=always submodule add {origin} second"
    task = project.done(shell(f"{swap}; echo edit > second/code.txt"), finish())
    undo = project.client.rewind(task.id, 1)
    assert read(task, "second") == "a file\n"
    project.client.rewind(task.id, undo.number)
    assert read(task, "second/code.txt") == "edit\n"
