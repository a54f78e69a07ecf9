"""What a story is made of. A story is a generator: it yields the model's turns, and is sent what it hears back."""

import re
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from inspect import cleandoc
from typing import Any, NamedTuple, TypeVar

from sessions.task import Options

CHECK = "python3 -m unittest"

_T = TypeVar("_T")


class ScriptedCall(NamedTuple):
    name: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Turn:
    text: str
    calls: tuple[ScriptedCall, ...] = ()
    reasoning: str = ""
    slow: bool = False  # streamed at reading speed
    answers: bool = False  # it deals with what the user has just said


@dataclass
class Heard:
    """All that reached the model between two of its turns."""

    results: list[str] = field(default_factory=list)
    said: list[str] = field(default_factory=list)  # by the user
    told: str = ""  # by the supervisor

    @property
    def result(self) -> str:
        return self.results[-1] if self.results else ""

    @property
    def open_items(self) -> dict[str, int]:
        """Their ids by their text, as the last result lists them."""
        return {text: int(number) for number, text in re.findall(r"^ *(\d+)\. \[.\] (.*)", self.result, re.MULTILINE)}


class Opening(NamedTuple):
    prompt: str
    briefing: str
    model: str


Turns = Generator[Turn, Heard, _T]


class Story(NamedTuple):
    prompt: str
    options: Options
    play: Callable[[Opening], Turns[str]]  # returns the summary to finish with


def turn(text: str, *calls: ScriptedCall, thinking: str = "", slow: bool = False, answers: bool = False) -> Turn:
    return Turn(cleandoc(text), calls, " ".join(thinking.split()), slow, answers)


def read(path: str) -> ScriptedCall:
    return ScriptedCall("read_file", {"path": path})


def search(pattern: str) -> ScriptedCall:
    return ScriptedCall("search", {"pattern": pattern})


def write(path: str, content: str) -> ScriptedCall:
    return ScriptedCall("write_file", {"path": path, "content": cleandoc(content) + "\n"})


def edit(path: str, old: str, new: str) -> ScriptedCall:
    return ScriptedCall("edit_file", {"path": path, "old": old, "new": new})


def shell(command: str) -> ScriptedCall:
    return ScriptedCall("shell", {"command": command})


def goal(**changes: object) -> ScriptedCall:
    return ScriptedCall("goal_update", changes)


def ask(question: str, options: Sequence[str] = ()) -> ScriptedCall:
    return ScriptedCall("ask_user", {"question": question, "options": options})


def plan(markdown: str, steps: Sequence[str]) -> ScriptedCall:
    return ScriptedCall("submit_plan", {"plan": cleandoc(markdown), "steps": steps})


def finish(summary: str) -> ScriptedCall:
    return ScriptedCall("task_finish", {"summary": summary})


def until_approved(text: str, proposal: ScriptedCall) -> Turns[Heard]:
    heard = yield turn(text, proposal)
    while not heard.result.startswith("Approved"):
        heard = yield turn("A real model would revise its plan now. I am scripted, and have only this one.", proposal)
    return heard
