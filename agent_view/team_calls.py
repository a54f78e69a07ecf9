"""A team's tool calls, in words. The dashboard and the command line say the same."""

import textwrap

import msgspec

from sessions.events import ToolCall
from sessions.text import count


class _AskedPart(msgspec.Struct):
    name: str
    prompt: str
    after: list[str] | str | None = None
    items: list[str] | str | None = None
    check: str | None = None

    @property
    def heading(self) -> str:
        return f"{self.name} (after {', '.join(_several(self.after))})" if self.after else self.name

    def __str__(self) -> str:
        items = [f"○ {item}" for item in _several(self.items)]
        rest = "\n".join([self.prompt.strip(), *items, *([f"$ {self.check}"] if self.check else [])])
        return f"{self.heading}\n{textwrap.indent(rest, '  ')}"


def subject(call: ToolCall) -> str:
    """Empty for any other tool, and for arguments that make no sense."""
    if call.name == "wait_for_tasks":
        return "until its parts have landed, or one needs it"
    if call.name == "send_message" and isinstance(to := call.arguments.get("to"), str):
        return f"to {to}"
    parts = _asked_parts(call)
    return f"{count(len(parts), 'part')}: {', '.join(part.heading for part in parts)}" if parts else ""


def split(call: ToolCall) -> str:
    """What each part is to do, if the call delegates."""
    return "\n\n".join(map(str, _asked_parts(call)))


def _several(given: list[str] | str | None) -> list[str]:
    return [given] if isinstance(given, str) else given or []


def _asked_parts(call: ToolCall) -> list[_AskedPart]:
    try:
        return msgspec.convert(call.arguments.get("tasks"), list[_AskedPart]) if call.name == "delegate" else []
    except msgspec.ValidationError:
        return []
