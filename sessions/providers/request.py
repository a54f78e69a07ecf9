"""What is asked of a model, and how the asking can fail, whatever its API."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from sessions.errors import AgentViewError
from sessions.events import Message
from sessions.task import Usage


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]  # JSON Schema


@dataclass(frozen=True)
class ModelRequest:
    """`messages` starts with a `UserMessage`, and each `Reply` is followed at once by the results of all its calls."""

    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    purpose: Literal["step", "summary", "name", "trial"] = "step"
    images: Mapping[str, str] = field(default_factory=dict)  # in base64, for each `Image.file` in `messages`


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
