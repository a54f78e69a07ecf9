"""A `ClusterShell` joined straight to a real runner. Ray only carries the bytes between the two."""

import asyncio
import secrets
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from sessions.masking import Mask
from sessions.workspace.cluster.access import WorkerShare
from sessions.workspace.cluster.shell import ClusterShell
from sessions.workspace.cluster.wire import Wire
from sessions.workspace.git.gateway import Git
from sessions.workspace.worktree.worktree import Worktree
from tests.support.project import KEY
from tests.support.scripts import finish

_GUARD = """
import os, sys
from sessions.workspace.cluster import wire
wire.LEASE_SECONDS = float(sys.argv[2])
from sessions.workspace.cluster import guard
guard.main(sys.argv[1], "node")
os._exit(0)
"""


class Pair:
    def __init__(self, project):
        task = project.done(finish())
        self.project, self.path = project, Path(task.worktree)
        self.worktree = Worktree(task, project.client.home, Git(self.path, {"PATH": project.env["PATH"]}))
        self.workers_home = project.folder / "worker"
        self.mirror = self.workers_home / "mirrors" / task.id / task.id
        self.warnings, self.wires, self.lease = [], [], 300
        self.shell = ClusterShell({}, None, self, self)
        self.shell.mask = Mask([KEY])
        self.waiting = self.placed = self.tell = lambda _: None

    async def run(self, command, **how):
        output = self.worktree.home.outputs(self.worktree.task.id) / f"{secrets.token_hex(4)}.txt"
        return await self.shell.run(command, output=output, **{"timeout": 200, **how})

    async def prints(self, command):
        finished = await self.run(command)
        assert finished.status == 0, finished.text
        return finished.text.strip()

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(text)

    def read(self, name):
        return (self.path / name).read_text()

    def warn(self, text):
        self.warnings.append(text)

    async def in_turn(self, work):
        return await asyncio.to_thread(work, self.worktree)

    async def share(self, env, task_id, node, on_wait):
        ours, theirs = socket.socketpair()
        with theirs:
            env = {"PATH": env["PATH"], "HOME": self.project.env["HOME"], "AGENT_VIEW_HOME": str(self.workers_home)}
            subprocess.run([sys.executable, "-c", _GUARD, task_id, str(self.lease)], stdin=theirs, env=env, check=True)
        self.wires.append(wire := await Wire.over(ours, 200))
        await wire.receive()
        wire.keep_alive()
        return WorkerShare(wire, "node", "worker")


@pytest.fixture
async def pair(project):
    pair = Pair(project)
    yield pair
    await pair.shell.close()
