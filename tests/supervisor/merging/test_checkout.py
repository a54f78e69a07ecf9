"""A merge never harms the checkout."""

import subprocess

import pytest

from tests.supervisor.merging.helpers import files_in, land, program, refused, subjects, wrote
from tests.supervisor.worktrees.helpers import add_submodule
from tests.support.programs import needs
from tests.support.scripts import finish, shell

UNUSUAL = {
    "status.showUntrackedFiles": "no",
    "merge.autoStash": "true",
    "merge.ff": "false",
    "merge.verifySignatures": "true",
    "merge.renames": "false",
    "branch.main.mergeOptions": "--squash",
    "commit.cleanup": "strip",
    "core.commentChar": "W",
    "diff.noprefix": "true",
    "i18n.commitEncoding": "ISO-8859-1",
}


def test_uncommitted_work_survives_and_stays_out_of_the_commit_whatever_the_config(project):
    project.commit({"three.txt": "three\n"})
    for name, value in UNUSUAL.items():
        project.git("config", name, value)
    task = wrote(project, {"one.txt": "agent\n"})
    project.commit({"later.txt": "later\n"})
    project.write({"two.txt": "staged\n"})
    project.git("add", "two.txt")
    project.write({"two.txt": "and more\n", "three.txt": "unstaged\n", "new.txt": "untracked\n", ".env": "ignored\n"})
    status, files = project.git("status", "--porcelain", "-uall"), files_in(project.repo)
    land(project, task)
    assert project.git("status", "--porcelain", "-uall") == status
    assert project.git("show", ":two.txt") == "staged"
    assert files_in(project.repo) == files | {"one.txt": b"agent\n"}
    assert project.git("diff-tree", "--name-only", "HEAD~", "HEAD") == "one.txt"
    assert (subjects(project)[0], project.git("stash", "list")) == (task.title, "")


def test_each_kind_of_overlap_is_refused_by_name(project):
    project.commit(dict.fromkeys(["edited", "staged"], "old\n"))
    same = ["edited", "staged", "untracked"]
    task = wrote(project, dict.fromkeys([*same, "plain/new.txt", "folder"], "agent\n"))
    mine = [*same, "plain", "folder/mine.txt"]
    project.write(dict.fromkeys(mine, "mine\n"))
    project.git("add", "staged")
    result = refused(project, task)
    assert f": {', '.join(sorted(mine))}. Commit it" in result.refusal
    assert not result.resolvable


def test_an_edit_that_git_was_told_to_overlook_is_refused_by_name(project):
    task = wrote(project, {"one.txt": "agent\n"})
    project.write({"one.txt": "mine\n"})
    project.git("update-index", "--assume-unchanged", "one.txt")
    result = refused(project, task)
    assert ("one.txt" in result.refusal, result.resolvable) == (True, False)


def test_an_ignored_file_is_never_overwritten(project):
    task = wrote(project, {".gitignore": "local/\n", ".env": "agent\n"})
    project.write({".env": "TOKEN=mine\n"})
    assert ".env" in refused(project, task).refusal


def test_files_may_become_folders_and_the_reverse(project):
    project.commit({"folder/inner.txt": "x\n"})
    swap = "rm -r one.txt folder && mkdir one.txt && echo a > one.txt/inner && echo b > folder"
    task = project.done(shell(swap), finish())
    land(project, task)
    assert (project.read("one.txt/inner"), project.read("folder")) == ("a\n", "b\n")


def test_a_checkout_in_the_middle_of_something_is_refused(project):
    task = wrote(project, {"new.txt": "agent\n"})
    project.git("switch", "--quiet", "--create", "side")
    project.commit({"one.txt": "side\n"})
    project.git("switch", "--quiet", "main")
    project.commit({"one.txt": "main\n"})
    for operation in ("merge", "rebase", "cherry-pick"):
        subprocess.run(["git", operation, "side"], cwd=project.repo, env=project.env, capture_output=True)
        assert f"middle of a {operation}" in refused(project, task).refusal
        project.git(operation, "--abort")


def test_a_held_index_is_left_to_its_holder(project):
    task = wrote(project, {"one.txt": "agent\n"})
    lock = project.repo / ".git/index.lock"
    lock.touch()
    assert "index.lock" in refused(project, task).refusal
    lock.unlink()
    land(project, task)


def test_a_held_branch_leaves_the_files_as_they_were(project):
    if (project.repo / ".git/reftable").exists():
        pytest.skip("a reftable has no lock for one branch")
    task = wrote(project, {"one.txt": "agent\n", "deep/new.txt": "agent\n"})
    (project.repo / ".git/refs/heads/main.lock").touch()
    assert "main.lock" in refused(project, task).refusal
    assert project.git("status", "--porcelain") == ""


def test_a_filter_that_fails_halfway_leaves_the_files_as_they_were(project):
    task = wrote(project, {"a.txt": "agent\n", "one.txt": "agent\n", "z.big": "agent\n"})
    project.commit({".gitattributes": "*.big filter=store\n"})
    smudge = program(project.folder / "smudge", "echo the store is down >&2; exit 1")
    for name, value in {"smudge": str(smudge), "clean": "cat", "required": "true"}.items():
        project.git("config", f"filter.store.{name}", value)
    assert "the store is down" in refused(project, task).refusal
    assert project.git("status", "--porcelain") == ""


def test_a_sparse_checkout_stays_sparse(project):
    project.commit({"near/a.txt": "a\n", "far/b.txt": "b\n"})
    task = wrote(project, {"near/a.txt": "agent\n", "far/b.txt": "agent\n"})
    project.git("sparse-checkout", "set", "near")
    land(project, task)
    assert (project.read("near/a.txt"), project.git("show", "main:far/b.txt")) == ("agent\n", "agent")
    assert not (project.repo / "far").exists()
    assert project.git("status", "--porcelain") == ""


def test_a_checkout_with_a_separate_git_directory(project):
    project.git("init", "--quiet", "--separate-git-dir", str(project.folder / "elsewhere.git"))
    land(project, wrote(project, {"one.txt": "agent\n"}))
    assert (project.read("one.txt"), project.git("status", "--porcelain")) == ("agent\n", "")


@needs("git-lfs")
def test_large_files_land_whole(project):
    project.git("lfs", "install", "--local")
    project.commit({".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n", "old.bin": "old\n"})
    task = wrote(project, {"new.bin": "agent\n"}, check="! grep oid old.bin")
    project.commit({"old.bin": "later\n"})
    land(project, task)
    assert (project.read("new.bin"), project.git("status", "--porcelain")) == ("agent\n", "")
    assert project.git("show", "main:new.bin").startswith("version ")


def test_a_submodule_that_the_target_moved_is_checked_as_it_will_land(project):
    library = project.folder / "library"
    project.git("clone", "--quiet", str(project.repo), str(library))
    project.git("config", "--global", "protocol.file.allow", "always")
    project.git("submodule", "--quiet", "add", str(library), "lib")
    project.git("commit", "--quiet", "-m", "Add the library")
    task = wrote(project, {"one.txt": "agent\n"}, check="test -e lib/two.txt")
    project.git("rm", "--quiet", "two.txt", cwd=library)
    project.git("-c", "user.name=T", "-c", "user.email=t@example.invalid", "commit", "-qm", "Drop it", cwd=library)
    project.git("submodule", "--quiet", "update", "--remote")
    project.git("commit", "--quiet", "--all", "-m", "Update the library")
    result = refused(project, task)
    assert ("check fails" in result.refusal, result.task.tree) == (True, task.tree)


def test_odd_names_links_and_line_ends_come_back_after_a_check(project):
    project.commit({".gitattributes": "*.txt text eol=crlf\n"})
    task = wrote(project, {"right": "x\n"}, check="test ! -e link")
    own = files_in(task.worktree)
    (project.repo / "link").symlink_to("one.txt")
    (project.repo / "two.txt").unlink()
    project.write({"one.txt": "later\r\n", "-[a]*\n文/x y": "x\n", "empty": ""})
    project.git("add", "--all")
    project.git("commit", "--quiet", "-m", "Change much")
    assert refused(project, task).task.tree == task.tree
    assert files_in(task.worktree) == own


@pytest.mark.parametrize("instead", ["echo x > library", "ln -s one.txt library"])
def test_a_submodule_that_becomes_a_file_does_not_take_the_users_edits_along(project, instead):
    add_submodule(project)
    task = project.done(shell(f"git rm -q library; {instead}"), finish())
    project.write({"library/code.txt": "mine\n"})
    assert "library/code.txt" in refused(project, task).refusal
    project.git("submodule", "deinit", "--force", "library")
    land(project, task)
