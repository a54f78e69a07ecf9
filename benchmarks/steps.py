"""What the engine adds to a model request."""

import asyncio
import statistics
from itertools import pairwise

from openai import AsyncOpenAI

from benchmarks.figures import Figure
from benchmarks.rig import rig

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
    return Figure("A step with `read_file` / a bare SDK round trip", *map(statistics.median, (ours, bare)), "ms", 1.25)


def measure():
    with rig() as project:
        return [step(project)]
