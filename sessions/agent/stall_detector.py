"""Notices when a task is getting nowhere."""

import re
from collections import deque
from typing import NamedTuple

import msgspec

from sessions.agent import prompts
from sessions.agent.conversation import Exchange
from sessions.events import Reply, ToolResult
from sessions.task import Task
from sessions.text import one_line

_SILENT_REPLIES = 3
_REPEATS = 3  # steps in a row that were all seen lately: this many bring a warning, and as many again a stall
_FRUITLESS_STEPS = 40  # likewise, for steps that change neither files nor Goal
_LATELY = 20
_PRINTED_CALL = re.compile(
    r'<tool_call>|<function[=_ ]|"name"\s*:\s*"\w+"\s*,\s*"(arguments|parameters)"|task_finish\('
)
_TIMING = r"\b\d[\d.,]* ?(?:[nµum]?s|secs?|seconds?|m|mins?)\b|\d\d:\d\d(?::\d\d)?(?:[.,]\d+)?|command-\w{8}\.txt"
_CHANCE = r"0x[\da-f]+|/tmp/\S+|pytest-\d+|\b[\da-f-]{8,}\b|\d+\.\d+|\d{4,}"  # addresses, ids, pids, ports, seeds
_NOISE = {True: re.compile(_TIMING), False: re.compile(f"{_TIMING}|{_CHANCE}")}  # by whether the call worked


class Judgement(NamedTuple):
    warning: str | None = None  # for the model
    stall: str | None = None  # for the user


class StallDetector:
    def __init__(self) -> None:
        self._lately: deque[int] = deque(maxlen=_LATELY)
        self._standing: object = None
        self._silent = self._repeats = self._fruitless = 0

    def judge(self, step: Exchange, task: Task) -> Judgement:
        assert isinstance(step.head, Reply)
        if not step.head.calls:
            return self._judge_silence(step.head)
        self._silent = 0
        calls = [(call.name, call.arguments) for call in step.head.calls]
        signature = hash(msgspec.json.encode([calls, list(map(_gist, step.results))]))
        self._repeats = self._repeats + 1 if signature in self._lately else 0
        self._lately.append(signature)
        standing = (task.tree, task.goal)
        self._fruitless = self._fruitless + 1 if standing == self._standing else 0
        self._standing = standing

        if self._repeats >= 2 * _REPEATS:
            return Judgement(stall=f"It keeps repeating the same {calls[0][0]} call, even after a warning.")
        if self._fruitless >= 2 * _FRUITLESS_STEPS:
            return Judgement(stall=f"It has changed neither files nor Goal in {self._fruitless} steps.")
        if self._repeats == _REPEATS:
            return Judgement(warning=prompts.LOOPING)
        return Judgement(warning=prompts.DRIFTING if self._fruitless == _FRUITLESS_STEPS else None)

    def _judge_silence(self, reply: Reply) -> Judgement:
        self._silent += 1
        if reply.cut_off:
            warning = prompts.CUT_OFF
            stall = "Its replies keep hitting the output limit. Ask for smaller pieces, or raise the model's limit."
        elif _PRINTED_CALL.search(reply.text):
            warning = prompts.CALL_AS_TEXT
            stall = (
                "The model prints its tool calls as text. Turn on tool calling in its server (--jinja for llama.cpp, "
                "--enable-auto-tool-choice for vLLM), or choose another model."
            )
        else:
            warning = prompts.NO_CALL
            said = f" It last said: {one_line(reply.text)}" if reply.text.strip() else ""
            stall = f"It replied {_SILENT_REPLIES} times without acting or finishing.{said}"
        return Judgement(stall=stall) if self._silent >= _SILENT_REPLIES else Judgement(warning=warning)


def _gist(result: ToolResult) -> str:
    """Without what differs from one run of a command to the next, though nothing has changed."""
    return _NOISE[result.ok].sub("", result.text) if result.output else result.text
