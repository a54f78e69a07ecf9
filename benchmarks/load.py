"""CPU and memory with many tasks at work and the dashboard open."""

import sys
import time

import psutil

from benchmarks.figures import Figure
from benchmarks.rig import cpu_percent, megabytes, rig
from benchmarks.terminal import Terminal
from tests.support.project import eventually

BARE_READER = """
import asyncio, sys, openai
async def read(sdk):
    messages = [{"role": "user", "content": sys.argv[2]}]
    async for _ in await sdk.chat.completions.create(model="m", messages=messages, stream=True):
        pass
async def main():
    sdk = openai.AsyncOpenAI(base_url=sys.argv[1], api_key="dummy")
    await asyncio.gather(*(read(sdk) for _ in range(30)))
asyncio.run(main())
"""


def start_thirty(project, kind):
    project.client.discard(project.client.tasks()[0].id)  # so that the dashboard opens on a task at work
    jobs = [project.job(kind, 90) for _ in range(30)]
    for job in jobs:
        project.start(job)
    eventually(lambda: all(map(project.arrivals, jobs)))


def streaming():
    """Both are measured over the same seconds, since a machine's speed drifts."""
    with rig() as project:
        start_thirty(project, "stream")
        job = project.job("stream", 30)
        reading = [sys.executable, "-c", BARE_READER, project.model.url, job.prompt]
        with Terminal(project, "word") as dashboard, psutil.Popen(reading) as reader:
            eventually(lambda: len(project.arrivals(job)) == 30)
            time.sleep(2)
            ours, bare = cpu_percent(20, [project.supervisor, dashboard.process], [reader])
    return Figure("CPU for 30 streams, dashboard open / a bare SDK reading them", ours, bare, "%", 1)


def in_commands():
    with rig() as project:
        start_thirty(project, "hold")
        with Terminal(project, "sleep") as dashboard:
            time.sleep(3)
            used = megabytes([dashboard.process, project.supervisor, *project.supervisor.children(recursive=True)])
    return Figure("Memory of all processes, 30 tasks in a command / the budget", used, 80, "MB", 1)


def measure():
    return [streaming(), in_commands()]
