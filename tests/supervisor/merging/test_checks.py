"""The check runs on the very tree that lands."""

from pathlib import Path

from sessions.events import CheckRan
from tests.supervisor.merging.helpers import Gate, files_in, in_background, land, refused, wrote
from tests.support.scripts import finish, shell, write

APART = "test ! -e left -o ! -e right"


def merge_checks(project, task):
    return [ran for ran in project.events(task, CheckRan) if ran.purpose == "merge"]


def test_a_verified_tree_is_not_checked_again(project):
    task = wrote(project, {"one.txt": "agent\n"}, check="true")
    land(project, task)
    assert merge_checks(project, task) == []


def test_a_lapsed_check_runs_again(project):
    task = wrote(project, {"one.txt": "good\n"}, check="grep good one.txt")
    Path(task.worktree, "one.txt").write_text("bad\n")
    result = refused(project, task)
    assert (result.resolvable, result.task.verified) == (True, False)
    Path(task.worktree, "one.txt").write_text("good again\n")
    assert land(project, task).verified


def test_tasks_that_fail_together_never_both_land(project):
    left, right = (wrote(project, {name: "x\n"}, check=APART) for name in ("left", "right"))
    land(project, left)
    own = files_in(right.worktree)
    after = refused(project, right).task
    assert files_in(right.worktree) == own
    assert project.git("status", "--porcelain", cwd=right.worktree) == ""
    assert (after.tree, after.base, after.verified) == (right.tree, right.base, True)


def test_dependencies_that_name_the_worktree_see_the_merged_tree(project):
    install = 'mkdir .venv && echo "grep later $PWD/two.txt || test ! -e .venv/strict" > .venv/test'
    task = project.done(shell(install), write("one.txt", "agent\n"), finish(), check="sh .venv/test")
    Path(task.worktree, ".venv/strict").touch()
    project.commit({"two.txt": "later\n"})
    land(project, task)
    (ran,) = merge_checks(project, task)
    assert ran.tree == project.git("rev-parse", "main^{tree}")


def test_the_tasks_ignored_files_are_kept_when_the_target_tracks_their_names(project):
    task = project.done(write(".env", "precious\n"), write("one.txt", "agent\n"), finish(), check="true")
    project.write({".env": "tracked now\n"})
    project.git("add", "--force", ".env")
    project.git("commit", "--quiet", "-m", "Track it")
    land(project, task)
    assert project.read(".env") == "tracked now\n"
    assert (project.home / "trash" / task.id / "files/.env").read_text() == "precious\n"


def checking(project, check="true"):
    """A merge that is held up in its check."""
    gate = Gate(project)
    task = wrote(project, {"right": "x\n"}, check=f"{gate.line}; {check}")
    project.commit({"two.txt": "later\n"})
    gate.shut()
    merge = in_background(project.client.merge, task.id)
    gate.reached()
    return task, gate, merge


def test_a_target_that_moves_during_the_check_is_noticed(project):
    task, gate, merge = checking(project, APART)
    shown = project.client.task(task.id)
    assert (shown.merging.into, shown.activity.split()[0].rstrip(":")) == ("main", "Checking")
    assert [file.path for file in project.client.diff(task.id).files] == ["right"]
    tip = project.commit({"left": "x\n"})
    gate.open()
    assert "check fails" in merge.result(120)[0].refusal
    assert project.git("rev-parse", "main") == tip


def test_a_target_that_is_wound_back_during_the_check_stays_so(project):
    _, gate, merge = checking(project)
    project.git("reset", "--hard", "HEAD~")
    gate.open()
    assert merge.result(120)[0].refusal is None
    assert (project.read("two.txt"), project.read("right")) == ("two\n", "x\n")


def test_a_check_that_writes_on_every_run_still_lets_the_task_land(project):
    task = wrote(project, {"one.txt": "agent\n"}, check="echo ran >> runs.log")
    land(project, task)
    assert merge_checks(project, task)[-1].tree == project.git("rev-parse", "main^{tree}")


def test_what_the_check_builds_and_only_the_target_ignores_does_not_land(project):
    task = wrote(project, {"one.txt": "agent\n"}, check="test ! -e build.sh || sh build.sh")
    project.commit({"build.sh": "mkdir -p dist && touch dist/bundle\n", ".gitignore": "dist/\n"})
    land(project, task)
    assert project.git("diff-tree", "-r", "--name-only", "HEAD~", "HEAD") == "one.txt"
