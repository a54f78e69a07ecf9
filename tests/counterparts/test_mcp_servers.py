"""The built-in agent with the protocol's reference servers: everything, filesystem and git."""

import json
import socket
import subprocess
from pathlib import Path

import pytest
import tomlkit

from sessions.events import ToolResult
from tests.support.project import KEY, descendants, eventually, is_running
from tests.support.scripts import finish, together, use

pytestmark = pytest.mark.counterparts

HERE = Path(__file__).parent
EVERYTHING = str(HERE / "node_modules/.bin/mcp-server-everything")
FILESYSTEM = str(HERE / "node_modules/.bin/mcp-server-filesystem")
GIT = str(HERE / ".venv/bin/mcp-server-git")


class WebServer:
    """The everything server on streamable HTTP. It listens on every interface, so keep it off a real network."""

    def __init__(self, project):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url, self.log = f"http://127.0.0.1:{port}/mcp", project.folder / "web.log"
        self.env = {"PATH": project.env["PATH"], "HOME": project.env["HOME"], "PORT": str(port)}
        self.start()

    def start(self):
        with self.log.open("w") as log:
            self.process = subprocess.Popen([EVERYTHING, "streamableHttp"], env=self.env, stdout=log, stderr=log)
        eventually(lambda: "listening" in self.log.read_text())

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def web(project):
    server = WebServer(project)
    configure(project, url=server.url)
    yield server
    server.kill()


@pytest.fixture(params=["stdio", "http"])
def everything(request, project):
    if request.param == "http":
        request.getfixturevalue("web")
    else:
        configure(project, command=[EVERYTHING, "stdio"])


def configure(project, **server):
    project.configure(tomlkit.dumps({"mcp": {"real": server}}))


def call(tool, **arguments):
    return use("mcp_call", server="real", tool=tool, arguments=json.dumps(arguments))


def after(action, turn):
    def step(_):
        action()
        return turn

    return step


def test_each_kind_of_result_reaches_the_model(project, model, everything):
    script = model.script(
        use("mcp_describe", server="real", tool="get-sum"),
        together(call("trigger-long-running-operation", duration=1, steps=4), call("echo", message="né 🙂")),
        call("get-sum", a="one", b=2),
        call("get-structured-content", location="Chicago"),
        call("get-tiny-image"),
        call("get-env"),
        finish(),
    )
    task = project.rest(project.start(script, permissions="ask"))

    schema, long, echo, error, structured, _, env = script.seen[-1].results
    assert '"required": ["a", "b"]' in schema and "operation completed" in long and echo == "Echo: né 🙂"
    assert "expected number" in error and json.loads(structured)["humidity"] == 82
    assert [image[:4] for image in script.seen[-1].images] == [b"\x89PNG"]
    assert "PATH" in env and KEY not in env
    assert sum(not result.ok for result in project.events(task, ToolResult)) == 1


def test_a_tool_that_acts_waits_for_approval_and_its_session_lasts(project, model, everything):
    toggle = call("toggle-simulated-logging")
    script = model.script(toggle, toggle, toggle, toggle, finish())
    task = project.rest(project.start(script, permissions="ask"), "needs_input")
    assert (task.pending.kind, task.pending.text) == ("approval", "real toggle-simulated-logging {}")
    project.client.deny(task.id, "Too noisy")
    project.client.approve(project.rest(task, "needs_input").id)
    project.client.approve(project.rest(task, "needs_input").id, always=True)
    project.rest(task)

    denied, *toggled = script.seen[-1].results
    assert "Too noisy" in denied
    assert [text.split()[0] for text in toggled] == ["Started", "Stopped", "Started"]


def test_a_restarted_http_server_is_reached_again(project, model, web):
    script = model.script(
        call("echo", message="first"),
        after(lambda: (web.kill(), web.start()), call("echo", message="restarted")),
        after(web.kill, call("echo", message="down")),
        after(web.start, call("echo", message="back")),
        finish(),
    )
    project.rest(project.start(script))
    first, restarted, down, back = script.seen[-1].results
    assert (first, restarted, back) == ("Echo: first", "Echo: restarted", "Echo: back")
    assert "'real' failed" in down


def test_an_http_server_that_dies_in_a_call_fails_only_that_call(project, model, web):
    def posts():
        return web.log.read_text().count("POST")

    before = []
    long = call("trigger-long-running-operation", duration=300)
    steps = after(lambda: before.append(posts()), long), after(web.start, call("echo", message="back"))
    script = model.script(call("echo", message="first"), *steps, finish())
    task = project.start(script)
    eventually(lambda: before and posts() > before[0])
    web.kill()
    project.rest(task)
    _, cut_off, back = script.seen[-1].results
    assert "'real' failed" in cut_off and back == "Echo: back"


def test_a_stop_in_a_long_operation_ends_the_server(project, model):
    configure(project, command=[EVERYTHING, "stdio"])
    # Once it is logging, it no longer exits when its input closes.
    script = model.script(call("toggle-simulated-logging"), call("trigger-long-running-operation", duration=300))
    task = project.start(script)
    eventually(lambda: project.client.task(task.id).activity == "real trigger-long-running-operation")
    (server,) = (pid for pid, words in descendants(project.client.supervisor_pid()).items() if EVERYTHING in words)
    assert project.client.stop(task.id).state == "stopped"
    assert not is_running(server)


def test_the_filesystem_server_works_on_the_worktree(project, model):
    configure(project, command=[FILESYSTEM, "{worktree}"])
    edit = call("edit_file", path="one.txt", edits=[{"oldText": "one", "newText": "uno"}])
    script = model.script(call("read_text_file", path="two.txt"), edit, finish())
    task = project.rest(project.start(script, permissions="ask"), "needs_input")
    assert script.seen[-1].results == ["two\n"] and task.pending.text.startswith("real edit_file")
    project.client.approve(task.id)

    assert project.rest(task).diff.files == 1 and project.read("one.txt") == "one\n"
    project.client.merge(task.id)
    assert project.read("one.txt") == "uno\n"


def test_what_the_git_server_commits_is_merged(project, model):
    def git(tool, **arguments):
        return lambda _: call(tool, repo_path=project.client.tasks()[0].worktree, **arguments)

    configure(project, command=[GIT, "--repository", "{worktree}"])
    steps = git("git_add", files=["gate.txt"]), git("git_commit", message="Hang the gate"), git("git_log")
    script = model.script(use("write_file", path="gate.txt", content="oak\n"), *steps, finish())
    task = project.rest(project.start(script))
    assert "Hang the gate" in script.seen[-1].results[-1] and "gate" not in project.git("log", "main")

    project.client.merge(task.id)
    assert project.read("gate.txt") == "oak\n"
