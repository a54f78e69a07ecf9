"""Runs an outside agent's calls of our tools: the built-in agent's own, behind the same gates."""

import asyncio
import json
import secrets

from sessions.agent import tool_runner
from sessions.agent.outside import own_settings
from sessions.agent.outside.launch import AgentLaunch
from sessions.agent.outside.permissions import PermissionJudge
from sessions.events import Decided, ToolCall, ToolResult, ToolStarted, UserMessage
from sessions.task import Pending
from sessions.text import head_and_tail, listing, one_line, well_formed
from sessions.tools.commands import RunShell, background_news
from sessions.tools.control import CONTROL_TOOLS, SubmitPlan, TaskFinish
from sessions.tools.file_tool import FileTool
from sessions.tools.files import EditFile, WriteFile
from sessions.tools.reading import ReadFile
from sessions.tools.round_context import RECENT_DECISIONS
from sessions.tools.search import Search
from sessions.tools.team import SendMessage, TeamTool, WaitForTasks, team_tools
from sessions.tools.tool import Outcome, Tool, ToolError

_ROOM = 30_000  # characters


class OurTools:
    def __init__(self, launch: AgentLaunch, judge: PermissionJudge) -> None:
        self._job, self._settings, terms = launch.job, launch.profile.settings, launch.terms
        self._judge, wanted = judge, launch.start.tools
        working = [tool for tool in (RunShell, ReadFile, Search, WriteFile, EditFile) if tool.name in wanted]
        control = [tool for tool in CONTROL_TOOLS if terms.planning or tool is not SubmitPlan]
        control += team_tools(self._job.task)
        self._tools: dict[str, type[Tool]] = {tool.name: tool for tool in (*control, *working)}
        self.offered = {launch.profile.renames.get(name, name): tool for name, tool in self._tools.items()}
        self._seen: dict[str, str] = {}
        self.forgotten: set[tuple[str, str]] = set()  # messages that it may send again, each with its address

    async def answer(self, call: ToolCall) -> ToolResult:
        """The call is in the log already. So is its result, on return."""
        job, label = self._job, None
        try:
            tool = tool_runner.parse(call, self._tools).within(_ROOM)
            tool = tool.knowing(self._seen) if isinstance(tool, FileTool) else tool
            harmless = await tool.effect_on(job) in ("read", "control")
            denial = next((each for each in self._decisions(call) if not (harmless or each.approved)), None)
            await tool_runner.admit(job, tool, call, harmless=harmless, denial=denial)
            guarded = job.task.permissions != "full"
            if guarded and isinstance(tool, WriteFile | EditFile) and own_settings.is_setting(job, tool.path):
                await self._get_leave(tool.label())
            if not harmless:
                label = one_line(tool.label(), 120)
                await job.checkpointed()
                job.record(ToolStarted(call_id=call.id), activity=label)
                await job.make_durable()
            outcome = await self._run(tool, call)
        except ToolError as error:
            outcome = Outcome(str(error), ok=False)
        result = await tool_runner.result_of(job, call, outcome, _ROOM, background_news(job))
        self._seen |= {result.seen.path: result.seen.digest} if result.seen else {}
        job.record(result, activity=None)
        if label:
            job.checkpoint(label)
        return result

    def can_go_on(self, call: ToolCall) -> bool:
        tool = self._tools.get(call.name)
        return bool(tool and (issubclass(tool, TeamTool) or self.may_wait_for_parts(call) or self._decisions(call)))

    def may_wait_for_parts(self, call: ToolCall) -> bool:
        return bool(self._job.task.team) and call.name in (WaitForTasks.name, TaskFinish.name)

    def _decisions(self, call: ToolCall) -> list[Decided]:
        latest = self._job.store.events_of(self._job.task.id, Decided, last=RECENT_DECISIONS)
        return [each for each in latest if each.pending_id in (call.id, tool_runner.approval_id(call))]

    async def _run(self, tool: Tool, call: ToolCall) -> Outcome:
        job = self._job
        if isinstance(tool, SendMessage) and (tool.to, tool.text) in self.forgotten:
            self.forgotten.remove((tool.to, tool.text))
            return Outcome("This message went out before the interruption, and is not sent twice.")
        if isinstance(tool, TaskFinish) and job.task.team and job.team.is_worth_waiting():
            return Outcome(f"Not finished, since your parts were at work. {await job.team.wait()}", ok=False)
        if not (isinstance(tool, RunShell) and job.shell.sandbox) or tool.outside_sandbox:
            return await tool_runner.run(job, tool, call)
        # Nobody has seen this command, so what it does to the settings is taken back until the user allows it.
        before = await asyncio.to_thread(own_settings.contents, job.worktree, self._settings)
        try:
            outcome = await tool_runner.run(job, tool, call)
        finally:
            after = own_settings.contents(job.worktree, self._settings)
            own_settings.put(own_settings.changes(after, before))
        if changed := own_settings.changes(before, after):
            names = listing([well_formed(str(path.relative_to(job.worktree.resolve()))) for path in changed])
            try:
                await self._get_leave(f"{tool.command}\n(changes {names})")
            except ToolError as error:
                raise ToolError(f"{outcome.text}\n[Its change to {names} was taken back. {error}]") from None
            await asyncio.to_thread(own_settings.put, changed)
        return outcome

    async def _get_leave(self, text: str) -> None:
        asked = Pending(id=secrets.token_hex(8), kind="approval", text=text, reason=own_settings.REASON)
        tool_runner.heed(await self._judge.decision_on(asked))


def as_message(call: ToolCall, result: ToolResult) -> UserMessage:
    """For a result that comes after the turn in which it was called for."""
    given = head_and_tail(json.dumps(call.arguments, ensure_ascii=False), 1000)
    text = f"Your call of {call.name} {given} has {'ended' if result.ok else 'failed'}:\n{result.text}"
    return UserMessage(text=text, source="reminder")
