"""Read-only sub-agents, each with a fresh context, one level deep."""

import asyncio
from typing import ClassVar

from pydantic import Field

from sessions.agent import compaction_cost, prompts
from sessions.agent.calls import CallRunner
from sessions.agent.context import Context
from sessions.events import UserMessage
from sessions.providers.request import ModelError
from sessions.text import count
from sessions.tools.reading import ReadFile
from sessions.tools.round_context import RoundContext
from sessions.tools.search import Search
from sessions.tools.tool import Effect, Outcome, Tool

_MAX_STEPS = 25


class Explore(Tool):
    """Have read-only helpers answer questions about the code, all at once, to spare your context."""

    name: ClassVar[str] = "explore"
    effect: ClassVar[Effect] = "read"

    questions: list[str] = Field(min_length=1, max_length=6)

    async def run(self, job: RoundContext, call_id: str) -> Outcome:
        job.record(activity=f"Exploring {count(len(self.questions), 'question')}")
        async with asyncio.TaskGroup() as explorers:
            answers = [
                explorers.create_task(_explore(job, f"{call_id}/{number}", question))
                for number, question in enumerate(self.questions, 1)
            ]
        pairs = zip(self.questions, answers, strict=True)
        return Outcome("\n\n".join(f"## {question}\n{answer.result()}" for question, answer in pairs))


async def _explore(job: RoundContext, explorer: str, question: str) -> str:
    context = Context(job, prompts.EXPLORER, (ReadFile, Search), explorer)
    context.record(UserMessage(text=question))
    for step in range(1, _MAX_STEPS + 1):
        if job.at_limit:
            return "No answer: the task reached its limit."
        if last := step == _MAX_STEPS or context.tokens > compaction_cost.FULL * context.window:
            context.remind(prompts.ANSWER_NOW)
        try:
            reply = await context.reply()
        except ModelError as error:
            return f"No answer: {error}"
        context.record_step(reply)
        await CallRunner(context).answer_all()
        if last or not reply.calls:
            break
    return reply.text or "No answer."
