"""What goes over the socket: a greeting, one line of JSON from the client, and lines of JSON in answer."""

import sys
from typing import Any

import msgspec

from sessions.errors import AgentViewError
from sessions.version import __version__

MAX_REQUEST_BYTES = 16_000_000
HANDOVER_SECONDS = 120  # for which a call waits for the supervisor that can honour it
SLOW_HANDOVER = (
    "That needs the new supervisor, and the old one is letting its tasks finish their steps. Nothing was done. Try "
    "again later, or cut those steps short with `agent-view supervisor stop`."
)


class Request(msgspec.Struct, kw_only=True):
    method: str
    params: dict[str, Any] = {}
    folder: str
    env: dict[str, str] = {}
    version: str = __version__
    python: str = sys.executable  # starts the successor, if the supervisor makes way for this client's install
    code: str | None = None  # the client's `CODE`; None from the first release


class Response(msgspec.Struct, omit_defaults=True):
    result: msgspec.Raw = msgspec.Raw(b"null")
    error: str | None = None
    error_type: str = AgentViewError.__name__
    resend: bool = False  # nothing was done: once the connection closes, ask the successor
