"""One conversation with the model: its fixed start, its messages, and how much of the window they fill."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Literal, Unpack

import msgspec

from sessions.agent.conversation import Conversation, in_force
from sessions.agent.pictures import Pictures
from sessions.events import Delta, Event, Notice, Reply, UserMessage
from sessions.lifecycle.changes import Changes
from sessions.providers.catalog import Model
from sessions.providers.request import BYTES_PER_TOKEN, BlindModelError, ModelRequest, Retrying, Wasted
from sessions.store import facts
from sessions.tools.round_context import RoundContext
from sessions.tools.schema import spec
from sessions.tools.tool import Tool

_MAX_RESULT = 20_000  # characters
_Purpose = Literal["step", "summary", "review"]


class Context:
    """The task's own, or with `explorer`, that of one of its explorers or reviewers."""

    def __init__(
        self,
        job: RoundContext,
        system: str,
        tools: Sequence[type[Tool]],
        explorer: str | None = None,
        *,
        model: Model | None = None,
        purpose: _Purpose = "step",
    ) -> None:
        self._model, self._purpose = model, purpose
        self.job, self._system, self.explorer = job, system, explorer
        self.tools = {tool.name: tool for tool in tools}
        self._specs = [spec(tool) for tool in tools]
        self._fixed = len(msgspec.json.encode([system, *map(asdict, self._specs)])) // BYTES_PER_TOKEN
        self._scale = 1.0  # the server's count over our estimate
        self._windows: dict[str, int] = {}
        self._pictures = Pictures(job.outputs)
        self._blind: set[str] = set()  # the models that have refused an image
        self.conversation = Conversation(job.outputs, explorer)
        if explorer:
            self.conversation.seq = job.store.last_seq(job.task.id)
        else:
            self.conversation.extend(in_force(job.store.events_backwards(job.task.id)))

    @property
    def model(self) -> Model:
        return self._model or self.job.model

    def record(self, *events: Event, **changes: Unpack[Changes]) -> None:
        if self.explorer:
            events = tuple(msgspec.structs.replace(event, explorer=self.explorer) for event in events)
        self.job.record(*events, **changes)
        self.catch_up()

    def catch_up(self) -> None:
        self.conversation.extend(self.job.store.events(self.job.task.id, after=self.conversation.seq))

    def remind(self, text: str) -> None:
        self.record(UserMessage(text=text, source="reminder"))

    @property
    def estimate(self) -> int:
        return self._fixed + self.conversation.tokens

    @property
    def tokens(self) -> int:
        return self.scaled(self.estimate)

    @property
    def fixed_tokens(self) -> int:
        return self.scaled(self._fixed)

    def scaled(self, estimate: float) -> int:
        return round(estimate * self._scale)

    @property
    def window(self) -> int:
        model = self.model
        if model.origin not in self._windows:
            learned = None if model.settings.window else self.job.store.get(facts.WINDOW, model.origin)
            self._windows[model.origin] = learned or model.window
        return self._windows[model.origin]

    def overflowed(self, window: int | None) -> None:
        """Learn from a request that the server found too long."""
        origin = self.model.origin
        self._windows[origin] = window or min(self.window, max(int(self.tokens * 0.9), 4 * self.fixed_tokens))
        if window:
            self.job.store.put(facts.WINDOW, origin, window)
        self._scale = max(self._scale, min(self._windows[origin] / self.estimate, 2))

    @property
    def room(self) -> int:
        """The most characters that one piece of text should take."""
        return min(_MAX_RESULT, self.share)

    @property
    def share(self) -> int:
        """The same, for a page that the model has asked for."""
        return self.window * BYTES_PER_TOKEN // 8

    async def reply(self) -> Reply:
        """The model's next reply, not yet recorded."""
        estimate = self.estimate
        reply = await self._complete(self._purpose)
        if reply.usage.input_tokens:
            self._scale = min(max(reply.usage.input_tokens / estimate, 0.7), 3)
        return reply

    async def aside(self, request: str) -> Reply:
        """A reply that is no part of the conversation, but shares its cached prefix."""
        return await self._complete("summary", UserMessage(text=request, source="reminder"), attempts=3)

    def record_step(self, reply: Reply) -> None:
        task = self.job.task
        self.record(reply, steps=task.steps + 1, usage=task.usage + reply.usage, retry_at=None)

    async def _complete(self, purpose: _Purpose, *more: UserMessage, **retries: int) -> Reply:
        activity = self.job.task.activity

        def hear(news: Delta | Retrying | Wasted) -> None:
            if isinstance(news, Wasted):
                self.job.record(usage=self.job.task.usage + news.usage)
                return
            if isinstance(news, Retrying):
                self.job.record(activity=news.why, retry_at=news.at)
                return
            if news.kind == "reset":
                self.job.record(activity=activity, retry_at=None)
            if purpose == "step" and not self.explorer:
                self.job.emit(news)

        try:
            return await self.job.models.complete(self.model, self._request(purpose, more), hear, **retries)
        except BlindModelError as error:
            self._blind.add(self.model.origin)
            advice = "It goes on without them, and knows that. `continue --model` gives the task a model that can."
            self.job.record(Notice(text=f"{self.model.name} cannot see images. {advice} ({error})", level="warning"))
            return await self.job.models.complete(self.model, self._request(purpose, more), hear, **retries)

    def _request(self, purpose: _Purpose, more: Sequence[UserMessage]) -> ModelRequest:
        messages, images = [*self.conversation.messages(), *more], dict[str, str]()
        if self.conversation.images:
            messages, images = self._pictures.load(messages, blind=self.model.origin in self._blind)
        return ModelRequest(self._system, messages, self._specs, purpose, images)
