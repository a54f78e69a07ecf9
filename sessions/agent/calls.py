"""Admits each tool call and runs it, once."""

import logging
from collections.abc import Mapping
from typing import Any

import msgspec
from pydantic import ValidationError

from goals import GoalError
from sessions.agent import prompts
from sessions.agent.briefing import excerpt
from sessions.agent.context import Context
from sessions.errors import AgentViewError
from sessions.events import ToolCall, ToolResult, ToolStarted
from sessions.task import Pending
from sessions.text import head_and_tail, one_line, well_formed
from sessions.tools.commands import background_news
from sessions.tools.control import TaskFinish
from sessions.tools.file_tool import FileTool
from sessions.tools.schema import spec
from sessions.tools.tool import Outcome, Tool, ToolError

_log = logging.getLogger(__name__)


class CallRunner:
    def __init__(self, context: Context) -> None:
        self._context, self._job = context, context.job

    async def answer_all(self) -> None:
        """Give a result to each call of the last reply that has none, as after a crash or a stop too."""
        conversation = self._context.conversation
        calls = conversation.latest.unanswered if conversation.latest else []
        if calls and (conversation.round_ended or calls[0].id in conversation.started):
            self._context.record(*map(conversation.interruption, calls))
            self._job.checkpoint("Interrupted")
            return
        labels = [label for call in calls if (label := await self._answer(call))]
        if labels:
            self._job.checkpoint(labels[-1])

    async def _answer(self, call: ToolCall) -> str | None:
        """Returns the call's label if it may have changed files."""
        label = None
        try:
            tool = self._tool(call)
            effect = await tool.effect_on(self._job)
            await self._admit(tool, call, harmless=effect in ("read", "control"))
            if effect not in ("read", "control"):
                label = one_line(tool.label(), 120)
                await self._job.checkpointed()
                self._context.record(ToolStarted(call_id=call.id), activity=label)
                if effect != "write":
                    await self._job.make_durable()
            outcome = await self._run(tool, call)
        except ToolError as error:
            outcome = Outcome(str(error), ok=False)
        self._context.record(await self._result(call, outcome))
        return label

    def _tool(self, call: ToolCall) -> Tool:
        tools = self._context.tools
        if call.name not in tools:
            raise ToolError(f"There is no tool named {call.name}. The tools are: {', '.join(tools)}.")
        if call.problem:
            raise ToolError(f"{call.problem} Send the arguments as one JSON object.")
        kind = tools[call.name]
        try:
            # If an invented `cwd` or `whole_words` were dropped, the call would do something else without a word.
            tool = kind.model_validate(call.arguments, extra=kind.model_config.get("extra", "forbid"))
        except ValidationError as error:
            faults, known = map(_fault, error.errors()), spec(kind).parameters.get("properties", {})
            takes = f"It takes: {', '.join(known) or 'no argument'}."
            raise ToolError(f"Wrong arguments for {call.name}, so it did not run. {' '.join(faults)} {takes}") from None
        tool.within(self._context.share)
        return tool.knowing(self._context.conversation.seen) if isinstance(tool, FileTool) else tool

    async def _admit(self, tool: Tool, call: ToolCall, *, harmless: bool) -> None:
        if self._job.task.planning and not harmless:
            raise ToolError(f"Not allowed while planning. {prompts.WHILE_PLANNING}")
        step = self._context.conversation.latest
        after_a_failure = step and not all(result.ok for result in step.results)
        if isinstance(tool, TaskFinish) and after_a_failure and not self._job.task.planning:
            raise ToolError("Not finished: an earlier call in this reply failed. See to that, then finish again.")
        if veto := await self._job.veto(call):
            raise ToolError(f"Refused: {veto} Find another way, or call ask_user.")
        pending_id = f"approve-{call.id}"
        # After a restart the call comes here again, and a grant made since must not outweigh its denial.
        decision = self._context.conversation.denials.get(pending_id)
        if not decision and (wish := await tool.approval(self._job)):
            pending = Pending(id=pending_id, kind="approval", text=wish.text, reason=wish.reason, grant=wish.grant)
            decision = await self._job.ask(pending)
        if decision and not decision.approved:
            raise ToolError(f"The user did not allow this. {decision.text or 'Find another way, or ask.'}")

    async def _run(self, tool: Tool, call: ToolCall) -> Outcome:
        try:
            return _well_typed(await tool.run(self._job, call.id))
        except (ToolError, AgentViewError):
            raise
        except (GoalError, OSError) as error:
            raise ToolError(str(error)) from error
        except (Exception, SystemExit) as error:  # a plugin's tool, say; the task can go on without it
            _log.exception("the tool %s failed", call.name)
            raise ToolError(f"The tool failed: {error!r}. Try other arguments, or another tool.") from error

    async def _result(self, call: ToolCall, outcome: Outcome) -> ToolResult:
        room, output, hide = self._context.room, outcome.output, self._job.mask.hide
        if outcome.fitted:
            text = hide(well_formed(outcome.text))
        elif output:
            gap = f"; read_file {self._job.outputs / output} has all of it"
            text = head_and_tail(hide(well_formed(outcome.text)), room, gap)
        else:
            name = f"tool-{self._context.conversation.seq}-{abs(hash(call.id)) % 10**6}"
            text = await excerpt(self._job, name, hide(outcome.text), room)
            output = f"{name}.txt" if len(outcome.text) > room else None
        text += "" if self._context.explorer else background_news(self._job)
        diff = hide(well_formed(outcome.diff)) if outcome.diff else None
        return ToolResult(
            call_id=call.id,
            text=text,
            ok=outcome.ok,
            diff=diff,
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
