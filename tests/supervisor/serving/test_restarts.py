import contextlib
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from filelock import FileLock

from sessions.client import AgentViewError, Client
from sessions.rpc import reaching
from tests.support.installs import Install
from tests.support.model_server import ModelServer
from tests.support.project import COMMAND, KEY, Project, eventually, is_running
from tests.support.scripts import Turn, ask, finish, shell, write

pytestmark = pytest.mark.supervisors


def test_a_crash_ends_the_command_and_never_runs_it_again(project):
    runs = project.folder / "runs"
    script = project.model.script(shell(f"echo $$ >> {runs}; sleep 300"), write("after.txt"), finish())
    task = project.start(script)
    pid = int(eventually(lambda: runs.exists() and runs.read_text()))
    project.client.continue_(task.id, "Acknowledged before the crash")
    project.kill_supervisor()
    assert project.rest(task).diff.files == 1
    assert runs.read_text() == f"{pid}\n" and not is_running(pid)
    assert "effect is unknown" in script.seen[1].results[0]
    assert "Acknowledged before the crash" in script.seen[1].text


def test_an_approval_and_a_question_outlive_restarts(project):
    script = project.model.script(shell("echo ran >> runs"), ask(), finish())
    task = project.rest(project.start(script, permissions="ask"), "needs_input")
    project.kill_supervisor()
    project.client.approve(task.id, pending=task.pending.id)
    project.rest(task, "needs_input")
    project.client.stop_supervisor()
    project.client.continue_(task.id, "Teal")
    project.rest(task)
    assert (len(script.seen), script.seen[2].results[1]) == (3, "Teal")
    assert Path(task.worktree, "runs").read_text() == "ran\n"


def test_a_denial_after_a_restart_outweighs_a_grant_made_meanwhile(project):
    scripts = [project.model.script(shell("touch made"), finish()) for _ in range(2)]
    allowed, denied = (project.rest(project.start(script, permissions="ask"), "needs_input") for script in scripts)
    project.client.stop_supervisor()
    project.client.approve(allowed.id, always=True)
    project.client.deny(denied.id, "Not here")
    assert [project.rest(task).diff.files for task in (allowed, denied)] == [1, 0]
    assert "Not here" in scripts[1].seen[1].results[0]


def test_a_task_keeps_its_own_environment_and_no_secret_is_stored(lone):
    script = lone.model.script(ask(), shell("echo $FLAVOUR ${DEPLOY_TOKEN:+token} $COPY"), finish())
    lone.env |= {"FLAVOUR": "mint", "DEPLOY_TOKEN": "very-private-token", "COPY": f"Bearer {KEY}"}
    task = lone.rest(lone.start(script), "needs_input")
    lone.kill_supervisor()
    lone.env["FLAVOUR"] = "lime"
    lone.client.continue_(task.id)
    lone.rest(task)
    assert script.seen[2].results[1] == "mint token"
    stored = b"".join(path.read_bytes() for path in lone.home.rglob("*") if path.is_file())
    assert KEY.encode() not in stored and b"very-private-token" not in stored


def test_after_a_restart_a_key_for_another_endpoint_is_not_borrowed(project):
    script = project.model.script(ask(), finish())
    task = project.rest(project.start(script), "needs_input")
    project.kill_supervisor()
    with contextlib.closing(ModelServer()) as other:
        elsewhere = Client(
            project.repo, project.env | {"OPENAI_BASE_URL": other.url, "OPENAI_API_KEY": "sk-for-the-other"}
        )
        elsewhere.continue_(task.id, "Yes")
        assert "OPENAI_API_KEY" in elsewhere.wait(task.id)[0].error
    project.client.continue_(task.id)
    project.rest(task)
    assert {seen.headers["authorization"] for seen in script.seen} == {f"Bearer {KEY}"}


def test_a_wrong_key_is_put_right_by_continuing_with_another(project):
    script = project.model.script(Turn(status=401, error="Incorrect API key"), finish())
    task = project.rest(project.start(script), "failed")
    project.env["OPENAI_API_KEY"] = "sk-the-right-dummy-key"
    project.client.continue_(task.id)
    project.rest(task)
    assert script.seen[1].headers["authorization"] == "Bearer sk-the-right-dummy-key"


def test_five_clients_starting_at_once_share_one_supervisor(lone):
    clients = [subprocess.Popen([COMMAND, "list", "--json"], cwd=lone.repo, env=lone.env) for _ in range(5)]
    assert [client.wait() for client in clients] == [0] * 5
    pid = lone.client.supervisor_pid()

    def supervisors():
        return [
            found.pid for found in psutil.process_iter(["cmdline"]) if str(lone.home) in (found.info["cmdline"] or ())
        ]

    eventually(lambda: supervisors() == [pid])


def test_one_that_is_killed_while_it_starts_is_started_again(lone):
    home = lone.client.home
    lone.client.tasks()
    lone.client.stop_supervisor()
    with contextlib.closing(sqlite3.connect(home.database)) as database, ThreadPoolExecutor() as pool:
        database.execute("PRAGMA locking_mode = EXCLUSIVE")  # so that it cannot finish starting
        database.execute("BEGIN EXCLUSIVE")
        asking = pool.submit(lone.client.tasks)
        psutil.Process(int(eventually(lambda: home.pid.exists() and home.pid.read_text()))).kill()
        database.close()
    assert asking.result() == []


def test_none_is_started_while_another_holds_the_lock(lone, monkeypatch):
    home = lone.client.home
    monkeypatch.setattr(reaching, "_START_SECONDS", 0.1)
    with FileLock(home.lock), pytest.raises(AgentViewError, match="did not start"):
        lone.client.tasks()
    assert not home.log.exists()


def test_the_supervisor_leaves_when_its_home_is_deleted(lone):
    watchful = Install.of_this_code(lone.folder / "install")
    watchful.edit("sessions/supervisor/serving/lifetime.py", "if self.successor else 5", "if self.successor else 0.1")
    watchful.cli(lone, "list")
    pid = lone.client.supervisor_pid()
    lone.client.home.socket.unlink()
    assert eventually(lambda: not is_running(pid))


def test_a_damaged_database_is_reported_and_left_alone(lone):
    task = lone.done(write("kept.txt"), finish())
    lone.client.stop_supervisor()
    database = lone.client.home.database
    sound = database.read_bytes()
    damages = {
        "header": b"not a database" + sound[14:],
        "pages": sound[:4096] + b"\xff" * (len(sound) - 4096),
        "task": sound.replace(b'"title":', b'"title"#'),
        "event": sound.replace(b'"type":"reply"', b'"type":"rep\xffy"'),
    }
    for place, damaged in damages.items():
        database.write_bytes(damaged)
        assert f"{database} is damaged" in lone.cli("logs", task.id, status=1).stderr, place
        lone.client.stop_supervisor()
        assert database.read_bytes() == damaged, place
    assert lone.git("show", f"{task.branch}:kept.txt") == "x"


def test_a_database_from_a_later_release_is_refused(lone):
    lone.client.home.state.mkdir()
    with contextlib.closing(sqlite3.connect(lone.client.home.database)) as database:
        database.execute("PRAGMA user_version = 999")
    with pytest.raises(AgentViewError, match="newer Agent View"):
        lone.client.tasks()


def test_a_home_too_deep_for_a_socket_works(tmp_path, model):
    project = Project(tmp_path, tmp_path / ("deep" * 30), model)
    try:
        assert project.done(write("new.txt"), finish()).diff.files == 1
    finally:
        project.client.stop_supervisor()
        project.client.home.socket.parent.rmdir()


def test_a_repository_with_its_own_sessions_package_is_not_imported(lone):
    lone.commit({"sessions/__init__.py": "raise SystemExit('theirs')", "goals.py": "raise SystemExit('theirs')"})
    lone.env["PYTHONPATH"] = f".:{lone.repo}"
    assert lone.cli("run", lone.model.script(finish()).prompt, "--wait").stdout
