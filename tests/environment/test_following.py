"""The user renames a branch, moves a worktree, or moves the whole repository."""

import shutil
import threading
from pathlib import Path

import pytest

from sessions.client import Client
from tests.environment.helpers import activate, install_shop
from tests.supervisor.merging.helpers import land
from tests.supervisor.worktrees.helpers import add_submodule, another_round, branches, in_worktree, read, trust
from tests.support.modes import in_modes
from tests.support.project import eventually
from tests.support.scripts import finish, shell, together, write

TWO_ROUNDS = (write("first.txt"), finish(), write("second.txt"), finish())


def test_a_task_follows_its_renamed_branch(project):
    task, names = project.done(*TWO_ROUNDS), ["first", "feature/mine"]
    for name in names:
        in_worktree(project, task, "branch", "-m", name)
    assert project.client.task(task.id).branch == names[-1]
    another_round(project, task)
    assert branches(project) == sorted([names[-1], "main"]) and project.git("show", f"{names[-1]}:second.txt")
    land(project, task)
    assert branches(project) == ["main"]


def test_a_branch_of_the_users_is_never_taken_for_the_tasks(project):
    task = project.done(*TWO_ROUNDS)
    in_worktree(project, task, "switch", "--quiet", "--create", "develop")
    project.git("branch", "-D", task.branch)
    assert project.client.task(task.id).branch == task.branch
    project.client.discard(task.id)
    assert branches(project) == ["develop", "main"]


def test_a_task_follows_its_moved_worktree_until_it_is_put_away(project):
    task, place = project.done(*TWO_ROUNDS), project.folder / "elsewhere"
    project.git("worktree", "move", task.worktree, str(place))
    shown = project.client.task(task.id)
    assert (shown.worktree, shown.missing) == (str(place), False)
    assert read(another_round(project, task), "second.txt") and not Path(task.worktree).exists()
    assert [found.id for found in Client(place, project.env).tasks()] == [task.id]

    project.client.discard(task.id)
    place.mkdir()
    (place / "mine.txt").touch()
    assert project.client.restore(task.id).worktree == task.worktree and (place / "mine.txt").exists()


def test_both_can_move_while_it_runs(project):
    moved, place = threading.Event(), project.folder / "elsewhere"
    then = together(write("written.txt"), shell("touch run.txt"))
    script = project.model.script(lambda _: moved.wait(60) and then, finish())
    task = project.start(script)
    eventually(lambda: script.seen)
    project.git("worktree", "move", task.worktree, str(place))
    project.git("branch", "-m", task.branch, "mine")
    moved.set()
    assert project.rest(task).diff.files == 2 and project.git("show", "mine:written.txt")
    assert not Path(task.worktree).exists()


@pytest.mark.parametrize("restart", [False, pytest.param(True, marks=pytest.mark.supervisors)])
def test_tasks_grants_and_trust_follow_a_renamed_repository(request, restart):
    project = request.getfixturevalue("lone" if restart else "project")
    add_submodule(project)
    trust(project, 'check = "git -C library status"')
    asking = project.rest(
        project.start(project.model.script(shell("echo a"), finish()), permissions="ask"), "needs_input"
    )
    project.client.approve(asking.id, always=True)
    project.client.discard(project.rest(asking).id)
    task = project.done(*TWO_ROUNDS)
    if restart:
        project.client.stop_supervisor()
    for name in ("renamed", "repo", "deeper/again"):
        (project.folder / name).parent.mkdir(exist_ok=True)
        project.repo = project.repo.rename(project.folder / name)
        assert project.client.task(task.id).repo == str(project.repo)
    assert [found.id for found in project.client.tasks(closed=True)] == [asking.id, task.id]
    assert project.client.grants() == ["echo"] and project.client.repository().trusted
    assert another_round(project, task).verified and project.client.restore(asking.id).state == "done"
    land(project, task)
    assert project.read("second.txt")


@in_modes("unconfined", "bubblewrap")
def test_a_check_still_tests_the_tasks_code_after_its_worktree_has_moved(project, permissions):
    install_shop(project, project.repo / ".venv")
    activate(project, project.repo / ".venv")
    task = project.done(
        write("src/shop/__init__.py", "TOTAL = 2\n"), finish(), check="run-tests", permissions=permissions
    )
    project.git("worktree", "move", task.worktree, str(place := project.folder / "elsewhere"))
    assert project.client.check(task.id).passed
    (place / "src/shop/__init__.py").write_text("TOTAL = 30\n")
    assert not project.client.check(task.id).passed


def test_a_copy_takes_the_tasks_only_once_the_original_is_deleted(project):
    task = project.done(write("new.txt"), finish())
    copy = Client(shutil.copytree(project.repo, project.folder / "copy"), project.env)
    assert copy.tasks() == [] and project.client.task(task.id).repo == str(project.repo)
    shutil.rmtree(project.repo)
    project.repo = copy.folder
    assert [found.id for found in copy.tasks()] == [task.id]


def test_a_backup_takes_only_what_it_has_and_gives_it_back(project):
    older = project.done(write("older.txt"), finish())
    backup = Client(shutil.copytree(project.repo, project.folder / "backup"), project.env)
    newer = project.done(write("newer.txt"), finish())
    away = project.repo.rename(project.folder / "away")
    assert [task.id for task in backup.tasks()] == [older.id]
    away.rename(project.repo)
    assert [result.refusal for result in project.client.merge(older.id, newer.id)] == [None, None]
    assert project.read("older.txt") and project.read("newer.txt") and not (backup.folder / "older.txt").exists()


def test_tasks_follow_a_repository_that_left_a_link_behind(project):
    task = project.done(write("new.txt"), finish())
    project.repo.symlink_to(project.repo.rename(project.folder / "renamed"))
    assert [found.id for found in project.client.tasks()] == [task.id]
    land(project, task)
