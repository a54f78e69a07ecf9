"""What one task costs the supervisor, from which to work out how many it can run."""

import time

from benchmarks.figures import Figure
from benchmarks.rig import cpu_percent, cpu_seconds, cpu_with_children, megabytes, rig
from tests.support.project import eventually

TASKS = 100
STEPS = 4  # of a `work` task: it reads, runs a command, writes and finishes


def started(project, kind, number):
    jobs = [project.job(kind, number) for _ in range(TASKS)]
    for job in jobs:
        project.start(job)
    eventually(lambda: all(map(project.arrivals, jobs)), 300)


def streaming():
    with rig() as project:
        before = megabytes([project.supervisor])
        started(project, "stream", 120)
        time.sleep(2)
        (used,) = cpu_percent(15, [project.supervisor])
        grown = megabytes([project.supervisor]) - before
    yield Figure("The supervisor's CPU for a task that streams / a core", used / TASKS, 100, "%", None)
    yield Figure("Its memory for such a task / with no task", grown / TASKS, before, "MB", None)


def stepping():
    with rig() as project:
        project.commit_modules()
        supervisor = project.supervisor
        before = cpu_seconds(supervisor), cpu_with_children(supervisor)
        project.finished([project.job("work") for _ in range(TASKS)])
        project.await_quiet()
        own, whole = cpu_seconds(supervisor) - before[0], cpu_with_children(supervisor) - before[1]
    name = "Its CPU for a step, with a share of starting and ending the task / with git's and the commands'"
    yield Figure(name, 1000 * own / TASKS / STEPS, 1000 * whole / TASKS / STEPS, "ms", None)


def measure():
    return [*streaming(), *stepping()]
