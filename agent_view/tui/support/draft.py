"""A new task as it stands in the composer, before it is dispatched."""

import os
import re
import shlex
from dataclasses import dataclass, field

import msgspec

from agent_view.tui.support.dropped import image_paths
from sessions.errors import AgentViewError
from sessions.task import Options
from sessions.text import one_line

_NUMBERS = {"attempts": int, "max_steps": int, "max_cost": float, "max_minutes": float}
_LIST_MARK = re.compile(r"\s*(?:[-*+]\s|\d+[.)]\s|\[.?\])")


@dataclass
class TaskDraft:
    prompt: str = ""
    fields: dict[str, str] = field(default_factory=dict)  # as typed, by their names in `Options`
    plan: bool = False

    def options(self) -> Options:
        typed = {name: text.strip() for name, text in self.fields.items() if text.strip()}
        given: dict[str, object] = {**typed, "plan": self.plan}
        given |= {name: _number(name, typed[name]) for name in _NUMBERS if name in typed}
        given |= {name: name in typed for name in ("review", "auto_merge", "lead")}
        given["models"] = typed.get("models", "").replace(",", " ").split()
        given["attach"] = [*map(str, image_paths(self.prompt)), *_paths(typed.get("attach", ""))]
        if "checklist" in typed and not any(map(_LIST_MARK.match, lines := typed["checklist"].splitlines())):
            given |= {"checklist": None, "items": [line for line in lines if line.strip()]}
        return msgspec.convert(given, Options)


def _paths(text: str) -> list[str]:
    try:
        return list(map(os.path.expanduser, shlex.split(text)))
    except ValueError:
        raise AgentViewError("Attach has a quote that is never closed. Quote a path as you would in a shell.") from None


def _number(name: str, text: str) -> object:
    try:
        return _NUMBERS[name](text.removeprefix("$"))
    except ValueError:
        kind = "a whole number" if _NUMBERS[name] is int else "a number"
        raise AgentViewError(
            f"{name.replace('_', ' ').capitalize()} must be {kind}, not '{one_line(text, 20)}'."
        ) from None
