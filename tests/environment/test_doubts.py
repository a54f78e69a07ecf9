"""A check that is not looking at the task's files does not make its row green."""

import shutil
from pathlib import Path

from sessions.events import Notice
from tests.environment.helpers import attempt
from tests.supervisor.merging.helpers import files_in, land, refused
from tests.support.modes import enter, stand_in_for_bubblewrap
from tests.support.programs import needs
from tests.support.scripts import finish, shell, write

WORK = write("total.sh", "total=2\n")


def test_a_check_that_runs_an_installed_copy_is_found_out(project):
    project.commit({"total.sh": "total=1\n"})
    (project.folder / "user/installed.sh").write_text("total=1\n")
    task, _ = attempt(project, WORK, check="sh ~/installed.sh")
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


@needs("bwrap")
def test_with_mounts_such_a_check_sees_the_task(project):
    options = {"check": f"grep -q mended {project.repo}/one.txt", "permissions": enter(project, "bubblewrap")}
    assert attempt(project, write("one.txt", "mended\n"), **options)[0].ready


@needs("bwrap")
def test_a_sandbox_that_fails_to_start_is_not_taken_for_a_check_that_noticed(project):
    permissions = enter(project, "bubblewrap")
    broken = f"grep -qs broken {project.home}/worktrees/*/total.sh"
    script = f'if {broken}; then echo "bwrap: No such file" >&2; exit 1; fi; exec {shutil.which("bwrap")} "$@"'
    stand_in_for_bubblewrap(project, script)
    started = project.start(project.model.script(WORK, finish()), check="true", permissions=permissions)
    task = project.rest(started, "failed")
    assert not task.verified and "The sandbox could not start a command" in task.error
    assert Path(task.worktree, "total.sh").read_text() == "total=2\n"


def with_an_installed_package(project):
    """The check runs the task's `cli.sh`, but a copy of its `shop`."""
    project.commit({"cli.sh": ":\n", "shop/total.sh": "total=1\n", "shop/tax.sh": "tax=1\n"})
    shutil.copytree(project.repo / "shop", project.folder / "user/shop")
    return "sh cli.sh && sh ~/shop/total.sh"


def test_noticing_one_folder_earns_no_trust_for_another(project):
    check, edit, damage = with_an_installed_package(project), write("cli.sh", "true\n"), write("shop/total.sh", "((")
    assert attempt(project, edit, check=check)[0].ready
    assert "shop/total.sh broken" in attempt(project, damage, check=check)[0].doubt
    assert "shop/total.sh broken" in attempt(project, edit, damage, check=f"{check};")[0].doubt


def test_a_task_that_only_deletes_source_is_put_to_the_test_too(project):
    check = with_an_installed_package(project)
    assert "shop/tax.sh broken" in attempt(project, shell("rm shop/total.sh"), check=check)[0].doubt
    assert attempt(project, shell("rm shop/tax.sh"), check="sh shop/total.sh")[0].ready
    assert attempt(project, shell("rm -r shop"), check="sh cli.sh")[0].ready
    assert "left none" in attempt(project, shell("rm -r shop cli.sh"), check="sh ~/shop/total.sh")[0].doubt


def test_a_wide_change_costs_few_runs_of_the_check(project):
    work = shell("for n in $(seq 20); do mkdir -p src/$n; echo : > src/$n/part.sh; done")
    check = "echo >> ~/runs; for part in src/*/part.sh; do sh $part || exit 1; done"
    assert attempt(project, work, check=check)[0].ready
    assert len((project.folder / "user/runs").read_text()) == 2
