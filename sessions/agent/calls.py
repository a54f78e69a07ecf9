"""Gives each tool call of the built-in agent's last reply its result, once."""

from sessions.agent import tool_runner
from sessions.agent.context import Context
from sessions.events import ToolCall, ToolStarted
from sessions.text import one_line
from sessions.tools.commands import background_news
from sessions.tools.control import TaskFinish
from sessions.tools.file_tool import FileTool
from sessions.tools.tool import Outcome, Tool, ToolError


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
            outcome = await tool_runner.run(self._job, tool, call)
        except ToolError as error:
            outcome = Outcome(str(error), ok=False)
        news = "" if self._context.explorer else background_news(self._job)
        self._context.record(await tool_runner.result_of(self._job, call, outcome, self._context.room, news))
        return label

    def _tool(self, call: ToolCall) -> Tool:
        tool = tool_runner.parse(call, self._context.tools).within(self._context.share)
        return tool.knowing(self._context.conversation.seen) if isinstance(tool, FileTool) else tool

    async def _admit(self, tool: Tool, call: ToolCall, *, harmless: bool) -> None:
        step = self._context.conversation.latest
        after_a_failure = step and not all(result.ok for result in step.results)
        if isinstance(tool, TaskFinish) and after_a_failure and not self._job.task.planning:
            raise ToolError("Not finished: an earlier call in this reply failed. See to that, then finish again.")
        denial = self._context.conversation.denials.get(tool_runner.approval_id(call))
        await tool_runner.admit(self._job, tool, call, harmless=harmless, denial=denial)
