"""`try` runs a task's app."""

import json
import socket
import subprocess
import sys
from contextlib import closing
from http.client import HTTPException
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener

import pytest

from sessions.client import AgentViewError
from sessions.workspace.execution.addresses import AppNetwork, choose
from sessions.workspace.execution.processes import MARK
from sessions.workspace.execution.sandbox.bubblewrap import Namespaces, Programs
from sessions.workspace.execution.sandbox.relay import InnerLoopback, Listener
from tests.support import modes
from tests.support.dashboard import dashboard
from tests.support.programs import needs
from tests.support.project import eventually, processes_in
from tests.support.scripts import finish, shell, write

SERVE = "python3 -m http.server --bind 127.0.0.1"


def with_run(project, run, **more):
    project.commit({".agent-view.toml": "".join(f"{k} = {json.dumps(v)}\n" for k, v in {"run": run, **more}.items())})
    project.client.trust()


def fetch(url, name):
    """None if nothing answers, or the app is ended in the middle of its answer."""
    try:
        return build_opener(ProxyHandler({})).open(f"{url.rstrip('/')}/{name}", timeout=30).read().decode()
    except (OSError, HTTPException):
        return None


@pytest.mark.parametrize(
    ("listeners", "output", "url"),
    [
        ([("0.0.0.0", 80), ("::", 80), ("::1", 5173)], "http://localhost:5173/", "http://127.0.0.1:80"),
        ([("::1", 5173), ("::1", 24)], "API: http://localhost:81\nhttp://localhost:5173/a/.", "http://[::1]:5173/a/"),
        ([("0.0.0.0", 80)], "https://0.0.0.0:80/lab?token=1", "https://127.0.0.1:80/lab?token=1"),
        ([("127.0.0.1", 9229)], "ws://127.0.0.1:9229", None),
        ([], "http://localhost:80", None),
    ],
)
def test_the_address_is_one_that_the_app_listens_on(listeners, output, url):
    found = choose([Listener(*each) for each in listeners], 80, output, any_will_do=False)
    assert (found and found.url) == url


def test_another_tasks_server_on_its_port_is_not_taken_for_the_app(tmp_path):
    network = AppNetwork(tmp_path / "ours", range(32_100, 32_200), None)
    with socket.create_server(("127.0.0.1", network.port)) as server:
        assert network.listeners() == [("127.0.0.1", network.port)]  # as Docker's would be
        marked = {MARK: f"{tmp_path}/other/1"}
        options = {"stdout": subprocess.PIPE, "pass_fds": [server.fileno()], "start_new_session": True}
        with subprocess.Popen(["/bin/sh", "-c", "echo; read _"], env=marked, stdin=subprocess.PIPE, **options) as other:
            other.stdout.readline()  # until it runs, the kernel may show its environment as empty
            assert network.listeners() == []


def test_an_app_follows_its_task_and_never_becomes_its_work(project):
    with_run(project, f"echo x > app.db; {SERVE} $PORT")
    binds = f"{sys.executable} -c \"import socket; socket.create_server(('127.0.0.1', $PORT))\" && cat a.txt"
    task = project.done(write("a.txt", "one"), finish(), write("a.txt", "two"), finish(), check=binds)
    url = json.loads(project.cli("try", task.id, "--json").stdout)["url"]
    assert (fetch(url, "a.txt"), fetch(url, "app.db"), project.client.try_app(task.id)) == ("one", "x\n", url)
    assert project.rest(project.client.continue_(task.id, "More")).verified
    eventually(lambda: fetch(url, "a.txt") == "two")
    project.client.merge(task.id)
    eventually(lambda: fetch(url, "a.txt") is None)
    assert project.client.task(task.id).app is None
    assert project.git("show", "--format=", "--name-only") == "a.txt"


@pytest.mark.parametrize("mode", modes.SANDBOXES)
def test_a_confined_tasks_app_is_confined_and_can_be_reached(lone, mode):
    permissions, escaped = modes.enter(lone, mode), Path(lone.env["HOME"], "escaped")
    with_run(lone, f"sh own.sh; {SERVE} {'5173' if mode == 'bubblewrap' else '$PORT'}", setup="sh own.sh; true")
    lone.commit({"own.sh": "true\n"})
    task = lone.done(write("own.sh", f"touch {escaped}"), finish(), permissions=permissions)
    url = lone.client.try_app(task.id)
    assert urlsplit(url).port - task.port in range(5, 10)  # the first of these that is free
    assert (fetch(url, "own.sh"), escaped.exists()) == (f"touch {escaped}", False)
    lone.kill_supervisor()
    assert lone.client.task(task.id).app is None
    assert (fetch(url, "one.txt"), processes_in(lone.folder / "home/worktrees")) == (None, [])


@needs("bwrap")
def test_a_confined_tasks_dependencies_are_installed_only_once_the_user_allows_it(project):
    permissions, outside = modes.enter(project, "bubblewrap"), Path(project.env["HOME"], "installed")
    project.commit({"requirements.txt": "old"})
    with_run(project, f"{SERVE} $PORT", setup=f"cp requirements.txt {outside}")
    script = project.model.script(write("requirements.txt", "new"), finish())
    task = project.rest(project.start(script, permissions=permissions), "needs_input")
    with pytest.raises(AgentViewError, match=f"agent-view setup {task.id}"):
        project.client.try_app(task.id)
    assert outside.read_text() == "old"
    project.rest(project.client.approve(task.id))
    assert fetch(project.client.try_app(task.id), "requirements.txt") == "new"
    project.cli("try", task.id, "--stop")


def test_an_app_has_what_its_task_built_and_is_not_taken_for_its_helper(project):
    project.commit({".gitignore": "dist/\n*.db\n"})
    with_run(project, f"{SERVE} 0 -d dist & sleep 1; {SERVE} $PORT", setup="echo $AGENT_VIEW_TASK > own.db")
    task = project.done(shell("mkdir dist; echo built > dist/page.txt; echo row > rows.db"), finish())
    url = project.client.try_app(task.id)
    assert (fetch(url, "dist/page.txt"), fetch(url, "rows.db")) == ("built\n", "row\n")
    assert fetch(url, "own.db").startswith("spare-")


@needs("bwrap")
def test_a_build_without_a_confined_tasks_changes_is_told_of(project):
    permissions = modes.enter(project, "bubblewrap")
    project.commit({".gitignore": "dist/\n"})
    with_run(project, f"{SERVE} $PORT -d dist", setup="mkdir -p dist; cp *.txt dist")
    task = project.done(write("new.txt", "agent"), finish(), permissions=permissions)
    assert "lacks the task's changes" in project.cli("try", task.id).stderr
    project.client.setup(task.id)
    project.client.stop_app(task.id)
    tried = json.loads(project.cli("try", task.id, "--json").stdout)
    assert (fetch(tried["url"], "new.txt"), tried["warning"]) == ("agent", None)
    project.client.stop_app(task.id)


@needs("bwrap")
def test_the_relay_runs_no_python_from_a_tasks_mounts(project):
    modes.enter(project, "bubblewrap")
    covered = Namespaces(Programs.on_path(project.env), ["--tmpfs", str(Path(sys.executable).parent)])
    with closing(covered), closing(InnerLoopback(covered.loopback_entry())) as loopback:
        assert loopback.listeners() == []


def test_an_app_that_cannot_run_says_why(project):
    task = project.done(finish())
    with pytest.raises(AgentViewError, match="no run command"):
        project.client.try_app(task.id)
    with_run(project, "echo No such module; exit 3")
    with pytest.raises(AgentViewError, match=r"status 3 before it listened on a port\.\nNo such module"):
        project.client.try_app(task.id)
    with_run(project, f"{SERVE} 0 &")
    url = project.client.try_app(task.id)
    assert fetch(url, "one.txt") == "one\n"
    project.client.discard(task.id)
    assert fetch(url, "one.txt") is None


async def test_a_key_shows_the_address_and_the_output(project):
    with_run(project, f"{SERVE} $PORT")
    task = project.done(finish())
    async with dashboard(project, (80, 24)) as user:
        await user.until(lambda: user.selected == task.id)
        await user.press("p")
        await user.sees("▶ http://127.0.0.1:")
        url = project.client.task(task.id).app.url.rstrip("/")
        await user.sees(f"▶ {url}")
        fetch(url, "two.txt")
        await user.sees("GET /two.txt")
        await user.press("s")
        await user.sees("Its app is not running")
    eventually(lambda: fetch(url, "two.txt") is None)
