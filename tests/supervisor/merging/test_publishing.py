"""Pushing a task's branch for review."""

import os
from pathlib import Path

import pytest

from sessions.errors import AgentViewError
from sessions.task import PullRequest
from tests.supervisor.merging.helpers import hook, program, wrote
from tests.support.scripts import finish, use, write

URL = "https://forge.invalid/shop/pull/7"


@pytest.fixture
def remote(project):
    """A bare remote, and a stand-in for `gh`, so that no test reaches the real one."""
    folder = project.folder / "remote.git"
    project.git("init", "--quiet", "--bare", str(folder))
    project.git("remote", "add", "upstream", str(folder))
    project.env["PATH"] = f"{project.folder}/bin{os.pathsep}{project.env['PATH']}"
    stand_in(project, f"echo {URL}")
    return folder


def stand_in(project, body):
    program(project.folder / "bin/gh", body)


def test_the_pull_request_has_the_summary_and_the_goal(project, remote):
    seen = project.folder / "seen"
    stand_in(project, f'for word; do echo "$word"; done > {seen}; cat "${{word#*=}}" >> {seen}; echo {URL}')
    task = project.done(write("new.txt"), use("goal_update", done=[1]), finish("All mended"), items=("Mend it",))
    Path(task.worktree, "extra.txt").write_text("by hand\n")
    config = project.read(".git/config")
    published = project.client.publish(task.id)
    assert (published.remote, published.branch, published.url) == ("upstream", task.branch, URL)
    assert project.client.task(task.id).pull_request == PullRequest(url=URL, number=7)
    assert project.git("show", f"{task.branch}:extra.txt", cwd=remote) == "by hand"
    expected = {f"--head={task.branch}", "--base=main", f"--title={task.title}", "All mended", "- [x] Mend it"}
    assert expected <= set(seen.read_text().splitlines())
    assert (project.client.task(task.id).state, project.read(".git/config")) == ("done", config)


@pytest.mark.parametrize(("check", "proves"), [("sh total.sh", True), ("true", False)])
def test_the_pull_request_cites_only_a_check_that_tests_the_work(project, remote, check, proves):
    seen = project.folder / "seen"
    stand_in(project, f'for word; do :; done; cat "${{word#*=}}" > {seen}; echo {URL}')
    project.client.publish(project.done(write("total.sh", "total=2\n"), finish(), check=check).id)
    assert (f"`{check}` passed" in seen.read_text()) == proves


def test_a_failure_of_gh_is_a_note_and_an_existing_pull_request_is_found(project, remote):
    task = wrote(project, {"new.txt": "x\n"})
    stand_in(project, "echo please log in; exit 4")
    published = project.client.publish(task.id)
    assert (published.url, "please log in" in published.note) == (None, True)
    stand_in(project, f"echo a pull request already exists:; echo {URL}; exit 1")
    assert project.client.publish(task.id).url == URL


def test_our_own_push_is_replaced_but_never_a_reviewers_commit(project, remote):
    task = wrote(project, {"new.txt": "x\n"})
    project.client.publish(task.id)
    project.git("commit", "--quiet", "--amend", "-m", "Reworded", cwd=task.worktree)
    project.client.publish(task.id)
    assert project.git("log", "-1", "--format=%s", task.branch, cwd=remote) == "Reworded"
    theirs = project.git("commit-tree", "-p", task.branch, "-m", "Review", f"{task.branch}^{{tree}}")
    project.git("push", "--quiet", "upstream", f"{theirs}:refs/heads/{task.branch}")
    with pytest.raises(AgentViewError, match="push to upstream failed"):
        project.client.publish(task.id)
    assert project.git("rev-parse", task.branch, cwd=remote) == theirs


def test_the_pre_push_hook_can_refuse(project, remote):
    hook(project, "pre-push", "echo not on a Friday; exit 1")
    with pytest.raises(AgentViewError, match="not on a Friday"):
        project.client.publish(wrote(project, {"new.txt": "x\n"}).id)
    assert project.git("branch", cwd=remote) == ""


def test_a_missing_or_unknown_remote_is_explained(project):
    task = wrote(project, {"new.txt": "x\n"})
    with pytest.raises(AgentViewError, match="git remote add"):
        project.client.publish(task.id)
    project.git("remote", "add", "origin", str(project.folder / "nowhere"))
    with pytest.raises(AgentViewError, match="Name one of: origin"):
        project.client.publish(task.id, remote="--mirror")


def test_a_worktree_that_is_behind_its_branch_undoes_no_commit(project, remote):
    task = wrote(project, {"one.txt": "agent\n"})
    project.git("switch", "--quiet", "--detach", cwd=task.worktree)
    project.git("switch", "--quiet", task.branch)
    tip = project.commit({"two.txt": "mine\n"})
    project.git("switch", "--quiet", "main")
    with pytest.raises(AgentViewError, match="git switch"):
        project.client.publish(task.id)
    assert project.git("rev-parse", task.branch) == tip
