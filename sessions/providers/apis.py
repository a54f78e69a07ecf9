"""The three APIs, side by side."""

from collections.abc import Callable
from typing import NamedTuple

from sessions.config import Api
from sessions.providers import chat, messages, responses
from sessions.providers.catalog import Model
from sessions.providers.chat_stream import ChatBuilder
from sessions.providers.reply_builder import Json, ReplyBuilder
from sessions.providers.request import ModelRequest


class Dialect(NamedTuple):
    path: str
    body: Callable[[Model, ModelRequest], Json]
    builder: type[ReplyBuilder]


DIALECTS: dict[Api, Dialect] = {
    "chat": Dialect(chat.PATH, chat.body, ChatBuilder),
    "responses": Dialect(responses.PATH, responses.body, responses.ResponsesBuilder),
    "messages": Dialect(messages.PATH, messages.body, messages.MessagesBuilder),
}


def request_body(model: Model, request: ModelRequest) -> Json:
    """What is sent for a request. Pure, so the same conversation always gives the same bytes."""
    fields = {name: value for name, value in DIALECTS[model.api].body(model, request).items() if value not in ([], "")}
    thinking = messages.shown_thinking(model) if model.api == "messages" else {}
    return fields | model.parameters | thinking | {"model": model.id, "stream": True}
