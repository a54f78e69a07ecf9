"""A thousand tasks at work at once, all to done, with the dashboard open; and a hundred, as their floor."""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from benchmarks.figures import Figure
from benchmarks.rig import cpu_seconds, cpu_with_children, megabytes, rig
from benchmarks.terminal import Terminal

FEW, MANY = 100, 1000


class Cost(NamedTuple):
    at_work: int  # the most tasks that were running at one moment
    megabytes: float  # at the peak
    own_ms: float  # for each task, in the supervisor and the dashboard
    whole_ms: float  # and in all that the supervisor started


def all_to_done(project, count):
    """The model answers no task until every one has asked. Returns the most that ran at once."""
    running, done, most = set(), set(), 0
    with project.client.watch() as updates, ThreadPoolExecutor(4) as clients:
        changes = iter(updates)
        next(changes)  # the list as it stands
        dispatched = clients.map(project.start, [project.job("work", count) for _ in range(count)])
        for task in (change.task for change in changes):
            assert task.active or task.state == "done", task
            (running.add if task.state == "running" else running.discard)(task.id)
            most = max(most, len(running))
            if task.state == "done":
                done.add(task.id)
            if len(done) == count:
                break
    assert done == {task.id for task in dispatched}
    return most


def cost_of(count):
    with rig() as project, Terminal(project, "bench/") as dashboard, ThreadPoolExecutor(1) as beside:
        project.env["AGENT_VIEW_MAX_RUNNING"] = str(count)
        project.configure("[providers.openai]\nfirst_token_seconds = 3600")  # the first task waits for the last
        project.client.discard(project.client.tasks()[0].id)
        project.await_quiet()
        supervisor, screen = project.supervisor, dashboard.process

        def seconds():
            return cpu_seconds(supervisor, screen), cpu_with_children(supervisor) + cpu_seconds(screen)

        def work():
            most = all_to_done(project, count)
            project.await_quiet()
            return most

        before, peak, working = seconds(), 0, beside.submit(work)
        while not working.done():
            peak = max(peak, megabytes([supervisor, screen]))
            time.sleep(0.25)
        used = (1000 * (now - then) / count for now, then in zip(seconds(), before, strict=True))
        return Cost(working.result(), peak, *used)


def measure():
    few, many = cost_of(FEW), cost_of(MANY)
    each = f"CPU for each of {MANY:,} tasks / of {FEW}"
    return [
        Figure("Tasks dispatched / the most that were at work at once", MANY, many.at_work, "tasks", 1),
        Figure(f"Peak memory of supervisor and dashboard, {MANY:,} tasks / the budget", many.megabytes, 300, "MB", 1),
        Figure(f"{each}: supervisor and dashboard", many.own_ms, few.own_ms, "ms", 1.5),
        Figure(f"{each}: with git and the commands", many.whole_ms, few.whole_ms, "ms", 1.5),
    ]
