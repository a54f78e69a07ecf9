"""Proven: the check fails where the task started, once its tests are there."""

import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from sessions.events import Notice
from tests.environment.helpers import in_a_spare
from tests.supervisor.merging.helpers import Gate, in_background, is_tidy, land, wrote
from tests.supervisor.worktrees.helpers import put, trust
from tests.support.modes import in_modes
from tests.support.project import eventually, is_running
from tests.support.scripts import finish, shell

SUITE = "for test in tests/*.sh; do sh $test || exit 1; done"
FIX = {"total.txt": "2\n"}
SHARP = FIX | {"tests/test_total.sh": "grep 2 total.txt || { echo wrong total; false; }\n"}
START = {"total.txt": "1\n", "tests/test_old.sh": "true\n"}


@pytest.fixture
def shop(project):
    project.commit(START)
    return project


def findings(project, task):
    texts = (notice.text for notice in project.events(task, Notice))
    return [text for text in texts if text.startswith(("Proven", "Not proven"))]


def finding(project, task):
    """Wait for the first."""
    text = eventually(lambda: findings(project, task))[0]
    assert project.client.task(task.id).proven == text.startswith("Proven")
    return text


@in_modes("unconfined", "bubblewrap")
def test_tests_that_fail_without_the_change_prove_it(shop, permissions):
    task = wrote(shop, SHARP, check=SUITE, permissions=permissions)
    assert finding(shop, task).startswith("Proven") and "wrong total" in finding(shop, task)
    assert "proven" in shop.cli("list").stdout and "proven" in shop.cli("show", task.id).stdout
    assert land(shop, task).proven and is_tidy(shop)


@in_modes("landlock")  # which looks for the most signs
def test_an_ordinary_error_is_not_taken_for_the_sandboxs_doing(shop, permissions):
    errors = "ModuleNotFoundError in numberOfSteps, fileAccess and filePermissions"
    files = FIX | {"tests/test_total.sh": f"grep 2 total.txt || {{ echo {errors}; false; }}\n"}
    assert finding(shop, wrote(shop, files, check=SUITE, permissions=permissions)).startswith("Proven")


def test_tests_that_pass_without_it_do_not(shop):
    task = wrote(shop, FIX | {"tests/test_total.sh": "true\n"}, check=SUITE)
    assert "pass without" in finding(shop, task)
    assert "verified" in shop.cli("list").stdout


def test_a_check_that_fails_on_the_bare_base_proves_nothing(shop):
    task = wrote(shop, SHARP, check=f"grep 2 total.txt && {SUITE}")
    assert "even without its tests" in finding(shop, task)


def test_a_base_that_passed_earlier_does_not_make_a_later_outage_a_proof(shop):
    down = shop.folder / "down"
    check = f"{in_a_spare(f'test ! -e {down} || exit 1')}; {SUITE}"
    assert finding(shop, wrote(shop, SHARP, check=check)).startswith("Proven")
    down.touch()
    assert "even without its tests" in finding(shop, wrote(shop, FIX | {"tests/test_idle.sh": "true\n"}, check=check))


def test_runs_are_made_only_where_they_can_tell(shop):
    count = shop.folder / "count"
    check = f"{in_a_spare(f'nice >> {count}')}; {SUITE}"
    quiet = [wrote(shop, files, check=check) for files in (FIX, {"tests/test_more.sh": "true\n"})]
    for task in [wrote(shop, SHARP | {name: ""}, check=check) for name in "ab"]:
        assert finding(shop, task).startswith("Proven")
    assert len(niceness := count.read_text().split()) == 4 and min(map(int, niceness)) >= 10
    assert [findings(shop, task) for task in quiet] == [[], []]


def test_a_moved_test_that_clashes_with_its_old_self_is_no_proof(shop):
    move = shell("mv tests/test_old.sh tests/test_new.sh; echo 2 > total.txt")
    task = shop.done(move, finish(), check="test $(ls tests | wc -l) = 1")
    assert "pass without" in finding(shop, task)


@pytest.mark.parametrize(
    ("permissions", "failure"),
    [
        ("bubblewrap", "echo Network is unreachable; false"),
        ("bubblewrap", "kill -9 $PPID; sleep 5"),
        ("landlock", "kill -9 $PPID; sleep 5"),
    ],
    indirect=["permissions"],
)
def test_a_check_that_was_blocked_or_killed_is_no_proof(shop, permissions, failure):
    files = FIX | {"tests/test_total.sh": f"grep 2 total.txt || {{ {failure}; }}\n"}
    assert "blocked or killed" in finding(shop, wrote(shop, files, check=SUITE, permissions=permissions))


def test_a_set_up_that_fails_is_no_proof_and_another_check_tries_again(shop):
    broken = shop.folder / "broken"
    broken.touch()
    trust(shop, f"setup = '{in_a_spare(f'test ! -e {broken}')}'")
    task = wrote(shop, SHARP, check=SUITE)
    assert "set-up fails" in finding(shop, task)
    broken.unlink()
    shop.client.check(task.id)
    eventually(lambda: shop.client.task(task.id).proven)


@in_modes("bubblewrap")
def test_the_set_up_never_runs_the_tasks_tests(shop, permissions):
    marker = shop.folder / "ran-unconfined"
    trust(shop, f"setup = '{SUITE}'\nteardown = '{SUITE}'")
    files = SHARP | {"tests/test_a.sh": f"touch {marker} 2> /dev/null; true\n"}
    assert finding(shop, wrote(shop, files, check=SUITE, permissions=permissions)).startswith("Proven")
    (spare,) = (
        entry.task for entry in shop.client.disk() if (shop.repo / ".git/agent-view-spares" / entry.task).exists()
    )
    second = wrote(
        shop, files | {"total.txt": "1 2\n", "tests/test_total.sh": "true\n"}, check=SUITE, permissions=permissions
    )
    assert "pass without" in finding(shop, second)  # so the spare is left holding its tests
    assert shop.client.clean([spare]) and not marker.exists()


def test_it_lapses_with_the_files_the_check_and_the_base(shop):
    task = wrote(shop, SHARP, check=SUITE)
    finding(shop, task)
    shop.client.check(task.id, "true")
    eventually(lambda: len(findings(shop, task)) == 2)
    assert not shop.client.task(task.id).proven
    shop.client.check(task.id, SUITE)
    eventually(lambda: shop.client.task(task.id).proven)
    shop.commit(FIX)
    shop.git("merge", "--quiet", "--no-edit", "main", cwd=task.worktree)
    now = shop.client.task(task.id)
    assert (now.tree, now.base != task.base, now.proven) == (task.tree, True, False)
    put(task, "total.txt", "22\n")
    assert not shop.client.task(task.id).proven


def held_in_its_proof(project):
    gate = Gate(project)
    gate.shut()
    noted = f"echo $$ > {project.folder}/pid; {gate.line}"
    task = wrote(project, SHARP, check=f"{in_a_spare(noted)}; {SUITE}")
    gate.reached()
    return task, gate, int(Path(project.folder, "pid").read_text())


def test_it_gives_way_to_a_merge_and_is_taken_up_again(shop):
    task, gate, pid = held_in_its_proof(shop)
    waiting = f"while kill -0 {pid}; do sleep 0.05; done"
    other = wrote(shop, {"other.txt": "x\n"}, check=in_a_spare(waiting))
    shop.commit({"later.txt": "x\n"})
    assert in_background(land, shop, other).result(120)
    gate.open()
    assert finding(shop, task).startswith("Proven")


@pytest.mark.parametrize("how", ["merge", "discard", "edit"])
def test_it_is_dropped_with_its_task(shop, how):
    task, _, pid = held_in_its_proof(shop)
    if how == "edit":
        put(task, "total.txt", "22\n")
    getattr(shop.client, "task" if how == "edit" else how)(task.id)
    eventually(lambda: not is_running(pid))
    assert not findings(shop, task)


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_it_survives_a_restart_and_what_is_settled_is_not_run_again(lone, end):
    lone.commit(START)
    idle = wrote(lone, FIX | {"tests/test_total.sh": "true\n"}, check=SUITE)
    finding(lone, idle)
    task, gate, pid = held_in_its_proof(lone)
    lone.kill_supervisor() if end == "kill" else lone.client.stop_supervisor()
    assert not lone.client.task(task.id).proven and not is_running(pid)
    gate.open()
    assert finding(lone, task).startswith("Proven") and len(findings(lone, idle)) == 1


def test_a_supervisor_does_not_leave_for_idleness_before_its_proofs_are_made(lone):
    lone.commit(START)
    task, gate, _ = held_in_its_proof(lone)
    words = psutil.Process(lone.client.supervisor_pid()).cmdline()
    lone.client.stop_supervisor()
    gate.open()
    impatient = (
        "import runpy; from sessions.supervisor.serving import server; server._IDLE_SECONDS = -1\n"
        "runpy.run_module('sessions.supervisor', run_name='__main__')"
    )
    home = words[words.index("sessions.supervisor") + 1 :]
    subprocess.run([sys.executable, "-c", impatient, *home], env=lone.env, input=b"", check=True)
    assert lone.client.task(task.id).proven
