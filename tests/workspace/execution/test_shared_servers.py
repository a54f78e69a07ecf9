import asyncio
import contextlib
import os
import shlex
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from sessions.config import SandboxConfig
from sessions.events import Notice
from sessions.home import Home
from sessions.workspace.execution.processes import MARK
from sessions.workspace.execution.shell import Shell, end_leftovers
from tests.support.programs import needs
from tests.support.project import eventually, is_running
from tests.support.scripts import finish, shell

# Listens at its first argument, prints its pid, and stays. Further arguments say how it behaves.
SERVER = """
import os, socket, sys, time
address, *ways = sys.argv[1:]
ready, tell = os.pipe()
if os.fork():
    sys.exit(print(os.read(ready, 20).decode()))
if "attached" not in ways:
    os.setsid()
if "child" in ways and os.fork():
    time.sleep(300)
links = [socket.create_server(address, family=socket.AF_UNIX)]
if "tcp" in ways:
    links.append(socket.create_server(("127.0.0.1", 0)))
os.write(tell, str(os.getpid()).encode())
time.sleep(300)
"""


class Scene:
    """In a folder of its own, since a socket's path must be short."""

    def __init__(self, root):
        self.root, self.home = root, Home(root / "config.toml", root / "home")
        self.worktree, self.folder = self.home.worktrees / "t1", self.home.task_folder("t1")
        self.worktree.mkdir(parents=True)
        self.env = {"PATH": os.environ["PATH"], "HOME": str(root), "SHELL": "/bin/sh"}
        self.told, self.pids = [], []
        self.shell = Shell(self.worktree, self.env, self.folder, None, on_spared=self.told.append)

    async def start(self, command):
        """Returns the pid that the command prints."""
        done = await self.shell.run(command, output=self.folder / "out", timeout=60)
        self.pids.append(int(done.text))
        return self.pids[-1]

    async def serve(self, address, *ways):
        return await self.start([sys.executable, "-c", SERVER, str(address), *ways])

    async def end(self, how):
        if how == "crash":
            self.told += [server.sentence for server in await asyncio.to_thread(end_leftovers, self.home)]
        else:
            await self.shell.end_background()
            await self.shell.close()


@pytest.fixture
async def scene():
    with tempfile.TemporaryDirectory(dir="/tmp") as root:
        yield (scene := Scene(Path(root)))
        for pid in filter(is_running, scene.pids):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        await scene.shell.close()


endings = pytest.mark.parametrize("how", ["close", "crash"])


@endings
@needs("tmux")
async def test_the_users_work_in_the_tasks_tmux_lives_on(scene, how):
    tmux = f"tmux -f /dev/null -S {scene.root}/tmux"
    server = await scene.start(
        f"{tmux} new -d 'sleep 300'; setsid sleep 300 & echo $! >own; {tmux} display -p '#{{pid}}'"
    )
    work = "(setsid sleep 300 & echo $! > orphan); echo $$ > mine; exec sleep 300"
    subprocess.run([*shlex.split(tmux), "new", "-d", work], cwd=scene.root, env=scene.env, check=True)
    eventually(lambda: (scene.root / "mine").exists() and (scene.root / "mine").read_text())
    scene.pids += (users := [int((scene.root / name).read_text()) for name in ("mine", "orphan")])
    await scene.end(how)
    assert all(map(is_running, [server, *users])) and not is_running(int((scene.worktree / "own").read_text()))
    (sentence,) = scene.told
    assert "tmux" in sentence and f"kill {server}" in sentence


@needs("ssh-agent")
@pytest.mark.skipif(os.getuid() != 0, reason="it hides its environment from all but root, so is never found")
async def test_an_ssh_agent_lives_on(scene):
    agent = await scene.start(f"(eval $(ssh-agent -sa {scene.root}/a); ssh-add -l; echo $SSH_AGENT_PID) | tail -1")
    await scene.end("close")
    assert is_running(agent) and len(scene.told) == 1


@endings
@pytest.mark.parametrize("address", ["{root}/server", "{root}/with a space", "../../../server"])
async def test_a_detached_server_that_listens_outside_lives_on(scene, how, address):
    server = await scene.serve(address.format(root=scene.root))
    await scene.end(how)
    assert is_running(server) and len(scene.told) == 1


@endings
@pytest.mark.parametrize(
    "words",
    ["server", "{worktree}/server", "{folder}/server", "{root}/s attached", "{root}/s tcp", "{root}/s child"],
)
async def test_the_tasks_own_servers_are_ended(scene, how, words):
    server = await scene.serve(*words.format(**vars(scene)).split())
    await scene.end(how)
    assert not is_running(server) and not scene.told


async def test_a_command_that_is_itself_a_server_is_ended_after_a_crash(scene):
    program = f"import socket, time; s = socket.create_server('{scene.root}/s', family=1); time.sleep(300)"
    process = await scene.shell.spawn([sys.executable, "-c", program])
    eventually((scene.root / "s").exists)
    await scene.end("crash")
    assert not is_running(process.pid)


@needs("tmux")
async def test_nothing_in_the_sandbox_is_spared(job, bubblewrap):
    job.set_up("sandbox", sandbox=SandboxConfig(network=True))
    assert (await job.sh("SHELL=/bin/sh tmux -f /dev/null -S /tmp/tmux new -d 'sleep 300'")).status == 0
    marks = ((process.pid, process.info["environ"] or {}) for process in psutil.process_iter(["environ"]))
    started = [pid for pid, env in marks if env.get(MARK, "").startswith(str(job.home.tasks))]
    await job.shell.close()
    assert started and not any(map(is_running, started))


@needs("tmux")
def test_the_tasks_log_names_a_server_that_was_left_running(project):
    with tempfile.TemporaryDirectory(dir="/tmp") as root:
        try:
            task = project.done(shell(f"tmux -S {root}/tmux new-session -d sleep 300"), finish())
            assert any(f"{root}/tmux" in notice.text for notice in project.events(task, Notice))
        finally:
            assert subprocess.run(["tmux", "-S", f"{root}/tmux", "kill-server"]).returncode == 0
