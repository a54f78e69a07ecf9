"""Workers, the head and the supervisor die under a task."""

from pathlib import Path

import pytest

from sessions.events import CheckRan
from tests.support.project import eventually, is_running
from tests.support.ray_cluster import held, hold, results
from tests.support.scripts import ask, finish, shell, write

pytestmark = [pytest.mark.elsewhere, pytest.mark.xdist_group("cluster")]


def test_a_dead_workers_command_is_not_run_again_and_the_task_goes_on_elsewhere(project, cluster, tmp_path):
    marks = tmp_path / "marks"
    setup = "mkdir -p .venv && echo accepted > .venv/installed"
    project.commit({".agent-view.toml": 'setup = "sh install"\ncheck = "grep earlier one.txt"\n', "install": setup})
    project.cli("trust")
    script = project.model.script(
        shell("echo earlier > one.txt; mkdir local; echo ignored > local/data"),
        write("install", "echo unread > .venv/installed\n"),
        shell(f"echo half done > two.txt; {hold(marks)}"),
        shell("cat one.txt two.txt local/data .venv/installed; echo $HOME"),
        write("install", setup),
        finish(),
    )
    task = project.start(script, on="cluster")
    pid, first, doomed = held(marks), project.client.task(task.id).node, cluster.worker_of(task)

    doomed.kill()

    task = project.rest(task)
    interrupted, after = results(project, task)[2:4]
    assert interrupted.startswith(f"Interrupted: the worker {first} was lost")
    # The set-up ran on the files that it first ran on, and not on the agent's.
    assert after == f"earlier\ntwo\nignored\naccepted\n{cluster.worker_of(task).home}"
    assert task.verified and task.node not in (first, None)
    assert marks.read_text() == f"{pid}\n"
    eventually(lambda: not is_running(pid))


def test_an_interrupted_check_is_neither_a_pass_nor_a_failure(project, cluster, tmp_path):
    marks = tmp_path / "marks"
    check = f"trap 'exit 0' TERM; echo $$ >> {marks}; sleep 600 & wait"
    task = project.start(project.model.script(write("new.txt"), finish(), ask()), on="cluster", check=check)
    held(marks)

    cluster.worker_of(task).kill()

    task = project.rest(task, "needs_input")
    assert "Interrupted" in results(project, task)[1]
    assert (task.verified, task.check_failed, project.events(task, CheckRan)) == (False, False, [])
    assert len(marks.read_text().split()) == 1


def test_a_killed_supervisor_leaves_nothing_running_on_the_worker(project, tmp_path):
    marks = tmp_path / "marks"
    script = project.model.script(
        shell("mkdir .venv; echo mine > .venv/kept"),
        shell(f"echo half done > two.txt; {hold(marks)}"),
        shell("cat two.txt .venv/kept"),
        finish(),
    )
    task = project.start(script, on="cluster")
    pid = held(marks)

    project.kill_supervisor()

    eventually(lambda: not is_running(pid))
    assert results(project, project.rest(task))[2] == "two\nmine"
    assert marks.read_text() == f"{pid}\n"


def test_the_supervisor_outlives_the_head_and_work_goes_on_when_one_is_back(project, cluster, tmp_path):
    marks = tmp_path / "marks"
    project.env["RAY_gcs_rpc_server_reconnect_timeout_s"] = "10"  # when Ray ends its driver; 60 by default
    again = shell("echo later >> one.txt")
    script = project.model.script(shell("echo earlier > one.txt"), shell(hold(marks)), again, again, finish())
    task = project.start(script, on="cluster")
    pid, supervisor = held(marks), project.client.supervisor_pid()

    cluster.head.kill()

    assert cluster.address in project.rest(task, "failed").error
    assert "Interrupted" in results(project, task)[1]
    assert project.done(shell("true"), finish()).on is None

    cluster.mend()
    eventually(lambda: not is_running(pid))
    project.client.continue_(task.id)

    assert Path(project.rest(task).worktree, "one.txt").read_text() == "earlier\nlater\n"
    assert (project.client.supervisor_pid(), marks.read_text()) == (supervisor, f"{pid}\n")
