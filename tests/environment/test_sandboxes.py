"""What both sandboxes promise. Whatever a command is refused here is a file or a server that the test made."""

import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.environment.helpers import attempt
from tests.supervisor.merging.helpers import picture
from tests.support.modes import enter
from tests.support.programs import needs
from tests.support.scripts import shell, use, write


class Registry(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"a package")

    def log_message(self, *_):
        pass


@pytest.fixture
def project(project):
    project.env["PATH"] = f"{sys.prefix}/bin:{project.env['PATH']}"  # off PATH, a Python under /tmp would be hidden
    return project


@pytest.fixture
def registry():
    with ThreadingHTTPServer(("127.0.0.1", 0), Registry) as server:
        server.asked = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def fetch(host, server):
    address = f"http://{host}:{server.server_port}/{host}"
    return use("run_python", code=f"import urllib.request as web; print(web.urlopen({address!r}).read().decode())")


def test_a_command_writes_only_to_its_worktree_and_its_temporary_folder(project, confined):
    git, user = project.repo / ".git", project.folder / "user"
    outside = (f"touch {user}/new", f"touch {git}/hooks/pre-commit", "git branch extra", "git config user.name Other")
    turns = [shell("touch new.txt $TMPDIR/note"), *map(shell, outside), shell(f"echo x > {project.repo}/two.txt")]
    before = picture(project)[1]
    task, told = attempt(project, *turns, permissions=confined)
    assert told[0] == "[No output.]" and all("exit status" in text.lower() for text in told[1:5]), told
    assert picture(project)[1] == before and not (user / "new").exists()
    assert project.git("config", "user.name") == "Tester" and task.diff.files


def test_credentials_and_state_cannot_be_read(project, confined):
    for name in (".netrc", "plain"):
        (project.folder / "user" / name).write_text(f"text of {name}\n")
    project.configure("# text of the config\n")
    _, told = attempt(
        project, shell(f"cat ~/.netrc ~/plain {project.home}/config.toml 2>&-; true"), permissions=confined
    )
    assert told == ["text of plain"]


def test_a_unix_socket_is_out_of_reach(project, confined):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(path := str(project.folder / "user/s"))
        server.listen()
        code = f"import socket; socket.socket(socket.AF_UNIX).connect({path!r})"
        assert "Error" in attempt(project, use("run_python", code=code), permissions=confined)[1][0]


def test_a_task_reaches_a_server_on_its_own_port(project, confined):
    serve = shell(f"{sys.executable} -m http.server -b 127.0.0.1 $PORT", background=True)
    wait = shell("until (: <> /dev/tcp/127.0.0.1/$PORT) 2>&-; do sleep 0.05; done; echo reached")
    assert attempt(project, serve, wait, permissions=confined)[1][1] == "reached"


def test_with_no_network_a_command_is_told_why(project, confined, registry):
    _, told = attempt(project, fetch("127.0.0.1", registry), permissions=confined)
    assert "has no network" in told[0] and "sandbox.hosts" in told[0] and not registry.asked


def test_only_the_listed_hosts_are_reached(project, confined, registry):
    project.configure('[sandbox]\nhosts = ["127.0.0.1"]\n')
    around = shell(f": <> /dev/tcp/127.0.0.1/{registry.server_port}")
    _, told = attempt(project, fetch("127.0.0.1", registry), fetch("127.0.0.2", registry), around, permissions=confined)
    assert told[0] == "a package" and "denied access to 127.0.0.2" in told[1] and "exit status" in told[2].lower()
    assert registry.asked == ["/127.0.0.1"]


@pytest.mark.parametrize(
    ("permissions", "install"),
    [
        pytest.param("bubblewrap", "npm view left-pad --registry {}", id="npm", marks=needs("npm")),
        pytest.param("landlock", f"{sys.executable} -m pip download --index-url {{}} left-pad", id="pip"),
    ],
    indirect=["permissions"],
)
def test_an_installer_gives_up_without_retrying(project, permissions, registry, install):
    _, told = attempt(
        project, shell(install.format(f"http://127.0.0.1:{registry.server_port}")), permissions=permissions
    )
    assert "sandbox.hosts" in told[0] and "retry" not in told[0].lower() and not registry.asked


@needs
def test_where_bubblewrap_is_refused_the_second_sandbox_is_the_default_and_the_cure_is_named(project):
    enter(project, "landlock")
    assert attempt(project, write("one.txt"), permissions=None)[0].permissions == "sandbox"
    shown = " ".join(project.cli("doctor").stdout.split())
    assert "Landlock" in shown and "uid map: Permission denied" in shown and "bwrap-userns-restrict" in shown
