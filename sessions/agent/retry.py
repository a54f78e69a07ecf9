"""Why a task failed, and what else to try."""

import contextlib
import re
from collections.abc import Sequence
from itertools import chain, cycle, islice

from goals import Goal
from sessions.agent import prompts
from sessions.events import CheckRan, Event, Reply, ToolResult, UserMessage
from sessions.providers.catalog import Model
from sessions.providers.models import Models
from sessions.providers.request import ModelError, ModelRequest, Wasted
from sessions.task import Task, Usage
from sessions.text import head_and_tail, one_line

_FAILED_CALLS = 6
_LISTED = re.compile(r"^(?:\d+[.)]|[-*]) +(.+(?:\n[ \t]+\S.*)*)", re.MULTILINE)


def failure_trace(task: Task, events: Sequence[Event]) -> str:
    calls = {call.id: call for event in events if isinstance(event, Reply) for call in event.calls}
    failures = [
        f"- {call.name} {one_line(str(call.arguments), 160)}: {one_line(event.text[-300:], 300)}"
        for event in events
        if isinstance(event, ToolResult) and not (event.ok or event.explorer) and (call := calls.get(event.call_id))
    ]
    lines = [task.error or (task.pending.text if task.pending else "It was stopped.")]
    lines += list(dict.fromkeys(failures))[-_FAILED_CALLS:]
    if checks := [event for event in events if isinstance(event, CheckRan) and not event.passed]:
        lines += [f"The check `{checks[-1].command}` last printed:", head_and_tail(checks[-1].text, 1200).rstrip()]
    return "\n".join(lines)


async def propose_approaches(
    models: Models, model: Model | None, goal: Goal, trace: str, number: int
) -> tuple[list[str], Usage]:
    """The model's ideas, made up to `number` with standard ones."""
    reply = Reply()
    heard: list[object] = []
    if model:
        failure = UserMessage(text=f"{head_and_tail(goal.objective, 4000)}\n\nHow it failed:\n{trace}")
        request = ModelRequest(prompts.APPROACHES.format(number=number), [failure], purpose="summary")
        with contextlib.suppress(ModelError):
            reply = await models.complete(model, request, heard.append, attempts=2)
    ideas = dict.fromkeys(one_line(idea, 600) for idea in _LISTED.findall(reply.text))
    usage = sum((news.usage for news in heard if isinstance(news, Wasted)), reply.usage)
    return list(islice(chain(ideas, cycle(prompts.STANDARD_APPROACHES)), number)), usage
