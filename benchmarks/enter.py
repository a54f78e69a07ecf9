"""What the engine adds to making a worktree."""

import statistics
import time
import uuid

from benchmarks.figures import Figure
from benchmarks.rig import median_ms, rig
from benchmarks.terminal import Terminal
from tests.support.project import eventually


def enter_to_request(project):
    delays = []
    with Terminal(project, "bench/") as dashboard:
        for _ in range(9):
            job = project.job("finish")
            for keys in ("n", job.prompt):
                dashboard.type(keys)
                time.sleep(0.7)
            pressed = time.time()
            dashboard.type("\r")
            time.sleep(1)
            delays.append(1000 * (eventually(lambda job=job: project.arrivals(job))[0] - pressed))

    def add_worktree():
        name = uuid.uuid4().hex
        project.git("worktree", "add", "--quiet", "-b", name, str(project.folder / name))

    name = "Enter in the dashboard to first request / `git worktree add`"
    return Figure(name, statistics.median(delays), *median_ms(add_worktree), "ms", 3)


def measure():
    with rig() as project:
        project.commit_modules()
        return [enter_to_request(project)]
