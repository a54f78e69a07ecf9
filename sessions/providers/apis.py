"""The three APIs, side by side."""

from collections.abc import Callable
from typing import NamedTuple

from sessions.config import Api
from sessions.providers import chat, messages, responses
from sessions.providers.catalog import Model
from sessions.providers.draft import Draft, Json
from sessions.providers.request import Request


class Dialect(NamedTuple):
    path: str
    body: Callable[[Model, Request], Json]
    draft: type[Draft]


DIALECTS: dict[Api, Dialect] = {
    "chat": Dialect(chat.PATH, chat.body, chat.ChatDraft),
    "responses": Dialect(responses.PATH, responses.body, responses.ResponsesDraft),
    "messages": Dialect(messages.PATH, messages.body, messages.MessagesDraft),
}


def request_body(model: Model, request: Request) -> Json:
    """What is sent for a request. Pure, so the same conversation always gives the same bytes."""
    fields = {name: value for name, value in DIALECTS[model.api].body(model, request).items() if value not in ([], "")}
    return fields | model.parameters | {"model": model.id, "stream": True}
