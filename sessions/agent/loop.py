"""The built-in agent: ask the model, run its calls, and go round until the supervisor accepts that it has finished."""

import asyncio
import secrets
import time
from collections.abc import Sequence

from sessions.agent import inbox, limits, prompts
from sessions.agent.briefing import amendment, briefing
from sessions.agent.calls import CallRunner
from sessions.agent.compaction import Compactor
from sessions.agent.context import Context
from sessions.agent.explorers import Explore
from sessions.agent.rules import Rules
from sessions.agent.stall_detector import StallDetector
from sessions.agent.surroundings import surroundings, top_level
from sessions.errors import AgentViewError
from sessions.events import Notice, Reply, UserMessage
from sessions.providers.request import ContextOverflowError, OutageError, QuotaError
from sessions.task import Pending, PendingKind
from sessions.tools.control import CONTROL_TOOLS, TaskFinish
from sessions.tools.round_context import RoundContext
from sessions.tools.team import team_tools
from sessions.tools.tool import Tool

_MAX_OVERFLOWS = 3
_OUTAGE_MINUTES = 60


class Agent:
    def __init__(self, job: RoundContext, tools: Sequence[type[Tool]]) -> None:
        self._job = job
        self._context = Context(job, prompts.SYSTEM, (*tools, Explore, *CONTROL_TOOLS, *team_tools(job.task)))
        self._conversation = self._context.conversation
        self._calls, self._compactor = CallRunner(self._context), Compactor(self._context)
        self._rules, self._stalls = Rules(job), StallDetector()
        self._needs_briefing = True
        self._check, self._goal = job.task.check, job.task.goal  # as the model knows them
        self._outage_since: float | None = None
        self._warned_of_truncation = False

    async def work(self) -> None:
        await self._job.models.warm(self._job.model)
        await self._calls.answer_all()
        while not self._finished():
            await self._job.between_steps()
            if reply := await self._next_reply():
                self._outage_since = None
                self._context.record_step(reply)
                self._review_cost(reply)
                await self._calls.answer_all()
                await self._review_step()

    def _finished(self) -> bool:
        """The last thing that happened was an accepted `task_finish`, and the user has added nothing since."""
        self._context.catch_up()
        step, task = self._conversation.latest, self._job.task
        if not step or step is not self._conversation.exchanges[-1] or self._conversation.round_ended:
            return False
        assert isinstance(step.head, Reply)
        accepted = bool(step.results) and step.head.calls[-1].name == TaskFinish.name and step.results[-1].ok
        return accepted and not inbox.has_mail(task) and not task.goal.open_items

    async def _next_reply(self) -> Reply | None:
        """None if the task had to pause or wait instead."""
        await self._bring_news()
        if await self._compactor.consider():
            await self._bring_news(compacted=True)
        overflows = 0
        while not self._job.at_limit:  # as a compaction may have left it
            if self._job.task.activity != "Thinking":  # as it still is after a step that only read
                self._job.record(activity="Thinking")
            try:
                return await self._unless_truncated(await self._context.reply())
            except OutageError as error:
                await self._wait_out(error)
                return None
            except QuotaError as error:
                await self._pause("limit", str(error))
                return None
            except ContextOverflowError as error:
                self._context.overflowed(error.window)
                if (overflows := overflows + 1) > _MAX_OVERFLOWS:
                    advice = "Give the model a larger window, or continue on another model."
                    raise AgentViewError(f"Even compacted, the request is too long. {advice} ({error})") from None
                await self._compactor.force(overflows)
                await self._bring_news(compacted=True)
        return None

    async def _wait_out(self, outage: OutageError) -> None:
        """The next turn of the loop asks again."""
        if self._outage_since is None:
            self._outage_since = time.monotonic()
            advice = "The task keeps trying, and goes on when the model answers. `continue --model` gives it another."
            self._job.record(Notice(text=f"{outage} {advice}", level="warning"))
        elif time.monotonic() - self._outage_since > _OUTAGE_MINUTES * 60:
            await self._pause("stalled", f"The model has not answered for {_OUTAGE_MINUTES:g} minutes. {outage}")
            self._outage_since = None
        self._job.reload()

    async def _bring_news(self, *, compacted: bool = False) -> None:
        """Append what the model has not been told: the project's rules, the user's messages, the Goal."""
        context, conversation = self._context, self._conversation
        for text in await self._rules.news(self._paths_in_hand(), conversation.has):
            context.remind(text)
        if self._needs_briefing or compacted:
            await self._tell_surroundings()
        inbox.deliver(self._job, context.room)
        context.catch_up()
        self._needs_briefing |= compacted or self._check != self._job.task.check
        self._check = self._job.task.check
        while self._needs_briefing or conversation.goal_edited:
            goal = self._job.task.goal
            untouched = not (compacted or self._job.task.steps or conversation.latest or conversation.goal_edited)
            amended = None if self._needs_briefing else amendment(self._goal, goal, context.room)
            text = amended or await briefing(self._job, context.room, first=untouched)
            if text and text != conversation.exchanges[-1].head.text:
                context.record(UserMessage(text=text, source="briefing"))
            self._needs_briefing = conversation.goal_edited = goal != self._job.task.goal
        self._goal = self._job.task.goal

    async def _tell_surroundings(self) -> None:
        text = await asyncio.to_thread(surroundings, self._job)
        if not any(exchange.head.text.startswith(text) for exchange in self._conversation.exchanges):
            self._context.remind(f"{text}\nAt the top level: {await asyncio.to_thread(top_level, self._job)}")

    def _paths_in_hand(self) -> list[str]:
        step = self._conversation.latest
        calls = step.head.calls if step and isinstance(step.head, Reply) else ()
        return [path for call in calls if isinstance(path := call.arguments.get("path"), str)]

    async def _unless_truncated(self, reply: Reply) -> Reply | None:
        """Some servers drop the start of a long prompt and answer as if nothing had happened.

        With images there is no telling, since servers count those in such different ways.
        """
        seen, sent = reply.usage.input_tokens, self._context.estimate
        if self._warned_of_truncation or self._conversation.images or not 0 < seen < min(0.45 * sent, sent - 2000):
            return reply
        self._warned_of_truncation = True
        self._job.record(usage=self._job.task.usage + reply.usage)
        await self._pause(
            "limit",
            f"The server read only {seen:,} of about {sent:,} tokens, so it is dropping input. Raise its context "
            "size (OLLAMA_CONTEXT_LENGTH for Ollama), or set the model's `window` to match. Then continue.",
        )
        return None

    def _review_cost(self, reply: Reply) -> None:
        """A reply shows whether the limit holds, as on a model that the task was given later."""
        task = self._job.task
        configured = self._job.config.limits.model_copy(update={"cost": task.limits.cost})
        if reply.usage.cost is not None:
            if task.cost_warning:
                self._job.record(cost_warning=None)
        elif not task.cost_warning and (why := limits.unpriced(self._job.model, limits.cost_limit(None, configured))):
            self._job.record(Notice(text=why, level="warning"), cost_warning=why)

    async def _review_step(self) -> None:
        assert self._conversation.latest
        if self._finished():
            return
        warning, stall = self._stalls.judge(self._conversation.latest, self._job.task)
        if warning:
            self._context.remind(warning)
        if stall:
            await self._pause("stalled", stall)
            self._stalls = StallDetector()

    async def _pause(self, kind: PendingKind, why: str) -> None:
        await self._job.ask(Pending(id=secrets.token_hex(8), kind=kind, text=why))
        self._needs_briefing = True
