"""The model's context, as a view of the task's log."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from sessions.agent import pictures, prompts
from sessions.events import (
    Compacted,
    Decided,
    Event,
    GoalChanged,
    Message,
    Reply,
    Rewound,
    StateChanged,
    ToolCall,
    ToolResult,
    ToolStarted,
    UserMessage,
)
from sessions.providers.request import BYTES_PER_TOKEN
from sessions.task import Image

_FRAME_BYTES = 60  # the role, ids and punctuation around a message or a call
_WORTH_A_POINTER = 400  # characters


@dataclass
class Exchange:
    """A user's message, or a reply with the results of its calls. It is kept or dropped whole."""

    head: UserMessage | Reply
    results: list[ToolResult] = field(default_factory=list)
    tokens: int = 0
    account: str = ""  # of earlier work, if this stands in for it

    @property
    def unanswered(self) -> list[ToolCall]:
        calls = self.head.calls if isinstance(self.head, Reply) else ()
        answered = {result.call_id for result in self.results}
        return [call for call in calls if call.id not in answered]

    @property
    def images(self) -> list[Image]:
        return pictures.images_in((self.head, *self.results))

    @property
    def bulky_results(self) -> list[ToolResult]:
        return [result for result in self.results if len(result.text) > _WORTH_A_POINTER]


class Conversation:
    def __init__(self, outputs: Path, explorer: str | None = None) -> None:
        self._outputs, self._explorer = outputs, explorer
        self.exchanges: list[Exchange] = []
        self.tokens = 0  # an estimate
        self.images = 0  # how many it holds
        self.seq = 0  # of the last event seen
        self.latest: Exchange | None = None  # the last reply
        self.started: set[str] = set()  # its calls that began to have an effect
        self.denials: dict[str, Decided] = {}  # by what was denied, since that reply
        self.round_ended = False  # since that reply
        self.goal_edited = False  # by the user, since the model was last briefed
        self.seen: dict[str, str] = {}  # the digest of each file that the model has read, as it last knew it

    def extend(self, events: Iterable[Event]) -> None:
        for event in events:
            self.seq = max(self.seq, event.seq)
            if event.explorer == self._explorer:
                self._apply(event)

    def messages(self) -> list[Message]:
        """Valid history wherever the log ends: a call that has no result yet is given one."""
        messages: list[Message] = []
        for exchange in self.exchanges:
            messages += (exchange.head, *exchange.results)
            if isinstance(exchange.head, Reply) and len(exchange.results) < len(exchange.head.calls):
                messages += map(self.interruption, exchange.unanswered)
        return messages

    def interruption(self, call: ToolCall) -> ToolResult:
        text = prompts.INTERRUPTED if call.id in self.started else prompts.NOT_RUN
        return ToolResult(call_id=call.id, text=text, ok=False)

    @property
    def unseen(self) -> list[Exchange]:
        """The last reply with its results, and whatever has followed."""
        replies = (place for place, each in reversed(list(enumerate(self.exchanges))) if isinstance(each.head, Reply))
        return self.exchanges[next(replies, 0) :]

    def has(self, text: str) -> bool:
        return any(exchange.head.text == text for exchange in self.exchanges)

    def saved_at(self, result: ToolResult) -> Path:
        """Where a result is once a pointer has taken its place."""
        return self._outputs / f"result-{result.seq}.txt"

    def _apply(self, event: Event) -> None:
        match event:
            case UserMessage():
                self._append(event)
                self.goal_edited &= event.source != "briefing"
            case Reply():
                self.latest, self.started, self.round_ended = self._append(event), set(), False
                self.denials = {}
            case Decided(approved=False):
                self.denials[event.pending_id] = event
            case ToolStarted():
                self.started.add(event.call_id)
            case ToolResult() if self.latest and any(call.id == event.call_id for call in self.latest.unanswered):
                self.latest.results.append(event)
                self.latest.tokens += estimate(event)
                self.tokens += estimate(event)
                self.images += len(event.images)
                self.seen |= {event.seen.path: event.seen.digest} if event.seen else {}
            case GoalChanged(by="user"):
                self.goal_edited = True
            case Rewound() | StateChanged(state="done" | "stopped" | "failed"):
                self.round_ended = True
            case Compacted():
                self._compact(event)

    def _append(self, head: UserMessage | Reply) -> Exchange:
        self.exchanges.append(exchange := Exchange(head, tokens=estimate(head)))
        self.tokens += exchange.tokens
        self.images += len(exchange.images)
        return exchange

    def _compact(self, event: Compacted) -> None:
        old = [exchange for exchange in self.exchanges if exchange.head.seq < event.kept_from]
        # A new briefing follows every compaction, and the earlier ones could only contradict it.
        recent = [exchange for exchange in self.exchanges[len(old) :] if not _is_briefing(exchange)]
        if event.tier == "pointers":
            old = [self._with_pointers(exchange) for exchange in old if not _is_briefing(exchange)]
        else:
            summary = UserMessage(text=event.text, source="reminder")
            old = [Exchange(summary, tokens=estimate(summary), account=event.account or event.text)]
        self.exchanges = old + recent
        self.seen |= {file.path: file.digest for file in event.seen}
        self.tokens = sum(exchange.tokens for exchange in self.exchanges)
        self.images = sum(len(exchange.images) for exchange in self.exchanges)

    def _with_pointers(self, exchange: Exchange) -> Exchange:
        bulky = exchange.bulky_results
        results = [
            msgspec.structs.replace(result, text=f"[Moved to {self.saved_at(result)}]") if result in bulky else result
            for result in exchange.results
        ]
        head, results = exchange.head, [pictures.without(result, self._set_aside) for result in results]
        head = head if isinstance(head, Reply) else pictures.without(head, self._set_aside)
        return Exchange(head, results, estimate(head) + sum(map(estimate, results)), exchange.account)

    def _set_aside(self, image: Image) -> str:
        return f"it was set aside to save room. To see it again, read_file {self._outputs / image.file}"


def in_force(newest_first: Iterator[Event]) -> list[Event]:
    """The events that make up the conversation now: none that were rewound, and none from before its summary."""
    events: list[Event] = []
    resume_at, floor = float("inf"), 0
    for event in newest_first:
        if event.seq > resume_at:
            continue
        if event.seq < floor:
            break
        events.append(event)
        if isinstance(event, Rewound):
            resume_at = event.upto
        elif isinstance(event, Compacted) and event.tier != "pointers" and not floor:
            floor = min(event.kept_from, event.seq)
    return events[::-1]


def estimate(message: Message) -> int:
    calls = message.calls if isinstance(message, Reply) else ()
    size = len(msgspec.json.encode((message.text, [call.arguments for call in calls])))
    shown = sum(map(pictures.tokens_of, pictures.images_in([message])))
    return (size + _FRAME_BYTES * (1 + len(calls))) // BYTES_PER_TOKEN + shown


def _is_briefing(exchange: Exchange) -> bool:
    return isinstance(exchange.head, UserMessage) and exchange.head.source == "briefing"
