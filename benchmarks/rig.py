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

    def commit_modules(self):
        """A small repository, but a real one's size."""
        self.commit({f"src/{number // 20}/{number}.py": f"value = {number}\n" * 200 for number in range(300)})

    def finished(self, jobs, **options):
        """The ids of a task for each job, once all are done."""
        tasks = [self.start(job, **options) for job in jobs]
        return [self.rest(task).id for task in tasks]

    def await_quiet(self):
        """Until the supervisor has done all that it does in the background."""
        supervisor, before = self.supervisor, -1
        while supervisor.children() or cpu_with_children(supervisor) - before > 0.03:
            before = cpu_with_children(supervisor)
            time.sleep(1.5)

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


def cpu_with_children(process):
    """Its seconds, and those of the processes that it has started and seen end."""
    return sum(process.cpu_times()[:4])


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
