"""The images of a conversation, on their way from their files into a request."""

import base64
import contextlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from sessions.events import Message, Reply, ToolResult, UserMessage
from sessions.task import Image

MAX_IMAGES = 20  # in one request; past that, providers lower their limits on size
_PIXELS_PER_TOKEN = 750

_Holder = TypeVar("_Holder", bound=UserMessage | ToolResult)


def images_in(messages: Iterable[Message]) -> list[Image]:
    return [image for message in messages if not isinstance(message, Reply) for image in message.images]


def tokens_of(image: Image) -> int:
    return image.width * image.height // _PIXELS_PER_TOKEN


def without(message: _Holder, why: Callable[[Image], str | None]) -> _Holder:
    """Each image for which `why` gives a reason makes way for a line of text."""
    reasons = [(image, why(image)) for image in message.images]
    lines = [f"[The image {image.name} is not shown: {reason}]" for image, reason in reasons if reason]
    if not lines:
        return message
    kept = tuple(image for image, reason in reasons if not reason)
    return replace(message, text="\n".join([message.text, *lines]), images=kept)


class Pictures:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._encoded: dict[str, str] = {}

    def load(self, messages: Sequence[Message], *, blind: bool) -> tuple[list[Message], dict[str, str]]:
        """The messages as they can be sent, and their images in base64."""
        earlier, self._encoded = self._encoded, {}
        for file in {image.file for image in images_in(messages) if not blind}:
            with contextlib.suppress(OSError):  # `clean` may have deleted it
                self._encoded[file] = earlier.get(file) or base64.b64encode((self._folder / file).read_bytes()).decode()

        def why(image: Image) -> str | None:
            if blind:
                return "this model cannot see images. If you need what it shows, ask the user to describe it."
            return None if image.file in self._encoded else "it is no longer kept."

        sent = [each if isinstance(each, Reply) or not each.images else without(each, why) for each in messages]
        return sent, self._encoded
