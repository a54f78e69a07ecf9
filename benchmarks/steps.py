"""What the engine adds to a model request, and to making a worktree."""

import asyncio
import statistics
import time
import uuid
from itertools import pairwise

from openai import AsyncOpenAI

from benchmarks.figures import Figure
from benchmarks.rig import median_ms, rig
from benchmarks.terminal import Terminal
from tests.support.project import eventually

STEPS = 35  # fewer than would bring a warning for making no progress


def gaps_ms(arrivals):
    return [1000 * (later - earlier) for earlier, later in pairwise(arrivals)]


async def bare_round_trips(url, prompt):
    async with AsyncOpenAI(base_url=url, api_key="dummy") as sdk:
        for _ in range(STEPS):
            messages = [{"role": "user", "content": prompt}]
            async for _ in await sdk.chat.completions.create(model="m", messages=messages, stream=True):
                pass


def step(project):
    ours, bare = [], []
    for _ in range(7):
        project.rest(project.start(job := project.job("read", STEPS)))
        ours += gaps_ms(project.arrivals(job))
        job = project.job("read", STEPS)
        asyncio.run(bare_round_trips(project.model.url, job.prompt))
        bare += gaps_ms(project.arrivals(job))
    return Figure("A step with `read_file` / a bare SDK round trip", *map(statistics.median, (ours, bare)), "ms", 2)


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
        figures = [step(project)]
    with rig() as project:
        project.commit_modules()
        return [*figures, enter_to_request(project)]
