"""A real Ray cluster on loopback: a head with no processors, and workers that each have a home of their own."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from sessions.events import ToolResult
from tests.support.project import eventually, is_running

WORKERS_KEY = "sk-dummy-of-the-workers-0000"
# As `ray.cluster_utils` starts one. `ray start` joins no worker to a cluster that is confined to loopback.
_NODE = """
import os, signal, sys
from ray._private.node import Node
from ray._private.parameter import RayParams

role, address = sys.argv[1:]
head = {"num_cpus": 0, "gcs_server_port": int(address.rpartition(":")[2]), "include_dashboard": False}
worker = {"num_cpus": 1, "gcs_address": address, "node_manager_port": 0}
small = {"memory": 2**31, "object_store_memory": 80_000_000, "include_log_monitor": False, "no_monitor": True}
# Nodes that start together would choose the same names.
small |= {f"{name}_socket_name": f"{os.getcwd()}/{name}" for name in ("raylet", "plasma_store")}
ports = {"min_worker_port": 0, "max_worker_port": 0, "dashboard_agent_listen_port": None}
node = Node(RayParams(num_gpus=0, **small, **ports, **(head if role == "head" else worker)), head=role == "head")
print("Started as", node.node_id)
signal.pause()
"""


def hold(marks):
    """A command that notes its process in that file, and does not end."""
    return f"echo $$ >> {marks}; exec sleep 600"


def held(marks):
    """The process of that command, once it runs."""
    return int(eventually(lambda: marks.exists() and marks.read_text(), 120).split()[-1])


def results(project, task):
    return [result.text for result in project.events(task, ToolResult)]


class Node:
    def __init__(self, cluster, name, role):
        self.home = cluster.folder / name
        self.home.mkdir()
        (self.home / "ray_bootstrap_config.yaml").write_text("{}")  # or a head asks a cloud's metadata service
        env = {"PATH": os.environ["PATH"], "HOME": str(self.home), "LANG": "C.UTF-8", "OPENAI_API_KEY": WORKERS_KEY}
        self._log = self.home / "ray.log"
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-c", _NODE, role, cluster.address],
                env=env | cluster.env | {"PYTHONUNBUFFERED": "1", "RAY_worker_niceness": "0"},
                cwd=self.home,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @property
    def alive(self):
        return self._process.poll() is None

    def has_started(self):
        eventually(lambda: not self.alive or "Started as" in self._log.read_text(), 180)
        return self.alive

    def mirror(self, task):
        return self.home / ".local/share/agent-view/mirrors" / task.id / task.id

    def kill(self):
        """Ray's own processes. What they started for a task is left for the product to end."""
        if self.alive:
            rays = [psutil.Process(self._process.pid), *psutil.Process(self._process.pid).children(recursive=True)]
            for process in rays:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.send_signal(signal.SIGKILL)
            self._process.wait()
            eventually(lambda: not any(is_running(process.pid) for process in rays))


class RayCluster:
    def __init__(self):
        assert [name for _, name in socket.if_nameindex() if psutil.net_if_stats()[name].isup] == ["lo"], (
            "Ray runs only in a network namespace that has nothing but loopback; see `make elsewhere`"
        )
        self.folder = Path(tempfile.mkdtemp(prefix="ray", dir="/tmp"))  # short, as it holds sockets
        self.address = "127.0.0.1:6379"  # below the ports that the system hands out, so a new head finds it free
        self.env = {
            "RAY_TMPDIR": str(self.folder),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": "dummy-token",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # or it looks for a route to the internet
            "RAY_memory_monitor_refresh_ms": "0",  # other tests' use of memory is no reason to kill an actor
            "RAY_enable_worker_prestart": "0",
        }
        self.head, self.workers, self._made = None, [], 0

    def mend(self):
        """Have a head and two workers running."""
        if not (self.head and self.head.alive):
            self.kill()
            (self.head,) = self._start(1, "head")
        self.workers = [worker for worker in self.workers if worker.alive]
        self.workers += self._start(2 - len(self.workers), "worker")

    def kill(self):
        for node in filter(None, (self.head, *self.workers)):
            node.kill()

    def close(self):
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def serve(self, project, more=""):
        project.env |= self.env
        project.configure(f'[cluster]\naddress = "{self.address}"\n{more}')

    def worker_of(self, task):
        (worker,) = (worker for worker in self.workers if worker.alive and worker.mirror(task).is_dir())
        return worker

    def _start(self, number, role):
        """On a busy machine, a node may give up on its own start."""
        started = []
        for _ in range(4):
            names = [f"n{self._made + index}" for index in range(number - len(started))]
            self._made += len(names)
            started += filter(Node.has_started, [Node(self, name, role) for name in names])
        assert len(started) == number, [log.read_text() for log in self.folder.glob("n*/ray.log")]
        return started
