"""A new task as it stands in the composer, before it is dispatched."""

import os
import re
import shlex
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Literal

import msgspec

from agent_view.tui.support.dropped import image_paths
from goals.goal import MAX_ITEMS, GoalError
from sessions.errors import AgentViewError
from sessions.task import MAX_TEXT_BYTES, Options
from sessions.text import one_line

# The prompt as it is; a list as one task's checklist; or as a task for each item, even one that was discarded.
StartAs = Literal["prompt", "checklist", "tasks", "tasks_again"]

_NUMBERS = {"attempts": int, "max_steps": int, "max_cost": float, "max_minutes": float}
_LIST_MARK = re.compile(r"\s*(?:[-*+]\s|\d+[.)]\s|\[.?\])")


@dataclass
class TaskDraft:
    prompt: str = ""
    fields: dict[str, str] = field(default_factory=dict)  # as typed, by their names in `Options`
    plan: bool = False

    @property
    def issues(self) -> list[str]:
        return self.fields.get("issues", "").replace(",", " ").split()

    def options(self) -> Options:
        typed = {name: text.strip() for name, text in self.fields.items() if text.strip()}
        given: dict[str, object] = {**typed, "plan": self.plan}
        given |= {name: _number(name, typed[name]) for name in _NUMBERS if name in typed}
        given |= {name: name in typed for name in ("review", "auto_merge", "lead")}
        given["models"] = typed.get("models", "").replace(",", " ").split()
        *given["depends_on"], given["after"] = typed.get("after", "").split() or (None,)
        given["attach"] = [*map(str, image_paths(self.prompt)), *_paths(typed.get("attach", ""))]
        if "checklist" in typed and not any(map(_LIST_MARK.match, lines := typed["checklist"].splitlines())):
            given |= {"checklist": None, "items": [line for line in lines if line.strip()]}
        return msgspec.convert(given, Options)

    def with_list_as_checklist(self) -> "TaskDraft":
        """What leads up to the prompt's list stays as the prompt."""
        lead = "\n".join(takewhile(lambda line: not _LIST_MARK.match(line), self.prompt.splitlines())).strip()
        options = self.options()
        checklist = [self.prompt, options.checklist or "", *(f"- [ ] {item}" for item in options.items)]
        fields = self.fields | {"checklist": "\n\n".join(checklist), "attach": shlex.join(options.attach)}
        return replace(self, prompt=lead or "Work through the checklist", fields=fields)

    def open_items(self) -> int:
        """How many the prompt has, if it is read as a backlog."""
        from goals.backlog import read_backlog

        try:
            return sum(not entry.no_work for entry in read_backlog(self.prompt[:MAX_TEXT_BYTES]))
        except GoalError:  # too many, which its preview will say
            return MAX_ITEMS + 1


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
