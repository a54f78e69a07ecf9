"""A scratch project on the fast model, and ways to weigh its processes."""

import contextlib
import json
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
import uuid
from pathlib import Path
from types import SimpleNamespace

import psutil

from tests.support.project import Project


class Rig(Project):
    def job(self, kind, number=0):
        """A prompt for the fast model, in the shape that `Project.start` takes."""
        name = uuid.uuid4().hex[:8]
        return SimpleNamespace(name=name, prompt=f"bench/{kind}/{number}/{name}.")

    def arrivals(self, job):
        with urllib.request.urlopen(self.model.url.replace("v1", job.name)) as answer:
            return json.load(answer)

    @property
    def supervisor(self):
        return psutil.Process(self.client.supervisor_pid())


@contextlib.contextmanager
def rig():
    command = [sys.executable, "-m", "benchmarks.fast_model"]
    with tempfile.TemporaryDirectory() as folder, subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        model = SimpleNamespace(url=f"http://127.0.0.1:{int(server.stdout.readline())}/v1")
        project = Rig(Path(folder), Path(folder, "home"), model)
        try:
            project.env["AGENT_VIEW_MAX_RUNNING"] = "200"
            project.commit({"lines.txt": "".join(f"This is line {number} of a file.\n" for number in range(200))})
            project.rest(project.start(project.job("finish")))
            yield project
        finally:
            project.client.stop_supervisor()
            server.terminate()


def megabytes(processes):
    """Their proportional set size, which counts shared pages once."""
    total = 0
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            memory = process.memory_full_info()
            total += getattr(memory, "pss", memory.uss)
    return total / 1e6


def cpu_seconds(*processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def cpu_percent(seconds, *groups):
    """The share of a core that each group of processes uses over the next seconds."""
    before = [cpu_seconds(*group) for group in groups]
    time.sleep(seconds)
    return [100 * (cpu_seconds(*group) - start) / seconds for group, start in zip(groups, before, strict=True)]


def median_ms(*actions, runs=15):
    """The median time of each action. They take turns, so that a busy moment falls on all alike."""
    times = [[] for _ in actions]
    for _ in range(runs):
        for action, taken in zip(actions, times, strict=True):
            started = time.perf_counter()
            action()
            taken.append(time.perf_counter() - started)
    return [1000 * statistics.median(taken) for taken in times]
