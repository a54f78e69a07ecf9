"""What the scripted model says, whichever API it is reached through."""

import json
from dataclasses import dataclass, field


@dataclass
class Turn:
    text: str = ""
    calls: tuple = ()  # (name, arguments) pairs
    reasoning: str = ""
    status: int = 200
    error: str = ""
    headers: dict = field(default_factory=dict)
    pause: float = 0  # seconds between chunks


@dataclass
class Seen:
    """A request that the server received."""

    body: dict
    headers: dict
    results: list  # the text of each tool result in it

    @property
    def text(self):
        return json.dumps(self.body, ensure_ascii=False)


class Script:
    """One task's turns. A turn may be a function of the request, and the last one repeats."""

    def __init__(self, tag, turns):
        self.tag = tag
        self.prompt = f"Work on {tag}"
        self.turns = list(turns)
        self.seen = []

    def next_turn(self, seen):
        turn = self.turns[min(len(self.seen), len(self.turns) - 1)]
        self.seen.append(seen)
        return turn(seen) if callable(turn) else turn


def use(tool, /, **arguments):
    return Turn(calls=((tool, arguments),))


def together(*turns):
    return Turn(calls=tuple(call for turn in turns for call in turn.calls))


def write(path, content="x\n"):
    return use("write_file", path=path, content=content)


def shell(command, **more):
    return use("shell", command=command, **more)


def ask(question="Go on?", **more):
    return use("ask_user", question=question, **more)


def finish(summary="Did the work"):
    return use("task_finish", summary=summary)
