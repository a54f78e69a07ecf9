"""The other clone is seldom just like the first."""

import random
import shutil
from pathlib import Path

import pytest

from sessions.errors import AgentViewError
from tests.environment.helpers import commit_all, sh
from tests.support.programs import needs
from tests.support.scripts import finish, shell, write
from tests.support.travel import carry, clone_of, export, members_of, notes_of, traces


def test_a_clone_that_lacks_the_base_is_told_to_fetch(project, there):
    base = project.commit({"new.txt": "new\n"})
    file, before = export(project, project.done(write("a.txt"), finish())), traces(there)
    with pytest.raises(AgentViewError, match=f"builds on commit {base[:12]}.*`git fetch origin main`"):
        there.client.import_(file)
    assert traces(there) <= before
    there.git("fetch", "--quiet", "origin", "main")
    assert "1 commit that main lacks here" in notes_of(there.client.import_(file)[0])


def test_commits_that_were_never_pushed_travel_too(project, there):
    there.commit({"unpushed.txt": "mine\n"})
    task = there.done(write("a.txt"), finish())
    (arrived,) = carry(there, project, task)
    assert Path(arrived.task.worktree, "unpushed.txt").exists() and "1 commit that main lacks" in notes_of(arrived)
    assert not project.client.merge(arrived.task.id)[0].refusal and project.read("a.txt") == "x\n"


def test_a_shallow_clone_needs_only_the_base(project, there):
    old = project.done(write("a.txt"), finish())
    project.commit({"new.txt": "new\n"})
    new = project.done(write("b.txt"), finish())
    shallow = clone_of(project, there.home, "--depth=1", name="shallow")
    assert not shallow.client.merge(shallow.client.import_(export(project, new))[0].task.id)[0].refusal
    with pytest.raises(AgentViewError, match="git fetch --unshallow"):
        shallow.client.import_(export(project, old))


def test_another_repository_refuses_it(project, there):
    file = export(project, project.done(write("a.txt"), finish()))
    shutil.rmtree(there.repo / ".git")
    there.git("init", "--quiet")
    with pytest.raises(AgentViewError, match="of another repository"):
        there.client.import_(file)


def test_a_missing_target_is_reported(project, there):
    project.git("switch", "--quiet", "--create", "release")
    (arrived,) = carry(project, there, project.done(write("a.txt"), finish()))
    assert "no branch release here" in notes_of(arrived)
    assert not there.client.merge(arrived.task.id, into="main")[0].refusal


def test_the_repositorys_own_history_is_not_packed(project):
    project.commit({"large.txt": random.Random(0).randbytes(500_000).hex()})
    assert len(members_of(export(project, project.done(write("a.txt"), finish())))["git.pack"]) < 5000


def test_a_rebase_that_is_half_done_is_refused(project):
    task = project.done(write("a.txt"), finish())
    project.git(
        "-c", "sequence.editor=echo break >", "-c", "core.editor=true", "rebase", "-i", "main", cwd=task.worktree
    )
    with pytest.raises(AgentViewError, match="Finish or abort it"):
        export(project, task)


@needs("git-lfs")
def test_new_lfs_files_travel(project, there):
    sh(project, "git lfs install; git lfs track '*.png'")
    commit_all(project)
    sh(there, "git lfs install; git pull --quiet --ff-only")
    moved = carry(project, there, project.done(shell("echo pixels > logo.png"), finish()))[0].task
    there.git("remote", "remove", "origin")
    assert not there.client.merge(moved.id)[0].refusal and there.read("logo.png") == "pixels\n"


@needs("git-crypt")
def test_encrypted_files_travel_encrypted(project, there):
    key = project.folder / "key"
    sh(project, f"git-crypt init; git-crypt export-key {key}")
    project.commit({".gitattributes": "prices.txt filter=git-crypt\n", "prices.txt": "plain\n"})
    sh(there, f"git pull --quiet --ff-only; git-crypt unlock {key}")
    moved = carry(project, there, project.done(shell("echo dearer > prices.txt"), finish()))[0].task
    assert Path(moved.worktree, "prices.txt").read_text() == "dearer\n"
    assert there.git("grep", "--count", "GITCRYPT", moved.branch, "--", "prices.txt")


def test_edits_in_a_submodule_are_reported_and_no_submodule_is_fetched(project, there):
    project.git("clone", "--quiet", ".", "../library")
    project.git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", "../library", "library")
    project.git("commit", "--quiet", "-m", "Add a library")
    there.git("fetch", "--quiet")
    task = project.done(write("a.txt"), finish())
    Path(task.worktree, "library/one.txt").write_text("edited\n")
    (arrived,) = carry(project, there, task)
    assert "in submodules stayed behind: library" in notes_of(arrived)
    assert arrived.task.missing and "It could not be made now" in notes_of(arrived)
    assert [file.path for file in there.client.diff(arrived.task.id).files] == ["a.txt"]
