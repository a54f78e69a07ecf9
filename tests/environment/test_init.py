"""`init` and `doctor` try a repository's commands as a task would run them."""

import json
import sys
import tomllib

import pytest

from sessions.events import Notice
from tests.supervisor.merging.helpers import Gate, is_tidy, picture
from tests.support.project import eventually, is_running
from tests.support.scripts import ask, finish, write

MAKEFILE = "setup:\n\tmkdir -p local && touch local/ready\ntest:\n\ttest -e local/ready && sh total.sh\n"


@pytest.fixture
def project(project):
    project.commit({"Makefile": MAKEFILE, "total.sh": "total=1\n"})
    return project


def written(project):
    return tomllib.loads(project.read(".agent-view.toml"))


def levels(findings):
    return {finding.subject: finding.level for finding in findings}


def test_from_init_to_a_verified_task(project):
    before = picture(project)
    assert "runs a task's own code" in project.cli("init", "--yes").stdout
    assert written(project) == {"setup": "make setup", "check": "make test"}
    assert picture(project)[0] == before[0] and not (project.repo / "local").exists()
    assert project.client.tasks() == []
    assert project.done(write("total.sh", "total=2\n"), finish()).ready


def test_nothing_runs_before_the_user_agrees(project):
    done = project.cli("init", "--setup", "touch ~/ran", status=1)
    assert "touch ~/ran" in done.stderr and "--yes" in done.stderr
    assert not (project.folder / "user/ran").exists() and not (project.repo / ".agent-view.toml").exists()


def test_a_set_up_that_fails_is_not_written(project):
    done = project.cli("init", "--yes", "--setup", "echo no such package; false", status=1)
    assert "no such package" in done.stdout and "Nothing was written" in done.stderr
    assert not (project.repo / ".agent-view.toml").exists() and is_tidy(project)


def test_a_check_that_fails_on_the_base_is_reported_with_its_output(project):
    project.commit({"total.sh": "echo expected 2, got 1; false\n"})
    for command in (("init", "--yes"), ("doctor",)):
        shown = project.cli(*command, status=1).stdout
        assert "already fails on main" in shown and "expected 2, got 1" in shown
    task = project.rest(project.start(project.model.script(ask())), "needs_input")
    assert task.fails_on_base and "expected 2, got 1" in project.events(task, Notice)[0].text
    project.commit({"total.sh": "total=2\n"})
    assert not project.done(write("one.txt"), finish()).fails_on_base


def test_a_check_that_fails_only_in_the_sandbox_is_told_apart(project, confined):
    assert "fails only in the sandbox" in project.cli("init", "--yes", "--check", "touch ~/report", status=1).stdout


def test_a_check_that_ignores_the_source_is_warned_of(project):
    trial = json.loads(project.cli("init", "--yes", "--check", "true", "--json").stdout)
    assert [(found["subject"], found["level"]) for found in trial["findings"]][-1] == ("proof", "warning")
    assert "still passes" in project.cli("doctor").stdout


def test_a_command_that_changes_tracked_files_is_warned_of(project):
    trial = project.client.init({"setup": "echo more >> one.txt", "check": "sh total.sh"})
    assert levels(trial.findings)["setup"] == "warning" and "one.txt" in trial.findings[0].text


@pytest.mark.parametrize(
    "run, level", [(f"{sys.executable} -m http.server -b 127.0.0.1 $PORT", "ok"), ("false", "warning")]
)
def test_run_is_tried_too(project, run, level):
    assert levels(project.client.init({"check": "sh total.sh", "run": run}).findings)["run"] == level


def test_comments_and_other_commands_in_the_file_stay(project):
    project.write({".agent-view.toml": "# Ours\nteardown = 'touch ~/down'  # the database\n"})
    project.cli("init", "--yes", "--setup", "", "--check", "sh total.sh")
    assert project.read(".agent-view.toml").startswith("# Ours\nteardown = 'touch ~/down'  # the database\n")
    assert "setup" not in written(project) and (project.folder / "user/down").exists()


def test_a_repository_with_nothing_to_go_by(project):
    project.git("rm", "--quiet", "Makefile")
    assert "--check" in project.cli("init", "--yes", status=1).stderr


def test_doctor_runs_nothing_that_is_not_trusted(project):
    project.write({".agent-view.toml": 'setup = "touch ~/ran"'})
    assert "agent-view trust" in project.cli("doctor").stdout
    assert not (project.folder / "user/ran").exists()


@pytest.mark.parametrize("ending", ["client", pytest.param("supervisor", marks=pytest.mark.supervisors)])
def test_a_trial_that_is_cut_short_leaves_nothing(request, ending):
    project = request.getfixturevalue("lone" if ending == "supervisor" else "project")
    (gate := Gate(project)).shut()
    with project.client.follow_init({"setup": f"sh -c '{gate.line}'; true", "check": "true"}):
        pid = gate.reached()
        if ending == "supervisor":
            project.kill_supervisor()
    project.client.tasks()
    eventually(lambda: is_tidy(project) and not is_running(pid))
    assert not (project.repo / ".agent-view.toml").exists()
