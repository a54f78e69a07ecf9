"""A worktree that is locked, or has something mounted in it."""

from pathlib import Path

import pytest

from sessions.client import AgentViewError
from sessions.events import Notice
from sessions.workspace.worktree import trash
from tests.support.mounting import mounted
from tests.support.scripts import finish, write


def assert_discard_is_refused(project, task, *words):
    with pytest.raises(AgentViewError) as refusal:
        project.client.discard(task.id)
    assert all(word in str(refusal.value) for word in words)
    assert project.client.preview_discard(task.id).obstacle == str(refusal.value)


def assert_it_lands_and_stays(project, task, cause):
    project.cli("merge", task.id)
    assert project.git("show", "main:work.txt") and Path(task.worktree, "work.txt").exists()
    assert project.git("branch", "--list", task.branch)
    assert any("not tidied" in notice.text and cause in notice.text for notice in project.events(task, Notice))


def test_files_are_not_deleted_moved_or_counted_across_a_mount(tmp_path, data):
    (root := tmp_path / "root").mkdir()
    (root / "own").write_text("")
    (link := tmp_path / "link").symlink_to(tmp_path)
    (kept := tmp_path / "kept/a b/in").mkdir(parents=True)
    (kept / "rows.csv").write_text("older\n")
    with mounted(data, root / "a b/in"), mounted(data / "rows.csv", root / "file"):
        refused = [
            *(lambda path=path: trash.delete(path) for path in (root, link / "root", root / "a b/in")),
            *(
                lambda path=path: trash.move(root, tmp_path / "away", ["own", path])
                for path in (".", "a b/", "a b/in", "a b/in/rows.csv", "file")
            ),
            lambda: trash.put_back(tmp_path / "kept", root),
            lambda: trash.put_back(root, tmp_path / "away"),
        ]
        for attempt in refused:
            with pytest.raises(AgentViewError, match="Unmount"):
                attempt()
        assert trash.size(root) == trash.size(root / "a b/in") == 0
        trash.move(root, tmp_path / "away", ["own"])
        assert (tmp_path / "away/own").exists()


def test_a_mount_stops_a_discard_but_not_a_merge(lone, data):
    task = lone.done(write("work.txt"), finish(), check="test -e work.txt")
    lone.commit({"later.txt": "so that the check runs again\n"})
    with mounted(data, place := Path(task.worktree, "local/data")):
        assert_discard_is_refused(lone, task, str(place), "Unmount")
        assert_it_lands_and_stays(lone, task, "mounted")
        lone.cli("unmerge", task.id)
    assert lone.client.discard(task.id).state == "discarded"
    with mounted(data, lone.home / "trash" / task.id / "data"):
        (lone.home / "trash" / task.id / "own").write_text("own")
        lone.client.clean([task.id])
        assert [entry.freeable for entry in lone.client.disk() if entry.kind == "trash"] == [False]


def test_a_rewind_deletes_nothing_in_a_mount(lone, data):
    task = lone.done(write("work.txt"), finish())
    with mounted(data, Path(task.worktree, "not-ignored")), pytest.raises(AgentViewError, match="Unmount"):
        lone.client.rewind(task.id, 1)
    assert Path(task.worktree, "work.txt").exists()


def test_a_lock_stops_a_discard_but_not_a_merge(project):
    task = project.done(write("work.txt"), finish(), finish())
    project.git("worktree", "lock", "--reason", "on loan", task.worktree)
    assert_discard_is_refused(project, task, "on loan", f"git worktree unlock {task.worktree}")
    assert_it_lands_and_stays(project, task, "locked")
    project.cli("unmerge", task.id)
    assert_it_lands_and_stays(project, task, "locked")

    assert "git worktree unlock" in project.rest(project.client.continue_(task.id, "More"), "failed").error
    project.git("worktree", "unlock", task.worktree)
    project.rest(project.client.continue_(task.id, "More"))


def test_a_locked_worktree_that_is_away_keeps_its_registration(project):
    task = project.done(write("work.txt"), finish(), finish())
    project.git("worktree", "lock", task.worktree)
    away = Path(task.worktree).rename(project.folder / "removable")
    assert_discard_is_refused(project, task, "is locked", "not there")
    assert "is locked" in project.rest(project.client.continue_(task.id, "More"), "failed").error
    away.rename(task.worktree)
    assert project.git("branch", "--show-current", cwd=task.worktree) == task.branch


def test_the_lock_of_a_killed_git_holds_nothing(project):
    task = project.done(write("work.txt"), finish())
    project.git("worktree", "lock", "--reason", "initializing", task.worktree)
    project.client.discard(task.id)
    assert task.worktree not in project.git("worktree", "list")


def test_clean_puts_away_a_merged_tasks_worktree_once_it_is_unlocked(project):
    task = project.done(write("work.txt"), write(".env", "kept\n"), finish())
    project.git("worktree", "lock", task.worktree)
    assert_it_lands_and_stays(project, task, "locked")
    project.client.clean([task.id])
    assert Path(task.worktree).exists()
    project.git("worktree", "unlock", task.worktree)
    project.client.clean([task.id])
    assert not Path(task.worktree).exists() and Path(project.client.unmerge(task.id).worktree, ".env").exists()
