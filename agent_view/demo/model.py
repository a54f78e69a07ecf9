"""The scripted model. Its next turn depends on the conversation alone, so stopping, rewinding and forking all work."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from agent_view.demo.improvising import ever_after, own_task
from agent_view.demo.reviewing import review
from agent_view.demo.script import Heard, Opening, ScriptedCall, Turn, Turns, turn
from agent_view.demo.stories import STORIES
from agent_view.demo.stories.planned import explore
from agent_view.demo.stories.team import PARTS

# How the supervisor's own messages and results begin. The API gives them no mark of their own.
_SUPERVISOR = (
    *("[The Goal", "[Where you are", "[From ", "The user attached", "Your work cannot land"),
    *("That reply had no", "You keep making", "Neither the files"),
)
_INTERRUPTED = ("Interrupted while", "Not run:")
_CARRYING_ON = "I have your message. A real model would change course now, but I am **scripted**, so I carry on."


def next_turn(request: dict[str, Any], purpose: str) -> Turn:
    if purpose == "review":
        return review(request["messages"][1]["content"])
    if purpose == "trial":
        return turn("", ScriptedCall("ready", {"word": "yes"}))
    if purpose != "step":
        return turn("")  # the engine has its own titles, summaries and approaches to fall back on
    _system, first, *rest = request["messages"]
    start, *exchanges = _exchanges(rest)
    exploring = all(tool["function"]["name"] != "task_finish" for tool in request["tools"])
    turns = explore(first["content"]) if exploring else _life(Opening(first["content"], start.told, request["model"]))
    upcoming = next(turns)
    for heard in exchanges:
        if not any(result.startswith(_INTERRUPTED) for result in heard.results):
            upcoming = turns.send(heard)
    if [start, *exchanges][-1].said and not upcoming.answers:
        return replace(upcoming, text=f"{_CARRYING_ON}\n\n{upcoming.text}".strip())
    return upcoming


def _life(opening: Opening) -> Turns[None]:
    play = next((story.play for story in STORIES + PARTS if story.prompt == opening.prompt), own_task)
    yield from ever_after((yield from play(opening)))


def _exchanges(messages: Sequence[dict[str, Any]]) -> list[Heard]:
    """What was heard before the first turn, and after each."""
    exchanges = [Heard()]
    for message in messages:
        if message["role"] == "assistant":
            exchanges.append(Heard())
        elif message["role"] == "tool":
            exchanges[-1].results.append(message["content"])
        elif message["content"].startswith(_SUPERVISOR):
            exchanges[-1].told += message["content"]
        else:
            exchanges[-1].said.append(message["content"])
    return exchanges
