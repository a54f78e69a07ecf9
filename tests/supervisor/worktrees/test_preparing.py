"""A worktree is ready before the first request, and comes back when it is lost."""

import shutil
from pathlib import Path

import pytest

from sessions.events import Notice
from tests.supervisor.worktrees.helpers import (
    add_submodule,
    another_round,
    assert_nothing_left,
    collect_garbage,
    hook,
    in_worktree,
    put,
    read,
    trust,
)
from tests.support.programs import needs
from tests.support.project import eventually, is_running
from tests.support.scripts import finish, shell, write


def test_included_files_are_copies(project):
    outside = project.folder / "secret"
    outside.write_text("shared\n")
    project.write({".worktreeinclude": "\ufeff.env\r\nlocal/\r\nnotes.txt\r\n", "local/a b/c.txt": "c\n"})
    project.write({"notes.txt": "not ignored\n"})
    (project.repo / ".env").symlink_to(outside)
    (project.repo / "local/link").symlink_to("a b/c.txt")
    task = project.done(shell("echo changed >> .env; echo changed >> local/link"), finish())
    assert (read(task, ".env"), read(task, "local/a b/c.txt")) == ("shared\nchanged\n", "c\nchanged\n")
    assert (outside.read_text(), project.read("local/a b/c.txt")) == ("shared\n", "c\n")
    assert task.diff.files == 0
    assert any("notes.txt" in notice.text for notice in project.events(task, Notice))


def test_a_failed_setup_stops_the_task_before_any_request(project):
    runs, mended = project.folder / "runs", project.folder / "mended"
    trust(project, f'setup = "echo run >> {runs}; test -e {mended} || {{ echo no network; false; }}"')
    script = project.model.script(finish())
    task = project.rest(project.start(script), "failed")
    assert "no network" in task.error and not script.seen
    mended.touch()
    another_round(project, another_round(project, task))
    assert runs.read_text() == "run\nrun\n"


def test_a_failing_hook_leaves_nothing(project):
    failing = hook(project, "post-checkout", "echo the hook says no >&2; exit 1")
    task = project.rest(project.start(project.model.script(finish())), "failed")
    assert "the hook says no" in task.error
    assert_nothing_left(project, task)
    assert project.git("for-each-ref", "refs/agent-view") == ""
    failing.unlink()
    assert read(another_round(project, task), "one.txt") == "one\n"


def test_a_required_filter_without_its_program_leaves_nothing(project):
    project.commit({".gitattributes": "*.txt filter=large\n"})
    project.git("config", "filter.large.process", "no-such-program filter-process")
    project.git("config", "filter.large.required", "true")
    task = project.rest(project.start(project.model.script(finish())), "failed")
    assert "no-such-program" in task.error
    assert_nothing_left(project, task)


def test_stop_ends_a_hook_that_hangs(project):
    pid_file = project.folder / "pid"
    hanging = hook(project, "post-checkout", f"echo $$ > {pid_file}; exec sleep 600")
    task = project.start(project.model.script(finish()))
    pid = int(eventually(lambda: pid_file.exists() and pid_file.read_text()))
    assert project.client.stop(task.id).state == "stopped"
    eventually(lambda: not is_running(pid))
    assert_nothing_left(project, task)
    hanging.unlink()
    another_round(project, task)


def test_a_hooks_background_job_holds_nothing_up(project):
    release = project.folder / "release"
    hook(project, "post-checkout", f"(until test -e {release}; do sleep 0.1; done) &")
    try:
        assert project.done(write("new.txt"), finish()).diff.files == 1
    finally:
        release.touch()


def test_submodules_come_from_the_users_copy(project):
    origin = add_submodule(project)
    project.write({"library/code.txt": "unpushed\n"})
    project.git("commit", "--quiet", "--all", "-m", "Unpushed", cwd=project.repo / "library")
    project.git("commit", "--quiet", "--all", "-m", "Use it")
    config = project.read(".git/config")
    task = project.done(finish())
    assert (read(task, "library/code.txt"), task.diff.files) == ("unpushed\n", 0)
    assert in_worktree(project, task, "-C", "library", "remote", "get-url", "origin") == str(origin)
    assert project.read(".git/config") == config
    project.client.discard(task.id)
    assert_nothing_left(project, task)


def test_a_submodules_commit_that_the_user_never_fetched(project):
    origin = add_submodule(project)
    (origin / "code.txt").write_text("later\n")
    project.git("commit", "--quiet", "--all", "-m", "Later", cwd=origin)
    project.git("update-index", "--cacheinfo", f"160000,{project.git('rev-parse', 'HEAD', cwd=origin)},library")
    project.git("commit", "--quiet", "-m", "Move the submodule")
    project.git("config", "--global", "protocol.file.allow", "always")
    config = project.read(".git/config")
    assert read(project.done(finish()), "library/code.txt") == "later\n"
    assert project.read(".git/config") == config


@needs("git-lfs")
def test_large_file_storage(project):
    project.git("lfs", "install", "--local")
    project.commit({".gitattributes": "*.bin filter=lfs -text\n", "old.bin": "old content\n"})
    task = project.done(write("new.bin", "new content\n"), finish())
    assert (read(task, "old.bin"), task.diff.files) == ("old content\n", 1)
    assert project.git("show", f"{task.branch}:new.bin").startswith("version https://git-lfs")
    project.client.discard(task.id)
    assert read(project.client.restore(task.id), "new.bin") == "new content\n"


def test_a_sparse_checkout_deletes_nothing(project):
    project.commit({"near/a.txt": "a\n", "far/b.txt": "b\n"})
    project.git("sparse-checkout", "set", "--sparse-index", "near")
    task = project.done(write("elsewhere/new.txt"), finish())
    assert [file.path for file in project.client.diff(task.id).files] == ["elsewhere/new.txt"]
    project.client.discard(task.id)
    project.client.restore(task.id)
    assert [file.path for file in project.client.diff(task.id).files] == ["elsewhere/new.txt"]


@pytest.mark.parametrize("pruned", [False, True])
def test_a_deleted_worktree_is_rebuilt(project, pruned):
    task = project.done(write("work.txt"), finish())
    shutil.rmtree(task.worktree)
    if pruned:
        project.git("worktree", "prune")
        project.git("branch", "-D", task.branch)
        collect_garbage(project)
    assert project.client.task(task.id).missing
    assert "work.txt" in project.client.diff(task.id).text
    task = another_round(project, task)
    assert (task.missing, read(task, "work.txt")) == (False, "x\n")
    assert in_worktree(project, task, "status", "--porcelain", "--branch") == f"## {task.branch}"


def test_files_outlive_the_loss_of_the_git_file(project):
    task = project.done(write("work.txt"), finish())
    Path(task.worktree, ".git").unlink()
    for name in ("one.txt", "later.txt", ".env"):
        put(task, name, "by hand\n")
    assert project.client.task(task.id).missing
    task = another_round(project, task)
    assert [read(task, name) for name in ("work.txt", "one.txt", "later.txt", ".env")] == ["x\n", *["by hand\n"] * 3]
    assert task.diff.files == 3


def test_commits_made_to_the_branch_elsewhere_are_kept(project):
    task = project.done(write("work.txt"), finish())
    project.git("worktree", "remove", task.worktree)
    project.git("switch", "--quiet", task.branch)
    project.commit({"work.txt": "improved\n"})
    project.client.continue_(task.id, "More")
    assert str(project.repo) in project.rest(task, "failed").error
    project.git("switch", "--quiet", "main")
    assert read(another_round(project, task), "work.txt") == "improved\n"


def test_a_branch_that_the_user_is_rebasing_is_left_alone(project):
    task = project.done(write("work.txt"), finish())
    project.git("worktree", "remove", task.worktree)
    project.git("-c", "sequence.editor=echo break >>", "rebase", "--interactive", "main", task.branch)
    project.commit({"work.txt": "improved\n"})
    project.client.continue_(task.id, "More")
    assert "middle of a rebase" in project.rest(task, "failed").error
    project.client.discard(task.id)
    project.git("rebase", "--continue")
    assert project.git("show", f"{task.branch}:work.txt") == "improved"


def test_a_task_that_waits_for_another_starts_from_its_merge(project):
    first = project.done(write("first.txt"), finish())
    second = project.start(project.model.script(write("second.txt"), finish()), after=first.id)
    assert project.client.merge(first.id)[0].refusal is None
    second = project.rest(second)
    assert (second.base, second.diff.files, read(second, "first.txt")) == (project.git("rev-parse", "main"), 1, "x\n")


def test_after_its_merge_a_task_starts_from_the_tip(project):
    task = project.done(write("one.txt", "first\n"), write(".env", "kept\n"), finish(), write("one.txt"), finish())
    assert project.client.merge(task.id)[0].refusal is None
    assert "+first" in project.client.diff(task.id).text
    tip = project.commit({"two.txt": "later\n"})
    task = another_round(project, task)
    assert (task.base, task.landed, task.diff.files) == (tip, None, 1)
    assert (read(task, "two.txt"), read(task, ".env")) == ("later\n", "kept\n")
    assert project.git("rev-parse", f"{task.branch}^") == tip
