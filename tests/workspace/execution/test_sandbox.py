"""Everything that a command here is refused is a file, socket or server that the test itself made."""

import os
import socket
import sys
from pathlib import Path

import psutil
import pytest

from sessions.errors import AgentViewError
from sessions.tools.commands import RunPython, RunShell
from sessions.workspace.execution.processes import MARK
from sessions.workspace.execution.sandbox import choice
from tests.support.programs import needs
from tests.support.project import descendants, is_running

pytestmark = pytest.mark.usefixtures("bubblewrap")
PYTHON = str(Path(sys.executable).resolve())


@pytest.fixture
def job(job):
    job.set_up("sandbox")
    return job


def connect(address):
    family = "AF_UNIX" if isinstance(address, str) else "AF_INET"
    return [PYTHON, "-c", f"import socket; socket.socket(socket.{family}).connect({address!r})"]


async def test_work_goes_through_and_temporary_files_last(job):
    assert (await job.sh("echo new > one.txt && echo kept > /tmp/note && touch $XDG_CACHE_HOME/x")).status == 0
    assert (await job.sh("cat /tmp/note; git status --short; git log --format=%s")).text == (
        "kept\n M one.txt\nChange files\n"
    )
    assert (job.home.sandbox("t1") / "tmp/note").exists()


async def test_the_checkout_and_git_cannot_be_changed(job):
    project = job.project
    project.write({"two.txt": "the user's own\n"})
    project.git("stash")
    for command in (
        f"echo x > {project.repo}/.git/hooks/pre-commit",
        f"touch {job.user}/new",
        "echo x > .git",
        "rm .git",
        "git config user.name Changed",
        "git branch extra",
        "git stash pop",
    ):
        assert (await job.sh(command)).status, command
    await job.sh(f"echo mine > {project.repo}/one.txt")
    assert (job.worktree / "one.txt").read_text() == "mine\n"
    assert project.git("stash", "list") and project.git("status", "--porcelain") == ""
    assert (job.worktree / "two.txt").read_text() == "two\n"


async def test_a_submodules_files_can_be_changed_but_not_its_repository(job):
    add = ("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", str(job.project.repo), "libs/part")
    job.project.git(*add, cwd=job.worktree)
    assert (await job.sh("echo new > libs/part/one.txt && touch libs/beside")).status == 0
    for command in ("echo x > libs/part/.git", "rm libs/part/.git", "mv libs/part libs/old", "mv libs old"):
        assert (await job.sh(command)).status, command


async def test_state_credentials_and_other_tasks_are_hidden(job):
    job.set_up("sandbox", sandbox={"hidden": ["~/diary"]})
    hidden = [job.home.database, job.home.config_file, job.home.worktrees / "t2/file", job.home.outputs("t2") / "out"]
    hidden += [job.user / name for name in (".ssh/id", ".netrc", ".bashrc", "diary/page")] + [job.project.repo / ".env"]
    shown = [job.user / "plain", job.outputs / "earlier"]
    for path in hidden + shown:
        job.put(path, "hidden\n" if path in hidden else "shown\n")
    assert (await job.sh(f"cat {' '.join(map(str, hidden + shown))} 2>/dev/null")).text == "shown\n" * 2


async def test_a_home_in_the_users_folder_is_hidden_too(job):
    job.env["HOME"] = str(job.project.folder)
    job.set_up("sandbox")
    job.put(job.home.database, "state")
    assert (await job.sh(f"ls {job.home.data}; touch {job.home.data}/x 2>/dev/null || touch mine")).text.split() == [
        "tasks",
        "worktrees",
    ]
    assert (job.worktree / "mine").exists()


async def test_a_socket_in_a_visible_folder_is_out_of_reach(job):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(path := str(job.user / "s"))
        server.listen()
        assert (await job.sh(connect(path), confined=False)).status == 0
        assert "ConnectionRefused" in (await job.sh(connect(path))).text


@pytest.mark.skipif(os.geteuid() != 0, reason="only root sees into other users' folders")
@pytest.mark.parametrize(("mode", "refusal"), [(0o700, "PermissionError"), (0o755, "ConnectionRefused")])
async def test_another_users_socket_is_out_of_reach_and_stops_no_command(job, mode, refusal):
    (theirs := job.user / "o").mkdir(mode)
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(path := str(theirs / "s"))
        server.listen()
        os.chown(theirs, 12345, 12345)
        assert refusal in (await job.sh(connect(path))).text


@pytest.mark.parametrize("network", [False, True])
async def test_the_network_is_off_unless_allowed(job, network):
    job.set_up("sandbox", sandbox={"network": network})
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert ((await job.sh(connect(server.getsockname()))).status == 0) == network


async def test_a_background_server_is_reached_by_later_commands_until_it_is_stopped(job):
    started = await job.use(RunShell, command=f"{PYTHON} -m http.server -b 127.0.0.1 $PORT", background=True)
    assert started.ok and "background" in started.text
    address = ("127.0.0.1", job.task.port)
    while (await job.sh(connect(address))).status:
        pass
    await job.use(RunShell, command="true", stop_background=True)
    assert (await job.sh(connect(address))).status


async def test_close_ends_what_hides_inside(job):
    await job.sh("(env -i setsid sh -c 'touch up; sleep 300' >/dev/null 2>&1 &); until [ -e up ]; do sleep .02; done")
    marked = [
        p for p in psutil.process_iter(["environ"]) if str(job.home.tasks) in (p.info["environ"] or {}).get(MARK, "")
    ]
    inside = [pid for process in marked for pid in descendants(process.pid)]
    assert inside
    await job.shell.close()
    assert not [pid for pid in inside if is_running(pid)]


async def test_more_folders_can_be_made_writable_but_never_the_checkout(job):
    job.set_up("sandbox", sandbox={"writable": [str(job.project.folder)]})
    await job.sh(f"touch {job.project.folder}/yes {job.project.repo}/no {job.home.data}/no")
    assert [path for name in ("yes", "no") for path in job.project.folder.rglob(name)] == [
        job.project.folder / "yes",
        job.worktree / "no",
    ]


async def test_python_tests_run_inside(job):
    job.put("test_it.py", "import multiprocessing, tempfile, unittest\nclass T(unittest.TestCase):\n"
        "    def test(self): multiprocessing.Lock(); tempfile.mkdtemp()\n")  # fmt: skip
    done = await job.sh(f"{PYTHON} -m venv --without-pip .venv && .venv/bin/python -m unittest")
    assert done.status == 0 and "Ran 1 test" in done.text
    assert (await job.use(RunPython, code="import sys; print(sys.prefix)")).text == str(job.project.repo / ".venv")


@needs("npm")
async def test_node_tests_run_inside(job):
    job.put("package.json", '{"scripts": {"test": "node --test"}}')
    job.put("it.test.js", "require('node:test')('passes inside', () => {})")
    job.put(".npmrc", "fund=false", under=job.user)
    done = await job.sh("npm test --no-update-notifier")
    assert done.status == 0 and "passes inside" in done.text


async def test_leaving_the_sandbox_takes_approval_each_time(job):
    job.grants.append("touch")
    command = f"touch {job.user}/new"
    assert await RunShell(command=command).approval(job) is None
    assert "outside_sandbox" in (await job.use(RunShell, command=command)).text
    outside = RunShell(command=command, outside_sandbox="It is a setting of the user's")
    approval = await outside.approval(job)
    assert (approval.text, approval.grant) == (command, None) and "a setting of the user's" in approval.reason
    assert (await outside.run(job, "1")).ok and (job.user / "new").exists()


async def test_with_neither_sandbox_nothing_runs(job, tmp_path, monkeypatch):
    job.put(tmp_path / "bin/bwrap", "#!/bin/sh\necho 'uid map: Permission denied' >&2; exit 1\n").chmod(0o755)
    job.env["PATH"] = f"{tmp_path}/bin:{job.env['PATH']}"
    monkeypatch.setitem(sys.modules, "nono_py", None)  # as on a machine that it has no build for
    choice._try_nono.cache_clear()
    job.set_up("sandbox")
    with pytest.raises(AgentViewError, match=r"uid map: Permission denied.*user namespaces.*nono-py"):
        await job.sh("echo > ran")
    assert not (job.worktree / "ran").exists()
