"""A large file that only earlier checkpoints hold."""

import subprocess

import pytest

from sessions.errors import AgentViewError
from tests.supervisor.worktrees.helpers import collect_garbage, read
from tests.support.project import eventually
from tests.support.scripts import ask, finish, shell, write

SIZE = 2_000_000


def with_scratch_file(project, source="/dev/urandom"):
    """The task, and the id of that file's contents."""
    made = shell(f"head -c {SIZE} {source} > dump.bin; git hash-object dump.bin")
    script = project.model.script(made, shell("rm dump.bin"), write("work.txt"), finish())
    return project.rest(project.start(script)), script.seen[1].results[0]


def has(project, name):
    return not subprocess.run(["git", "cat-file", "-e", name], cwd=project.repo, env=project.env).returncode


def held(project):
    return [(entry.bytes > SIZE, entry.freeable) for entry in project.client.disk() if entry.kind == "checkpoints"]


@pytest.mark.parametrize(("close", "reopen"), [("merge", "unmerge"), ("discard", "restore")])
def test_clean_shows_the_space_and_frees_it_once_the_task_is_closed(lone, close, reopen):
    task, dump = with_scratch_file(lone)
    lost = lone.git("commit-tree", "-m", "The user's own, on no branch", "HEAD^{tree}")
    lone.cli("clean", "--yes")
    assert held(lone) == [(True, False)] and has(lone, dump)

    getattr(lone.client, close)(task.id)
    assert "checkpoints" in lone.cli("clean", "--yes").stdout
    assert held(lone) == [] and not has(lone, dump) and has(lone, lost)
    lone.git("fsck", "--full", "--no-dangling")

    fork = lone.client.fork(task.id, lone.client.checkpoints(task.id)[0].number)
    assert read(fork, "work.txt") and len(lone.client.checkpoints(fork.id)) == 1
    assert read(getattr(lone.client, reopen)(task.id), "work.txt")
    with pytest.raises(AgentViewError, match="has no checkpoint 2"):
        lone.client.rewind(task.id, 2)
    lone.client.rewind(task.id, lone.client.checkpoints(task.id)[0].number)


def test_what_the_repositorys_own_history_holds_is_never_deleted(lone):
    (old := lone.folder / "old.bin").write_bytes(subprocess.check_output(["head", "-c", str(SIZE), "/dev/urandom"]))
    (lone.repo / "old.bin").write_bytes(old.read_bytes())
    lone.git("add", "old.bin")
    lone.git("commit", "--quiet", "-m", "Add it")
    lone.git("rm", "--quiet", "old.bin")
    lone.git("commit", "--quiet", "-m", "Remove it")
    task, dump = with_scratch_file(lone, old)
    lone.client.discard(task.id)
    lone.client.clean([task.id])
    assert has(lone, dump) and lone.git("fsck", "--full", "--no-dangling") == ""


def test_a_client_that_is_not_shown_checkpoints_does_not_clean_them(lone, first_install):
    task, dump = with_scratch_file(lone)
    lone.client.discard(task.id)
    assert "checkpoints" not in first_install.cli(lone, "clean", "--yes") and has(lone, dump)


def test_a_dropped_stash_and_a_commit_on_no_branch_outlast_it(lone):
    task, dump = with_scratch_file(lone)
    (lone.repo / "dump.bin").write_bytes(subprocess.check_output(["git", "cat-file", "blob", dump], cwd=lone.repo))
    lone.git("add", "dump.bin")
    lone.git("stash")
    stash = lone.git("rev-parse", "stash")
    lone.git("stash", "drop")
    lone.git("commit", "--quiet", "--allow-empty", "-m", "By hand", cwd=task.worktree)
    by_hand = lone.git("rev-parse", task.branch)
    lone.git("checkout", "--quiet", "HEAD^", cwd=task.worktree)
    lone.client.discard(task.id)
    assert "git gc" in lone.cli("clean", "--yes").stderr
    lone.git("stash", "apply", stash)
    collect_garbage(lone)
    assert has(lone, by_hand)


def test_it_waits_while_another_task_is_at_work(lone):
    task, _ = with_scratch_file(lone)
    lone.client.discard(task.id)
    lone.start(lone.model.script(shell("sleep 300")))
    assert held(lone) == [(True, False)]


def test_the_forecasts_own_commits_of_the_file_do_not_keep_it(lone):
    script = lone.model.script(shell(f"head -c {SIZE} /dev/urandom > dump.bin"), ask(), shell("rm dump.bin"), finish())
    task = lone.rest(lone.start(script), "needs_input")
    dump = lone.git("hash-object", f"{task.worktree}/dump.bin")
    lone.commit({"dump.bin": "the user's\n"})
    eventually(lambda: lone.client.task(task.id).conflicts)
    lone.client.continue_(task.id)
    lone.client.discard(lone.rest(task).id)
    assert lone.client.clean([task.id]) > SIZE and not has(lone, dump)
    assert lone.git("fsck", "--full", "--no-dangling") == ""
    lone.git("gc", "--quiet")
