"""Admits a call of one of our tools and runs it, whichever agent made it."""

import logging
from collections.abc import Mapping
from typing import Any

import msgspec
from pydantic import ValidationError

from goals import GoalError
from sessions.agent import prompts
from sessions.agent.briefing import excerpt
from sessions.errors import AgentViewError
from sessions.events import Decided, ToolCall, ToolResult
from sessions.task import Pending
from sessions.text import head_and_tail, well_formed
from sessions.tools.round_context import RoundContext
from sessions.tools.schema import spec
from sessions.tools.tool import Outcome, Tool, ToolError
from sessions.workspace.execution.executor import WorkerLostError

_log = logging.getLogger(__name__)


def parse(call: ToolCall, tools: Mapping[str, type[Tool]]) -> Tool:
    if call.name not in tools:
        raise ToolError(f"There is no tool named {call.name}. The tools are: {', '.join(tools)}.")
    if call.problem:
        raise ToolError(f"{call.problem} Send the arguments as one JSON object.")
    kind = tools[call.name]
    try:
        # If an invented `cwd` or `whole_words` were dropped, the call would do something else without a word.
        return kind.model_validate(call.arguments, extra=kind.model_config.get("extra", "forbid"))
    except ValidationError as error:
        faults, known = map(_fault, error.errors()), spec(kind).parameters.get("properties", {})
        takes = f"It takes: {', '.join(known) or 'no argument'}."
        raise ToolError(f"Wrong arguments for {call.name}, so it did not run. {' '.join(faults)} {takes}") from None


def approval_id(call: ToolCall) -> str:
    return f"approve-{call.id}"


async def admit(job: RoundContext, tool: Tool, call: ToolCall, *, harmless: bool, denial: Decided | None) -> None:
    """After a restart a call comes here again, and a grant made since must not outweigh its `denial`."""
    if job.task.planning and not harmless:
        raise ToolError(prompts.NOT_WHILE_PLANNING)
    if veto := await job.veto(call):
        raise ToolError(f"Refused: {veto} Find another way, or call ask_user.")
    decision = denial
    if not decision and (wish := await tool.approval(job)):
        pending = Pending(id=approval_id(call), kind="approval", text=wish.text, reason=wish.reason, grant=wish.grant)
        decision = await job.ask(pending)
    heed(decision)


def heed(decision: Decided | None) -> None:
    if decision and not decision.approved:
        raise ToolError(f"The user did not allow this. {decision.text or 'Find another way, or ask.'}")


async def run(job: RoundContext, tool: Tool, call: ToolCall) -> Outcome:
    try:
        return _well_typed(await tool.run(job, call.id))
    except WorkerLostError as error:
        raise ToolError(str(error)) from error
    except (ToolError, AgentViewError):
        raise
    except (GoalError, OSError) as error:
        raise ToolError(str(error)) from error
    except (Exception, SystemExit) as error:  # a plugin's tool, say; the task can go on without it
        _log.exception("the tool %s failed", call.name)
        raise ToolError(f"The tool failed: {error!r}. Try other arguments, or another tool.") from error


async def result_of(job: RoundContext, call: ToolCall, outcome: Outcome, room: int, news: str) -> ToolResult:
    output, hide = outcome.output, job.mask.hide
    if outcome.fitted:
        text = hide(well_formed(outcome.text))
    elif output:
        text = head_and_tail(hide(well_formed(outcome.text)), room, f"; read_file {job.outputs / output} has all of it")
    else:
        name = f"tool-{job.store.last_seq(job.task.id)}-{abs(hash(call.id)) % 10**6}"
        text = await excerpt(job, name, hide(outcome.text), room)
        output = f"{name}.txt" if len(outcome.text) > room else None
    return ToolResult(
        call_id=call.id,
        text=text + news,
        ok=outcome.ok,
        diff=hide(well_formed(outcome.diff)) if outcome.diff else None,
        output=output,
        exit_status=outcome.exit_status,
        images=outcome.images,
        seen=outcome.seen,
    )


def _fault(fault: Mapping[str, Any]) -> str:
    name = ".".join(map(str, fault["loc"]))
    return f"There is no argument `{name}`." if fault["type"] == "extra_forbidden" else f"{name}: {fault['msg']}."


def _well_typed(outcome: Outcome) -> Outcome:
    """A plugin's may not be, and the store would refuse it."""
    return msgspec.convert(vars(outcome), Outcome)
