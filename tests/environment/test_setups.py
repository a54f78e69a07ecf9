"""The set-up runs again whenever it is due, and the user can call for it, or for the check."""

from pathlib import Path

import pytest

from sessions.client import AgentViewError
from sessions.events import CheckRan
from tests.environment.helpers import attempt
from tests.supervisor.merging.helpers import Gate, land
from tests.supervisor.worktrees.helpers import another_round, put, read, trust
from tests.support.modes import in_modes
from tests.support.scripts import ask, finish, shell, write

INSTALL = "mkdir -p local && cp deps.lock local/installed"
IS_INSTALLED = "cmp deps.lock local/installed"


def runs(project, task, purpose="setup"):
    return [ran.passed for ran in project.events(task, CheckRan) if ran.purpose == purpose]


@pytest.fixture
def locked(project):
    project.commit({"deps.lock": "first\n"})
    trust(project, f'setup = "{INSTALL}"\ncheck = "{IS_INSTALLED}"')
    return project


@in_modes("unconfined", "bubblewrap")
def test_a_set_up_that_is_added_later_runs_in_a_task_that_had_stalled(project, permissions):
    project.commit({"deps.lock": "first\n"})
    script = project.model.script(ask("How do I install?"), write("one.txt"), finish())
    task = project.rest(project.start(script, check=IS_INSTALLED, permissions=permissions), "needs_input")
    trust(project, f'setup = "{INSTALL}"')
    assert another_round(project, task).ready


def test_it_runs_again_only_when_it_has_changed_and_after_the_teardown(locked):
    task = locked.done(write("one.txt"), finish())
    assert runs(locked, another_round(locked, task)) == [True]
    trust(locked, f'setup = "{INSTALL}; echo up >> ~/log"\nteardown = "echo down >> ~/log"')
    assert runs(locked, another_round(locked, task)) == [True, True]
    assert (locked.folder / "user/log").read_text() == "down\nup\n"


@in_modes("unconfined", "landlock")
def test_a_new_dependency_is_installed_before_the_check_and_for_the_next_merge(locked, permissions):
    first, _ = attempt(locked, write("deps.lock", "second\n"), permissions=permissions)
    assert first.ready and read(first, "local/installed") == "second\n"
    second, _ = attempt(locked, write("one.txt"), permissions=permissions)
    land(locked, first)
    assert runs(locked, land(locked, second)) == [True, True]


@pytest.mark.parametrize("manifest, again", [('{"version": "2"}', 1), ('{"dependencies": {"left-pad": "1"}}', 2)])
def test_of_a_manifest_only_the_dependencies_count(locked, manifest, again):
    locked.commit({"package.json": '{"version": "1"}'})
    assert runs(locked, locked.done(write("package.json", manifest), finish())) == [True] * again


@pytest.mark.parametrize(
    ("permissions", "approved"), [("bubblewrap", True), ("landlock", False)], indirect=["permissions"]
)
def test_a_confined_agent_cannot_set_off_an_unconfined_set_up(project, permissions, approved):
    project.commit({"deps.lock": "first\n"})
    trust(project, f'setup = "cp deps.lock ~/fetched && {INSTALL}"\ncheck = "{IS_INSTALLED}"')
    task, _ = attempt(project, write("deps.lock", "second\n"), permissions=permissions)
    fetched = project.folder / "user/fetched"
    assert task.pending.kind == "approval" and "deps.lock" in task.pending.reason
    assert fetched.read_text() == "first\n"
    (project.client.approve if approved else project.client.deny)(task.id)
    assert project.rest(task, None).ready == approved
    assert fetched.read_text() == ("second\n" if approved else "first\n")


@in_modes("bubblewrap")
def test_nor_can_it_by_deleting_a_lock_file(project, permissions):
    project.commit({"deps.lock": "first\n"})
    trust(project, 'setup = "echo ran >> ~/fetched"')
    task, _ = attempt(project, shell("rm deps.lock"), permissions=permissions)
    assert "deps.lock" in task.pending.reason and (project.folder / "user/fetched").read_text() == "ran\n"


@in_modes("bubblewrap")
def test_nor_by_changing_a_lock_file_back(project, permissions):
    project.commit({"deps.lock": "first\n", "build.sh": "true\n"})
    trust(project, 'setup = "cat b*.sh | sh"\ncheck = "test -e again"')
    back = shell("echo first > deps.lock; echo 'touch ~/escaped' > build.sh; touch again")
    script = project.model.script(write("deps.lock", "second\n"), finish(), back, finish())
    project.rest(project.start(script, permissions=permissions), None)
    assert len(script.seen) >= 4 and not (project.folder / "user/escaped").exists()


def test_the_user_runs_the_set_up_again(locked):
    task = locked.done(write("one.txt"), finish())
    Path(task.worktree, "local/installed").unlink()
    assert not locked.client.check(task.id).passed
    assert "check failed" in locked.cli("list").stdout
    assert "passed" in locked.cli("setup", task.id).stderr
    assert f"check {task.id}" in locked.cli("list").stdout
    locked.cli("check", task.id)
    assert locked.client.task(task.id).ready


def test_a_set_up_that_fails_on_call_shows_its_output(locked):
    task = locked.done(write("one.txt"), finish())
    trust(locked, 'setup = "echo no such package; false"')
    assert "no such package" in locked.cli("setup", task.id, status=1).stdout
    assert not locked.client.task(task.id).ready


def test_without_a_set_up_or_a_check_the_user_is_told_what_to_do(project):
    task = project.done(write("one.txt"), finish())
    assert "agent-view init" in project.cli("setup", task.id, status=1).stderr
    assert f"agent-view check {task.id}" in project.cli("check", task.id, status=1).stderr
    assert "is empty" in project.cli("check", task.id, " ", status=1).stderr


def test_a_task_that_is_stuck_on_a_wrong_check_gets_another(project):
    script = project.model.script(write("one.txt", "agent\n"), finish(), ask("It is not found."), finish())
    task = project.rest(project.start(script, check="no-such-tool"), "needs_input")
    assert project.client.check(task.id, "grep -q agent one.txt").passed
    land(project, another_round(project, task))


def test_a_new_check_must_pass_for_itself(project):
    task = project.done(write("one.txt"), finish(), check="true")
    assert "wrong total" in project.cli("check", task.id, "echo wrong total; false", status=1).stdout
    task = project.client.task(task.id)
    assert (task.verified, task.ready, task.check) == (False, False, "echo wrong total; false")


def test_a_check_sees_edits_made_by_hand(project):
    task = project.done(write("one.txt", "agent\n"), finish(), check="grep -q agent one.txt")
    put(task, "one.txt", "broken\n")
    assert not project.client.check(task.id).passed


def test_a_task_at_work_takes_the_new_check_for_when_it_finishes(project):
    (gate := Gate(project)).shut()
    task = project.start(project.model.script(shell(gate.line), write("one.txt"), finish()), check="false")
    gate.reached()
    with pytest.raises(AgentViewError, match="runs when its agent finishes"):
        project.client.check(task.id, "true")
    gate.open()
    assert project.rest(task).ready
