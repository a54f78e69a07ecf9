"""Leaves out of a request the earlier reasoning that its server would refuse."""

import hashlib
from dataclasses import replace

import msgspec

from sessions.events import Message, Reply, ToolResult
from sessions.providers.catalog import Model
from sessions.providers.failures import StaleReasoningError, UnwantedReasoningError
from sessions.providers.native import own_reasoning, without_reasoning
from sessions.providers.quirks import claude_version
from sessions.providers.request import ModelRequest


class ReasoningFilter:
    def __init__(self) -> None:
        self._stale: set[str] = set()  # replies whose signed reasoning was refused
        self._unwanted: set[str] = set()  # the origins that take none back

    def apply(self, model: Model, request: ModelRequest) -> tuple[ModelRequest, str | None]:
        """The request to send, and its digest if the reply's reasoning will be bound to it.

        Claude refuses thinking once anything before it has changed, as it has after a compaction.
        """
        bound = model.api == "messages" and claude_version(model.id) >= (5, 1)
        digest = hashlib.sha256(ascii((request.system, list(request.tools))).encode() if bound else b"")
        messages = []
        for message in request.messages:
            if isinstance(message, Reply) and (reasoning := own_reasoning(message, model)):
                moved = reasoning.get("prefix") not in (None, digest.hexdigest()[:16])
                if moved or model.origin in self._unwanted or _mark(message) in self._stale:
                    message = without_reasoning(message, model)
            messages.append(message)
            if bound:
                digest.update(ascii(_as_sent(message, model, request)).encode())
        return replace(request, messages=messages), digest.hexdigest()[:16] if bound else None

    def learn(self, model: Model, sent: ModelRequest, error: StaleReasoningError) -> bool:
        """Says whether the request will now differ."""
        replies = (message for message in sent.messages if isinstance(message, Reply))
        marks = {_mark(reply) for reply in replies if own_reasoning(reply, model)}
        if marks and isinstance(error, UnwantedReasoningError):
            self._unwanted.add(model.origin)
        self._stale |= marks
        return bool(marks)


def bound_to(prefix: str | None, reply: Reply, model: Model) -> Reply:
    if not (prefix and own_reasoning(reply, model)):
        return reply
    return msgspec.structs.replace(reply, native=reply.native | {"prefix": prefix})


def _as_sent(message: Message, model: Model, request: ModelRequest) -> object:
    if isinstance(message, Reply):
        return message.text, [call.id for call in message.calls], bool(own_reasoning(message, model))
    images = [image.file for image in message.images if image.file in request.images]
    return message.text, images, isinstance(message, ToolResult) and message.ok


def _mark(reply: Reply) -> str:
    """What tells a reply from every other, whichever task's copy of it this is."""
    return reply.calls[0].id if reply.calls else f"{hash((reply.text, reply.reasoning))}"
