"""Makes room in the context: first pointers in place of old tool output, then a summary in place of old exchanges."""

import asyncio
from collections.abc import Sequence
from itertools import starmap

from msgspec.structs import replace

from sessions.agent import compaction_cost, pictures, prompts
from sessions.agent.briefing import excerpt
from sessions.agent.context import Context
from sessions.agent.conversation import Exchange, estimate
from sessions.events import Compacted, CompactionWeighed, FileSight, Reply, UserMessage
from sessions.providers.request import BYTES_PER_TOKEN, ModelError
from sessions.text import head_and_tail, one_line

RECENT_TOKENS = 8000  # kept word for word
SUMMARY_TOKENS = 1000
_POINTER_TOKENS = 40
_SUMMARY_HEADING = "[Earlier work, in short]"


class Compactor:
    def __init__(self, context: Context) -> None:
        self._context, self._job, self._conversation = context, context.job, context.conversation
        self._last_weighed = 0

    async def consider(self) -> bool:
        """Compact if the window demands it or if it pays. Says whether it did."""
        if self._conversation.images > pictures.MAX_IMAGES and (old := self._with_old_images()):
            await self._point(old)
            return True
        tokens, window = self._context.tokens, self._context.window
        full = tokens > compaction_cost.FULL * window
        if not full and not compaction_cost.worth_weighing(tokens, self._last_weighed):
            return False
        self._last_weighed = tokens
        old = self._old(min(RECENT_TOKENS, window // 6))
        if sum(exchange.tokens for exchange in old) <= self._summary_tokens:
            return False
        with_pointers = tokens - self._freed_by_pointers(old)
        pointers_suffice = with_pointers < min(tokens / 3, window / 4)
        if full:
            figures: dict[str, float] = {"tokens": tokens, "window": window}
            decision = CompactionWeighed(compact=True, why="the window is nearly full", figures=figures)
        elif prices := self._job.model.prices:
            decision = compaction_cost.weigh(self._situation(old, with_pointers if pointers_suffice else None), prices)
        else:
            return False
        self._context.record(decision)
        if decision.compact:
            await (self._point(old) if pointers_suffice else self._summarise(old))
        return decision.compact

    async def force(self, overflows: int) -> None:
        """After the server refused the request. Each time keeps less, and the summary's request would not fit."""
        recent = min(RECENT_TOKENS, self._context.window // 6) if overflows == 1 else 0
        old = self._old(recent) or self._conversation.exchanges
        if overflows == 1 and self._context.tokens - self._freed_by_pointers(old) < self._context.window / 2:
            await self._point(old)
        else:
            await self._replace(old, None)

    @property
    def _summary_tokens(self) -> int:
        return min(SUMMARY_TOKENS, self._context.window // 12)

    def _old(self, recent_tokens: int) -> list[Exchange]:
        old = list(self._conversation.exchanges)
        # The model has yet to see the last results, so they get more room.
        unseen = sum(exchange.tokens for exchange in self._conversation.unseen)
        room = max(recent_tokens, min(unseen, self._context.window // 3 if recent_tokens else 0))
        while old and (room := room - old[-1].tokens) >= 0:
            old.pop()
        return old

    def _with_old_images(self) -> list[Exchange]:
        """Half of them go at once, since each change costs the cache."""
        old, unseen = list(self._conversation.exchanges), len(self._conversation.unseen)
        kept = sum(len(old.pop().images) for _ in range(unseen))
        while old and (kept := kept + len(old[-1].images)) <= pictures.MAX_IMAGES // 2:
            old.pop()
        return old if any(exchange.images for exchange in old) else []

    def _freed_by_pointers(self, old: Sequence[Exchange]) -> int:
        bulky = (result for exchange in old for result in exchange.bulky_results)
        texts = sum(estimate(replace(result, images=())) - _POINTER_TOKENS for result in bulky)
        shown = sum(pictures.tokens_of(image) for exchange in old for image in exchange.images)
        return self._context.scaled(texts + shown)

    def _situation(self, old: Sequence[Exchange], with_pointers: int | None) -> compaction_cost.Situation:
        context, task = self._context, self._job.task
        steps = [exchange.tokens for exchange in self._conversation.exchanges if isinstance(exchange.head, Reply)][-30:]
        summarised = context.tokens - context.scaled(sum(exchange.tokens for exchange in old)) + self._summary_tokens
        closed, total = task.goal.progress
        return compaction_cost.Situation(
            tokens=context.tokens,
            tokens_after=with_pointers or summarised,
            fixed=context.fixed_tokens,
            summary=0 if with_pointers else self._summary_tokens,
            growth=context.scaled(sum(steps) / max(len(steps), 1)),
            remaining=compaction_cost.remaining_requests(task.steps, closed, total - closed),
        )

    async def _point(self, old: Sequence[Exchange]) -> None:
        def save() -> None:
            self._job.outputs.mkdir(parents=True, exist_ok=True)
            for result in (result for exchange in old for result in exchange.bulky_results):
                self._conversation.saved_at(result).write_text(result.text, encoding="utf-8")

        await asyncio.to_thread(save)
        before = self._context.tokens
        after = before - self._freed_by_pointers(old)
        self._finish(Compacted(tier="pointers", kept_from=self._after(old), tokens_before=before, tokens_after=after))

    async def _summarise(self, old: Sequence[Exchange]) -> None:
        self._context.record(activity="Summarising its work so far")
        try:
            reply = await self._context.aside(prompts.SUMMARISE.format(words=self._summary_tokens * 2 // 3))
        except ModelError:
            return await self._replace(old, None)
        self._context.record(usage=self._job.task.usage + reply.usage)
        return await self._replace(old, reply.text.strip())

    async def _replace(self, old: Sequence[Exchange], summary: str | None) -> None:
        context, room = self._context, self._summary_tokens * BYTES_PER_TOKEN
        objective = await excerpt(self._job, "objective", self._job.task.goal.objective, context.room)
        account = head_and_tail(summary, 2 * room) if summary else _without_a_model(old, room)
        text = f"{objective}\n\n{_SUMMARY_HEADING}\n{account}"
        freed = context.scaled(sum(exchange.tokens for exchange in old) - len(text) / BYTES_PER_TOKEN)
        self._finish(
            Compacted(
                tier="summary" if summary else "fallback",
                kept_from=self._after(old),
                text=text,
                account=account,
                seen=tuple(starmap(FileSight, self._conversation.seen.items())),
                tokens_before=context.tokens,
                tokens_after=context.tokens - freed,
            )
        )

    def _after(self, old: Sequence[Exchange]) -> int:
        recent = self._conversation.exchanges[len(old) :]
        return recent[0].head.seq if recent else self._conversation.seq + 1

    def _finish(self, compacted: Compacted) -> None:
        self._context.record(compacted)
        self._last_weighed = 0


def _without_a_model(old: Sequence[Exchange], room: int) -> str:
    """The earlier summary, what the user said, and a line for each call."""
    lines = []
    for exchange in old:
        head, failed = exchange.head, {result.call_id for result in exchange.results if not result.ok}
        if isinstance(head, Reply):
            for call in head.calls:
                subject = one_line(str(next(iter(call.arguments.values()), "")), 80)
                lines.append(f"{call.name} {subject}{' (failed)' if call.id in failed else ''}")
        elif exchange.account:
            lines.append(exchange.account)
        elif _from_the_user(head):
            lines.append(f"The user said: {one_line(head.text, 300)}")
    return head_and_tail("\n".join(lines), room)


def _from_the_user(message: UserMessage) -> bool:
    return message.source == "user" and message.seq > 1  # the first is the objective, which is kept anyway
