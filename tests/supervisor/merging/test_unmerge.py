"""Taking a merge back."""

from pathlib import Path

import pytest

from sessions.errors import AgentViewError
from tests.supervisor.merging.helpers import land, picture, subjects, wrote
from tests.supervisor.worktrees.helpers import read
from tests.support.scripts import ask, finish, write

either_shape = pytest.mark.parametrize("strategy", ["squash", "merge"])  # a rebase is taken back as a squash is


@either_shape
def test_the_latest_merge_goes_without_a_trace(project, strategy):
    task = wrote(project, {"one.txt": "agent\n", "new.txt": "x\n", ".env": "kept\n"})
    project.write({"two.txt": "staged\n", "mine.txt": "untracked\n"})
    project.git("add", "two.txt")
    before = picture(project)
    land(project, task, strategy=strategy)
    back = project.client.unmerge(task.id)
    assert (back.state, back.landed, back.tree) == ("done", None, task.tree)
    assert picture(project) == before
    assert Path(task.worktree, ".env").read_text() == "kept\n"


@either_shape
def test_later_commits_are_kept_and_the_task_can_land_again(project, strategy):
    task = wrote(project, {"one.txt": "agent\n"})
    land(project, task, strategy=strategy)
    later = project.commit({"two.txt": "later\n"})
    assert project.client.unmerge(task.id).diff.files == 1
    assert project.git("rev-parse", "HEAD~") == later
    assert (project.read("one.txt"), project.read("two.txt")) == ("one\n", "later\n")
    land(project, task, strategy=strategy)
    assert (project.read("one.txt"), project.read("two.txt")) == ("agent\n", "later\n")


def test_a_pushed_merge_is_reverted(project):
    project.git("init", "--quiet", "--bare", str(project.folder / "remote.git"))
    project.git("remote", "add", "origin", str(project.folder / "remote.git"))
    task = land(project, wrote(project, {"one.txt": "agent\n"}))
    project.git("push", "--quiet", "origin", "main")
    project.client.unmerge(task.id)
    assert subjects(project)[:2] == [f'Revert "{task.title}"', task.title]


@pytest.mark.parametrize("committed", [False, True])
def test_later_work_on_the_same_lines_is_never_lost(project, committed):
    task = land(project, wrote(project, {"one.txt": "agent\n"}))
    (project.commit if committed else project.write)({"one.txt": "mine\n"})
    before = picture(project)
    with pytest.raises(AgentViewError, match=r"one\.txt"):
        project.client.unmerge(task.id)
    assert picture(project) == before
    assert project.client.task(task.id).state == "merged"


def test_a_merge_that_the_user_already_removed(project):
    task = land(project, wrote(project, {"one.txt": "agent\n"}))
    project.git("reset", "--hard", "HEAD~")
    assert project.client.unmerge(task.id).state == "done"
    assert len(subjects(project)) == 1


def test_an_unfinished_task_does_not_become_done(project):
    task = project.rest(project.start(project.model.script(write("new.txt"), ask())), "needs_input")
    with pytest.raises(AgentViewError, match="no merge to take back"):
        project.client.unmerge(task.id)
    land(project, task)
    assert project.client.unmerge(task.id).state == "stopped"


def test_a_merged_task_goes_on_from_the_targets_tip(project):
    task = land(project, project.done(write("one.txt", "first\n"), finish(), write("one.txt", "second\n"), finish()))
    project.client.continue_(task.id, "Again")
    land(project, project.rest(task))
    assert project.read("one.txt") == "second\n"
    project.client.unmerge(task.id)
    assert project.read("one.txt") == "first\n"


def test_a_merged_tasks_ignored_file_never_replaces_one_that_the_target_now_tracks(project):
    task = land(project, wrote(project, {"one.txt": "agent\n", "local/settings": "stale\n", "local/rows": "kept\n"}))
    project.commit({".gitignore": "local/rows\n", "local/settings": "mine\n"})
    project.client.continue_(task.id, "More")
    task = project.rest(task)
    assert [read(task, f"local/{name}") for name in ("settings", "rows")] == ["mine\n", "kept\n"]
    assert task.diff.files == 0
