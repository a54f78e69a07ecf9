"""A check that is not looking at the task's files does not make its row green."""

import shutil
from pathlib import Path

from sessions.events import Notice
from tests.environment.helpers import attempt
from tests.landing.helpers import files_in, land, refused
from tests.support.modes import enter, stand_in_for_bubblewrap
from tests.support.scripts import finish, write

WORK = write("total.sh", "total=2\n")


def test_a_check_that_runs_an_installed_copy_is_found_out(project, permissions):
    project.commit({"total.sh": "total=1\n"})
    (project.folder / "user/installed.sh").write_text("total=1\n")
    task, _ = attempt(project, WORK, check="sh ~/installed.sh", permissions=permissions)
    assert task.state == "done" and not task.ready and "passes even with total.sh broken" in task.doubt
    assert task.doubt in [notice.text for notice in project.events(task, Notice)]
    assert "untested" in project.cli("list").stdout
    assert Path(task.worktree, "total.sh").read_text() == "total=2\n"


def test_a_check_that_noticed_is_not_put_to_the_test_for_each_task(project):
    check = "echo >> ~/runs; sh total.sh"
    assert attempt(project, WORK, check=check)[0].ready and attempt(project, WORK, check=check)[0].ready
    assert len((project.folder / "user/runs").read_text()) == 3


def test_changes_to_docs_and_tests_alone_are_not_doubted(project):
    task, _ = attempt(project, write("README.md"), write("tests/test_it.py"), write("docs/conf.py"), check="true")
    assert task.ready


def test_what_the_check_writes_about_broken_files_is_not_kept(project):
    task, _ = attempt(project, WORK, check="sh total.sh || { touch report.txt; echo mended > one.txt; false; }")
    assert task.ready and task.diff.files == 1
    assert files_in(task.worktree).keys() == {".gitignore", "one.txt", "two.txt", "total.sh"}
    assert Path(task.worktree, "one.txt").read_text() == "one\n"


def test_a_check_that_names_the_checkout_is_not_believed(project):
    task, _ = attempt(project, write("one.txt", "broken\n"), check=f"grep -q one {project.repo}/one.txt")
    assert not task.verified and "your checkout" in task.doubt
    assert "your checkout" in refused(project, task).refusal and project.read("one.txt") == "one\n"


def test_a_check_may_name_a_private_script_in_the_checkout(project):
    project.write({"local/check": "sh total.sh\n"})
    task, _ = attempt(project, WORK, check=f"sh {project.repo}/local/check")
    assert task.ready
    land(project, task)


def test_with_mounts_such_a_check_sees_the_task(project):
    options = {"check": f"grep -q mended {project.repo}/one.txt", "permissions": enter(project, "bubblewrap")}
    assert attempt(project, write("one.txt", "mended\n"), **options)[0].ready


def test_a_sandbox_that_fails_to_start_is_not_taken_for_a_check_that_noticed(project):
    permissions = enter(project, "bubblewrap")
    broken = f"grep -qs broken {project.home}/worktrees/*/total.sh"
    script = f'if {broken}; then echo "bwrap: No such file" >&2; exit 1; fi; exec {shutil.which("bwrap")} "$@"'
    stand_in_for_bubblewrap(project, script)
    started = project.start(project.model.script(WORK, finish()), check="true", permissions=permissions)
    task = project.rest(started, "failed")
    assert not task.verified and "The sandbox could not start a command" in task.error
    assert Path(task.worktree, "total.sh").read_text() == "total=2\n"
