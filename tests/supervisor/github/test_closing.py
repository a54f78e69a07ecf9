"""A pull request that is merged or closed on GitHub, and a GitHub that does not answer."""

import shutil
from pathlib import Path

import pytest

from sessions.errors import AgentViewError
from tests.supervisor.github.helpers import published, synced
from tests.support.project import eventually
from tests.support.scripts import ask, finish, shell, write


def test_a_merge_closes_the_task_and_what_follows_starts_from_it_though_the_user_has_not_pulled(project, github):
    task, _, pull = published(project, github, shell("cp app.txt again.txt"), finish())
    waiting = project.start(project.model.script(shell("cp app.txt copy.txt"), finish()), after=task.id)
    before, commit = project.git("for-each-ref", "refs/heads/main", "refs/remotes/origin/main"), pull.merge()
    now = synced(project, task)
    assert (now.state, now.landed.after, now.pull_request.state, now.unread) == ("merged", commit, "merged", True)
    assert not Path(task.worktree).exists()
    assert project.git("for-each-ref", "refs/heads/main", "refs/remotes/origin/main") == before
    assert [file.path for file in project.client.diff(project.rest(waiting).id).files] == ["copy.txt"]
    with pytest.raises(AgentViewError, match="merged on GitHub"):
        project.client.unmerge(task.id)

    project.client.continue_(task.id, "More")
    project.client.publish(project.rest(task).id)
    assert github.origin.git("diff", "--name-only", f"main...{github.pulls[1].head}") == "again.txt"


@pytest.mark.parametrize("late", ["by hand", "pushed after the merge", "at work"])
def test_work_that_the_merge_lacks_keeps_the_task_open_with_just_that_as_its_diff(project, github, late):
    task, _, pull = published(project, github, ask(), write("late.txt"), finish())
    head = pull.head
    if late == "at work":
        project.client.continue_(task.id, "More")
        project.rest(task, "needs_input")
    else:
        Path(task.worktree, "late.txt").write_text("x\n")
    if late == "pushed after the merge":
        project.client.publish(task.id)
        github.origin.git("update-ref", f"refs/heads/{task.branch}", head)
    pull.merge(delete_branch=True)
    project.client.sync()
    if late == "at work":
        project.client.continue_(task.id, "Yes")
    eventually(lambda: project.client.task(task.id).pull_request.attention)
    now = synced(project, task)
    assert (now.state, "never in it" in now.pull_request.attention) == ("done", True)
    assert [file.path for file in project.client.diff(task.id).files] == ["late.txt"]
    assert project.client.publish(task.id).url == github.pulls[1].url


def test_a_push_that_came_after_the_merge_of_anothers_commit_is_not_taken_for_merged(project, github):
    task, _, pull = published(project, github)
    github.origin.commit(task.branch, {"suggested.txt": "theirs\n"})
    pull.merge(delete_branch=True)
    Path(task.worktree, "late.txt").write_text("x\n")
    github.failure = 403
    project.client.publish(task.id)
    github.failure = None
    assert synced(project, task).state == "done"
    assert [file.path for file in project.client.diff(task.id).files] == ["late.txt"]

    Path(task.worktree, "late.txt").unlink()
    assert synced(project, task).state == "merged"


def test_a_commit_on_the_branch_of_a_deleted_worktree_counts_as_work(project, github):
    task, _, pull = published(project, github)
    Path(task.worktree, "late.txt").write_text("x\n")
    project.git("add", "late.txt", cwd=task.worktree)
    project.git("commit", "--quiet", "-m", "By hand", cwd=task.worktree)
    shutil.rmtree(task.worktree)
    pull.merge()
    assert synced(project, task).state == "done"
    assert [file.path for file in project.client.diff(task.id).files] == ["late.txt"]


def test_a_closed_pull_request_discards_its_task_once_unless_that_has_more(project, github):
    (plain, _, first), (edited, _, second) = published(project, github), published(project, github)
    Path(edited.worktree, "late.txt").write_text("x\n")
    first.close(delete_branch=True), second.close()
    assert [task.state for task in project.client.sync()] == ["discarded", "done"]
    project.client.restore(plain.id)
    assert (synced(project, plain).state, Path(plain.worktree, "app.txt").read_text()) == ("done", "one\n")
    second.state = "OPEN"
    assert (synced(project, edited).in_review, project.client.task(edited.id).pull_request.attention) == (True, None)


def test_nothing_is_pushed_to_a_pull_request_that_has_just_been_merged(project, github):
    task, _, pull = published(project, github)
    pull.merge(squash=False, delete_branch=True)
    with pytest.raises(AgentViewError, match="was merged on GitHub"):
        project.client.publish(task.id)
    assert not github.origin.tip(task.branch)


def test_trouble_with_github_is_shown_and_the_next_look_carries_on(project, github):
    task, _, pull = published(project, github)
    pull.check(conclusion="SUCCESS")
    assert synced(project, task).pull_request.checks == "passed"
    with github.offline():
        assert "cannot be reached" in project.cli("sync", status=1).stderr
    github.failure = 403
    assert "rate limit" in synced(project, task).pull_request.unreachable
    assert "rate limit" in project.cli("publish", task.id, status=1).stderr
    assert "#1 open · not synced" in project.cli("list").stdout
    github.failure = None
    pull.merge()
    now = synced(project, task)
    assert (now.state, now.pull_request.unreachable) == ("merged", None)


def test_a_merge_is_noticed_with_no_sync_after_a_restart(lone, github):
    task, _, pull = published(lone, github)
    lone.kill_supervisor()
    pull.merge()
    eventually(lambda: lone.client.task(task.id).state == "merged")
