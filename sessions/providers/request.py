"""What is asked of a model, and how the asking can fail, whatever its API."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from sessions.errors import AgentViewError
from sessions.events import Message, Reply
from sessions.task import Usage

BYTES_PER_TOKEN = 4
IMAGE_TOKENS = 1000  # about what providers count for one, however many bytes it has


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]  # JSON Schema


class Picture(NamedTuple):
    """An image together with its bytes."""

    name: str
    media_type: str
    base64: str

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


@dataclass(frozen=True)
class ModelRequest:
    """`messages` starts with a `UserMessage`, and each `Reply` is followed at once by the results of all its calls."""

    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    purpose: Literal["step", "summary", "name", "trial", "review"] = "step"
    images: Mapping[str, str] = field(default_factory=dict)  # in base64, for each `Image.file` in `messages`

    def pictures(self, message: Message) -> list[Picture]:
        """The message's images that are sent: those that `images` has."""
        if isinstance(message, Reply):
            return []
        sent = (image for image in message.images if image.file in self.images)
        return [Picture(image.name, image.media_type, self.images[image.file]) for image in sent]


@dataclass(frozen=True)
class Retrying:
    """The request will be made again at `at`, a Unix time."""

    why: str
    at: float


@dataclass(frozen=True)
class Wasted:
    """What a request used before it failed or was called off. Providers bill for it."""

    usage: Usage


class ModelError(AgentViewError):
    """A failure that is not worth retrying, or that outlasted the retries."""


class OutageError(ModelError):
    """The server stayed unreachable, busy or broken through all the retries."""


class QuotaError(ModelError):
    """The account has nothing left to spend."""


class BlindModelError(ModelError):
    """The request had images, and the model or its server takes none."""


class ContextOverflowError(ModelError):
    def __init__(self, message: str, window: int | None = None) -> None:
        super().__init__(message)
        self.window = window  # where the server named it
