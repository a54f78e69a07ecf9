"""Discard, restore and clean."""

import shutil
import tempfile
from pathlib import Path

import pytest

from sessions.client import AgentViewError
from sessions.events import Notice
from tests.supervisor.worktrees.helpers import (
    add_submodule,
    another_round,
    assert_nothing_left,
    branches,
    collect_garbage,
    in_worktree,
    put,
    read,
    trust,
)
from tests.support.project import eventually, is_running
from tests.support.scripts import ask, finish, shell, write


def test_everything_but_caches_comes_back(project):
    project.commit({".gitignore": ".env\nlocal/\nnode_modules/\n"})
    task = project.done(write("work.txt"), shell("rm two.txt; chmod +x work.txt"), finish(), check="true")
    tip = project.git("rev-parse", task.branch)
    by_hand = {"mine.txt": "mine\n", ".env": "secret\n", "local/deep/data.db": "rows\n"}
    for name, text in {**by_hand, "node_modules/left-pad/index.js": ""}.items():
        put(task, name, text)
    Path(task.worktree, "local/link").symlink_to(project.repo)
    Path(task.worktree, "local/deep").chmod(0o555)

    preview = project.client.preview_discard(task.id)
    assert [file.path for file in preview.files] == ["mine.txt", "two.txt", "work.txt"]
    assert (preview.ignored, preview.caches) == ((".env", "local/"), ("node_modules/",))
    assert project.client.discard(task.id).state == "discarded"
    assert_nothing_left(project, task)
    collect_garbage(project)
    assert "+mine" in project.client.diff(task.id).text

    task = project.client.restore(task.id)
    assert (task.state, task.verified, project.git("rev-parse", task.branch)) == ("done", False, tip)
    assert {name: read(task, name) for name in by_hand} == by_hand
    assert Path(task.worktree, "local/link").readlink() == project.repo
    assert not Path(task.worktree, "node_modules").exists()
    assert in_worktree(project, task, "status", "--porcelain") == "A  mine.txt"


def test_an_edit_that_git_was_told_to_overlook_comes_back(project):
    task = project.done(shell("git update-index --assume-unchanged one.txt; echo local > one.txt"), finish())
    project.client.discard(task.id)
    assert read(project.client.restore(task.id), "one.txt") == "local\n"


def test_a_task_at_work_is_stopped_first(project):
    pid_file = project.folder / "pid"
    task = project.start(project.model.script(shell(f"echo x > half.txt; echo $$ > {pid_file}; sleep 600"), finish()))
    pid = int(eventually(lambda: pid_file.exists() and pid_file.read_text()))
    project.client.discard(task.id)
    assert not is_running(pid)
    task = project.client.restore(task.id)
    assert (task.state, read(task, "half.txt")) == ("stopped", "x\n")


def test_a_task_that_never_had_a_worktree(project):
    first = project.rest(project.start(project.model.script(ask())), "needs_input")
    task = project.start(project.model.script(finish()), after=first.id)
    assert project.client.diff(task.id).files == project.client.preview_discard(task.id).files == ()
    project.client.discard(task.id)
    assert project.client.restore(task.id).state == "stopped"
    assert_nothing_left(project, task)


def test_discard_and_restore_each_apply_once(project):
    task = project.done(finish())
    with pytest.raises(AgentViewError, match="was not discarded"):
        project.client.restore(task.id)
    project.client.discard(task.id)
    with pytest.raises(AgentViewError, match="already discarded"):
        project.client.discard(task.id)


def test_a_missing_worktree_can_be_discarded_and_no_other_is_pruned(project):
    users = project.folder / "unplugged"
    project.git("worktree", "add", "--quiet", str(users))
    shutil.rmtree(users)
    task = project.done(write("work.txt"), finish())
    shutil.rmtree(task.worktree)
    assert not project.client.discard(task.id).missing
    assert_nothing_left(project, task)
    assert str(users) in project.git("worktree", "list")
    assert read(project.client.restore(task.id), "work.txt") == "x\n"


def test_the_files_outlive_their_repository(project):
    task = project.done(write("work.txt"), finish())
    shutil.rmtree(project.repo / ".git")
    project.client.discard(task.id)
    assert (project.home / "trash" / task.id / "files/work.txt").read_text() == "x\n"
    with pytest.raises(AgentViewError, match="is gone"):
        project.client.restore(task.id)


def test_a_branch_that_took_the_name_is_left_alone(project):
    task = project.done(write("work.txt"), finish(), branch="fix")
    project.client.discard(task.id)
    project.git("branch", "fix")
    task = project.client.restore(task.id)
    assert (task.branch, read(task, "work.txt")) == ("fix-2", "x\n")
    project.client.discard(task.id)
    assert branches(project) == ["fix", "main"]


def test_teardown_runs_once_and_setup_again(project):
    log = project.folder / "log"
    trust(project, f'setup = "echo up >> {log}"\nteardown = "echo down >> {log}; rm one.txt; false"')
    task = project.done(write("one.txt", "work\n"), finish())
    project.client.discard(task.id)
    task = another_round(project, project.client.restore(task.id))
    assert (log.read_text().split(), read(task, "one.txt")) == (["up", "down", "up"], "work\n")

    project.write({".agent-view.toml": f'teardown = "echo untrusted >> {log}"'})
    project.client.discard(task.id)
    assert "untrusted" not in log.read_text()
    assert "agent-view trust" in project.events(task, Notice)[-1].text


def test_a_commit_that_only_a_submodule_has_blocks_removal(project):
    add_submodule(project)
    task = project.done(shell("cd library; echo more >> code.txt; git commit -am More"), finish())
    assert "nowhere else" in project.client.preview_discard(task.id).obstacle
    with pytest.raises(AgentViewError, match="nowhere else"):
        project.client.discard(task.id)
    in_worktree(project, task, "-C", "library", "push", "--quiet", "origin", "HEAD:refs/heads/more")
    project.git("config", "--global", "protocol.file.allow", "always")
    project.client.discard(task.id)
    assert read(project.client.restore(task.id), "library/code.txt") == "library\nmore\n"


def test_edits_in_a_submodule_come_back(project):
    add_submodule(project)
    task = project.done(shell("cd library; echo edit | tee code.txt new.txt rows.db; git add new.txt"), finish())
    project.client.discard(task.id)
    project.client.restore(task.id)
    assert [read(task, f"library/{name}") for name in ("code.txt", "new.txt", "rows.db")] == ["edit\n"] * 3


def test_clean_frees_only_what_closed_tasks_left(project):
    steps = write("work.txt"), shell("seq 50000 | tee .env"), finish()
    kept, gone = project.done(*steps), project.done(*steps)
    project.client.discard(gone.id)
    entries = [entry for entry in project.client.disk() if entry.task in (kept.id, gone.id)]
    assert {(entry.task, entry.kind, entry.freeable) for entry in entries} == {
        (kept.id, "worktree", False),
        (kept.id, "output", False),
        (gone.id, "trash", True),
        (gone.id, "output", True),
    }
    assert project.client.clean([kept.id, gone.id]) == sum(entry.bytes for entry in entries if entry.freeable)
    assert Path(kept.worktree, ".env").exists()
    assert read(project.client.restore(gone.id), "work.txt") == "x\n"
    assert not Path(gone.worktree, ".env").exists()


def test_a_file_saved_by_an_editor_after_the_discard_is_kept(project):
    task = project.done(write("work.txt"), finish())
    project.client.discard(task.id)
    put(task, "one.txt", "saved late\n")
    project.client.restore(task.id)
    assert (read(task, "work.txt"), read(task, "one.txt")) == ("x\n", "saved late\n")


def test_a_restored_task_is_set_up_before_its_merge_is_checked(project):
    trust(project, 'setup = "mkdir node_modules"\ncheck = "test -d node_modules"')
    task = project.done(write("work.txt"), finish())
    project.client.discard(task.id)
    project.commit({"two.txt": "later\n"})
    project.client.restore(task.id)
    assert project.client.merge(task.id)[0].refusal is None


def test_files_under_a_link_to_a_commit_that_no_submodule_declares_come_back(project):
    project.git("update-index", "--add", "--cacheinfo", f"160000,{project.git('rev-parse', 'HEAD')},vendor")
    project.git("commit", "--quiet", "-m", "Add a repository by accident")
    task = project.done(write("vendor/work.txt"), finish())
    project.client.discard(task.id)
    assert read(project.client.restore(task.id), "vendor/work.txt") == "x\n"


@pytest.mark.skipif(not Path("/dev/shm").is_dir(), reason="needs a second file system")
def test_a_repository_on_another_disk_than_the_trash(project):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as disk:
        project.repo = Path(shutil.move(project.repo, disk))
        add_submodule(project)
        task = project.done(write("work.txt"), finish())
        shutil.rmtree(task.worktree)
        project.client.discard(task.id)
        assert list((project.home / "trash" / task.id).glob("repositories-*/modules/library/HEAD"))
        assert read(project.client.restore(task.id), "library/code.txt") == "library\n"


@pytest.mark.parametrize("pushed", [True, False])
def test_the_files_outlive_a_fresh_clone_in_place_of_their_repository(project, pushed):
    origin = project.folder / "origin"
    project.git("clone", "--quiet", "--bare", ".", str(origin))
    if not pushed:
        project.commit({"two.txt": "unpushed\n"})
    task = project.done(write("work.txt"), finish())
    shutil.rmtree(project.repo)
    project.git("clone", "--quiet", str(origin), str(project.repo), cwd=project.folder)
    assert project.client.preview_discard(task.id).obstacle is None
    project.client.discard(task.id)
    assert (project.home / "trash" / task.id / "files/work.txt").read_text() == "x\n"
