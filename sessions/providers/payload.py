"""A request as it goes over the wire."""

from dataclasses import dataclass

import msgspec

from sessions.providers.apis import request_body
from sessions.providers.catalog import Model
from sessions.providers.reply_builder import storable
from sessions.providers.request import BYTES_PER_TOKEN, IMAGE_TOKENS, ModelRequest


@dataclass(frozen=True)
class RequestPayload:
    body: bytes
    purpose: str
    has_images: bool
    tokens: int  # an estimate, for a request that ends before the server has counted it

    @classmethod
    def of(cls, model: Model, request: ModelRequest) -> "RequestPayload":
        body = _encode(request_body(model, request))
        pictures = [picture for message in request.messages if request.images for picture in request.pictures(message)]
        text_bytes = len(body) - sum(len(picture.base64) for picture in pictures)
        return cls(body, request.purpose, bool(pictures), text_bytes // BYTES_PER_TOKEN + IMAGE_TOKENS * len(pictures))


def _encode(body: object) -> bytes:
    try:
        return msgspec.json.encode(body)
    except UnicodeEncodeError:  # a path or an argument that was not UTF-8
        return msgspec.json.encode(storable(body))
