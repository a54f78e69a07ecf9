"""How large each argument of a call may be. One that is not named here is held to the limit on a name."""

from collections.abc import Sequence

from msgspec import Struct, structs

from sessions.errors import AgentViewError
from sessions.task import within_limit

MAX_NAME = 1024  # characters, as a path has at most on macOS
MAX_COMMAND_BYTES = 100_000  # Linux passes no more than 128 kB to a program as one argument
MAX_ENTRIES = 100_000
MAX_NUMBER = 2**63 - 1  # SQLite's

_TEXTS = {
    **{name: f"The {name}" for name in ("prompt", "text", "message", "plan", "reason", "title", "checklist")},
    "items": "An item",
    "notes": "The text of the notes",
    "edited": "The Goal",
}
_COMMANDS = ("check", "command", "commands", "prefix")
_OUR_OWN = "shown"  # a Goal as the client was given it, which many texts make up


def require_within_limits(call: Struct) -> None:
    for name, value in structs.asdict(call).items():
        if name != _OUR_OWN:
            _require(name, value)


def _require(name: str, value: object) -> None:
    match value:
        case Struct():
            require_within_limits(value)
        case dict():
            _require_each(name, [*value, *value.values()])
        case tuple():
            _require_each(name, value)
        case str():
            _require_text(name, value)
        case int() if abs(value) > MAX_NUMBER:
            raise AgentViewError(f"The number for `{name}` is too large. Give one of at most 18 digits.")


def _require_each(name: str, values: Sequence[object]) -> None:
    if len(values) > MAX_ENTRIES:
        raise AgentViewError(f"`{name}` is over the limit of {MAX_ENTRIES:,} entries. Give fewer at a time.")
    for value in values:
        _require(name, value)


def _require_text(name: str, text: str) -> None:
    if name in _TEXTS:
        within_limit(text, _TEXTS[name])
    elif name in _COMMANDS and len(text.encode()) > MAX_COMMAND_BYTES:
        raise AgentViewError("The command is over the limit of 100 kB. Put it in a script, and name that instead.")
    elif name not in _COMMANDS and len(text) > MAX_NAME:
        raise AgentViewError(f"`{name}` is over the limit of {MAX_NAME:,} characters. Check what was given for it.")
    elif "\0" in text:
        raise AgentViewError(f"`{name}` has a NUL character, which no name or command can have. Take it out.")
