"""What the scripted model says, whichever API it is reached through."""

import base64
import json
import re
import time
from dataclasses import dataclass, field, replace
from functools import cached_property

IMAGE_TOKENS = 1000
# In a data URL, or as the Messages API has it.
_IMAGE = re.compile(r'(?:url": "data:image/\w+;base64,|"media_type": "image/\w+", "data": ")([A-Za-z0-9+/=]+)"')


@dataclass
class Turn:
    text: str = ""
    calls: tuple = ()  # (name, arguments) pairs; arguments that are a string are sent as they are
    reasoning: str = ""
    status: int = 200
    error: str | dict = ""  # a message, or the whole body
    headers: dict = field(default_factory=dict)
    pause: float = 0  # seconds between chunks
    cut_off: bool = False  # it ends at the output limit
    input_tokens: int = 0  # to report, in place of the request's true size
    cached: int = 0  # how many of those came from the cache
    usage: dict = field(default_factory=dict)  # more to report, such as a router's `cost`
    call_ids: tuple = ()  # the server's, in place of random ones
    # Halfway through, the stream closes ("drop"), sends broken JSON ("garble"), reports an error ("error") or sends
    # only keep-alives ("stall"). "mute" sends only keep-alives from the start.
    fault: str | None = None
    events: list | bytes | None = None  # to stream in place of the above; bytes are sent as they are


@dataclass
class Seen:
    """A request that the server received."""

    body: dict
    headers: dict
    results: list  # the text of each tool result in it
    api: str = "chat"
    at: float = field(default_factory=time.time)

    @cached_property
    def text(self):
        return json.dumps(self.body, ensure_ascii=False)

    @property
    def images(self):
        """The bytes of each image, in order."""
        return [base64.b64decode(data) for data in _IMAGE.findall(self.text)]

    @cached_property
    def tokens(self):
        images = _IMAGE.findall(self.text)
        return (len(self.text) - sum(map(len, images))) // 4 + IMAGE_TOKENS * len(images)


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


def spoilt(turn, fault):
    return replace(turn, fault=fault)


def costing(dollars, turn):
    return replace(turn, usage={"cost": dollars})


def write(path, content="x\n"):
    return use("write_file", path=path, content=content)


def shell(command, **more):
    return use("shell", command=command, **more)


def ask(question="Go on?", **more):
    return use("ask_user", question=question, **more)


def finish(summary="Did the work"):
    return use("task_finish", summary=summary)
