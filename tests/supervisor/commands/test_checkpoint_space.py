"""A large file that only earlier checkpoints hold."""

import subprocess

import pytest

from sessions.errors import AgentViewError
from tests.supervisor.worktrees.helpers import collect_garbage, read
from tests.support.project import eventually
from tests.support.scripts import ask, finish, shell, write

SIZE = 2_000_000


@pytest.fixture
def shared_home(module_home):
    """Not that of other modules, since `clean` goes through all that a home has."""
    return module_home


def with_scratch_file(project, source="/dev/urandom"):
    """The task, and the id of that file's contents."""
    made = shell(f"head -c {SIZE} {source} > dump.bin; git hash-object dump.bin")
    script = project.model.script(made, shell("rm dump.bin"), write("work.txt"), finish())
    return project.rest(project.start(script)), script.seen[1].results[0]


def has(project, name):
    return not subprocess.run(["git", "cat-file", "-e", name], cwd=project.repo, env=project.env).returncode


def held(project, task):
    entries = (entry for entry in project.client.disk() if (entry.task, entry.kind) == (task.id, "checkpoints"))
    return [(entry.bytes > SIZE, entry.freeable) for entry in entries]


@pytest.mark.parametrize(("close", "reopen"), [("merge", "unmerge"), ("discard", "restore")])
def test_clean_shows_the_space_and_frees_it_once_the_task_is_closed(project, close, reopen):
    task, dump = with_scratch_file(project)
    lost = project.git("commit-tree", "-m", "The user's own, on no branch", "HEAD^{tree}")
    project.cli("clean", "--yes")
    assert held(project, task) == [(True, False)] and has(project, dump)

    getattr(project.client, close)(task.id)
    assert "checkpoints" in project.cli("clean", "--yes").stdout
    assert held(project, task) == [] and not has(project, dump) and has(project, lost)
    project.git("fsck", "--full", "--no-dangling")

    fork = project.client.fork(task.id, project.client.checkpoints(task.id)[0].number)
    assert read(fork, "work.txt") and len(project.client.checkpoints(fork.id)) == 1
    assert read(getattr(project.client, reopen)(task.id), "work.txt")
    with pytest.raises(AgentViewError, match="has no checkpoint 2"):
        project.client.rewind(task.id, 2)
    project.client.rewind(task.id, project.client.checkpoints(task.id)[0].number)


def test_what_the_repositorys_own_history_holds_is_never_deleted(project):
    (old := project.folder / "old.bin").write_bytes(subprocess.check_output(["head", "-c", str(SIZE), "/dev/urandom"]))
    (project.repo / "old.bin").write_bytes(old.read_bytes())
    project.git("add", "old.bin")
    project.git("commit", "--quiet", "-m", "Add it")
    project.git("rm", "--quiet", "old.bin")
    project.git("commit", "--quiet", "-m", "Remove it")
    task, dump = with_scratch_file(project, old)
    project.client.discard(task.id)
    project.client.clean([task.id])
    assert has(project, dump) and project.git("fsck", "--full", "--no-dangling") == ""


def test_a_client_that_is_not_shown_checkpoints_does_not_clean_them(project, first_install):
    task, dump = with_scratch_file(project)
    project.client.discard(task.id)
    assert "checkpoints" not in first_install.cli(project, "clean", "--yes") and has(project, dump)


def test_a_dropped_stash_and_a_commit_on_no_branch_outlast_it(project):
    task, dump = with_scratch_file(project)
    (project.repo / "dump.bin").write_bytes(
        subprocess.check_output(["git", "cat-file", "blob", dump], cwd=project.repo)
    )
    project.git("add", "dump.bin")
    project.git("stash")
    stash = project.git("rev-parse", "stash")
    project.git("stash", "drop")
    project.git("commit", "--quiet", "--allow-empty", "-m", "By hand", cwd=task.worktree)
    by_hand = project.git("rev-parse", task.branch)
    project.git("checkout", "--quiet", "HEAD^", cwd=task.worktree)
    project.client.discard(task.id)
    assert "git gc" in project.cli("clean", "--yes").stderr
    project.git("stash", "apply", stash)
    collect_garbage(project)
    assert has(project, by_hand)


def test_it_waits_while_another_task_is_at_work(project):
    task, _ = with_scratch_file(project)
    project.client.discard(task.id)
    project.start(project.model.script(shell("sleep 300")))
    assert held(project, task) == [(True, False)]


def test_the_forecasts_own_commits_of_the_file_do_not_keep_it(project):
    script = project.model.script(
        shell(f"head -c {SIZE} /dev/urandom > dump.bin"), ask(), shell("rm dump.bin"), finish()
    )
    task = project.rest(project.start(script), "needs_input")
    dump = project.git("hash-object", f"{task.worktree}/dump.bin")
    project.commit({"dump.bin": "the user's\n"})
    eventually(lambda: project.client.task(task.id).conflicts)
    project.client.continue_(task.id)
    project.client.discard(project.rest(task).id)
    assert project.client.clean([task.id]) > SIZE and not has(project, dump)
    assert project.git("fsck", "--full", "--no-dangling") == ""
    project.git("gc", "--quiet")
