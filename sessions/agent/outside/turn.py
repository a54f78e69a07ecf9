"""One turn of an outside agent: from a prompt, through its calls and requests, to its last word."""

import asyncio
import time
from dataclasses import dataclass

from acp import schema

from sessions.agent import inbox
from sessions.agent.outside.checklist import Checklist
from sessions.agent.outside.incoming import Incoming, PermissionAnswer, PermissionRequest
from sessions.agent.outside.launch import AgentLaunch
from sessions.agent.outside.link import Link
from sessions.agent.outside.our_tools import OurTools, as_message
from sessions.agent.outside.permissions import PermissionJudge
from sessions.agent.outside.profiles.profile import dig
from sessions.agent.outside.recorder import Recorder
from sessions.agent.outside.session import AgentSession
from sessions.agent.outside.tool_server import ToolRequest
from sessions.errors import AgentViewError
from sessions.events import ToolResult
from sessions.task import Usage
from sessions.text import one_line
from sessions.tools.control import TaskFinish

_ENDING = "Not run: the turn was ending."
_LATER = "This is taking a while. End your turn now: the result will come in the next message."
_TIME_IS_UP = object()


@dataclass(frozen=True)
class Seat:
    """What lasts as long as the agent's process."""

    launch: AgentLaunch
    link: Link
    incoming: Incoming
    session: AgentSession
    tools: OurTools
    judge: PermissionJudge
    checklist: Checklist


class AgentTurn:
    def __init__(self, seat: Seat, *, finished: bool) -> None:
        self._seat, self._job, self._link = seat, seat.launch.job, seat.link
        self._alarm: asyncio.TimerHandle | None = None
        self.recorder = Recorder(self._job)
        self.profile = seat.launch.profile
        self.stop = ""  # why it ended
        self.cut_in = False  # we asked the agent to end it
        self.finished = finished  # its last `task_finish` was accepted
        self.tried_to_finish = finished
        self.waits = False  # it leaves a call open, which waits for its parts once the turn is over
        self._broke_down = self._cut_in_a_call = False

    async def take(self) -> None:
        job, seat = self._job, self._seat
        await job.checkpointed()
        await self._link.use_model(job.task.model)
        seat.tools.forgotten = seat.session.forgotten_letters
        self._link.prompt(await seat.session.begin_turn())
        job.record(steps=job.task.steps + 1, activity=None)
        await self._watch_the_clock()
        try:
            while not isinstance(item := await self._link.receive(), schema.PromptResponse):
                await self._handle(item)
        finally:
            assert self._alarm
            self._alarm.cancel()
            self.recorder.close()
        self.stop = item.stop_reason
        cancelled = self.cut_in or self.stop == "cancelled"
        kept = self._cut_in_a_call or (self.profile.keeps_cancelled_turns and self.recorder.acted)
        if not self._broke_down and (kept or not cancelled):
            seat.session.end_turn()
        job.record(usage=job.task.usage + _tokens(item.usage), activity=None)
        job.checkpoint("End of turn")
        if self._broke_down:
            said = one_line(" ".join(self.recorder.closing), 500).rstrip(".")
            raise AgentViewError(f"{job.task.agent} reported an error: {said}. Continue the task to try again.")

    async def _handle(self, item: object) -> None:
        match item:
            case schema.AgentMessageChunk():
                self.recorder.hear("text", item)
            case schema.AgentThoughtChunk():
                self.recorder.hear("reasoning", item)
            case schema.ToolCallStart() | schema.ToolCallProgress():
                await self._track(item)
            case schema.AgentPlanUpdate():
                self.recorder.end_message()
                self._seat.checklist.follow(item.entries)
            case schema.UsageUpdate(cost=schema.Cost(currency="USD", amount=total)):
                self._seat.session.count_cost(total)
            case schema.SessionInfoUpdate():  # Codex ends a failed turn like any other, with the error as its words
                self._broke_down |= dig(item.field_meta, "codex", "threadStatus", "type") == "systemError"
            case schema.SessionUpdateNotice():
                text = ": ".join(filter(None, (self._job.task.agent, item.title, item.description)))
                self._job.warn(one_line(self._job.mask.hide(text), 1000))
            case PermissionRequest():
                verdict = await self._decide(item)
                if not item.verdict.done():  # the agent may have withdrawn the request
                    item.verdict.set_result(verdict)
            case ToolRequest() if not item.result.done():
                await self._serve(item)
            case _ if item is _TIME_IS_UP:
                await self._watch_the_clock()

    async def _track(self, update: schema.ToolCallStart | schema.ToolCallProgress) -> None:
        call, job = await self.recorder.track(update), self._job
        if not call.over or (call.our_tool == TaskFinish.name and self.finished):
            return
        if call.status == "completed" or call.outcome[1]:
            self._seat.judge.review(call)
        # A message can wait for the other calls to end. A limit cannot: one of them may be a server.
        if job.at_limit or ((inbox.has_mail(job.task) or job.handing_over) and not self.recorder.busy):
            await self._end_early()

    async def _decide(self, request: PermissionRequest) -> PermissionAnswer:
        call = self.recorder.asked_about(request.call)
        if self.cut_in:
            self.recorder.refuse(call, _ENDING)
            return "cancelled"
        if call.our_tool in self._seat.tools.offered:  # each has its own gates
            return "allow"
        if refusal := await self._seat.judge.refusal(call):
            self.recorder.refuse(call, refusal)
            await self._end_early()
            return "reject"
        call.content = []  # that was for the asking, and is no output
        await self._job.checkpointed()
        return "allow"

    async def _serve(self, request: ToolRequest) -> None:
        if self._job.at_limit:
            await self._end_early()
        if self.cut_in:
            return _reply(request, _ENDING)
        call = self.recorder.begin_ours(request.name, request.arguments)
        waiting = self._seat.tools.may_wait_for_parts(call)
        if waiting and self._job.task.open_parts and self.profile.cost in ("holds", "late"):
            self.waits = True  # only the turn's end tells what it cost, and so what is left for its parts
            return await self._put_off(request)
        patience = asyncio.create_task(self._end_when_it_gives_up(request))
        try:
            result = await self._seat.tools.answer(call)
        finally:
            patience.cancel()
        if call.name == TaskFinish.name:
            self.finished, self.tried_to_finish = result.ok, True
        if waiting and inbox.has_mail(self._job.task):  # which is what woke it
            await self._put_off(request)
        if self.cut_in:
            self._job.record(as_message(call, result))
            return _reply(request, _LATER)
        return _reply(request, result)

    async def _end_when_it_gives_up(self, request: ToolRequest) -> None:
        """The user may take days to answer. An agent would call that a failure, and go on without them."""
        await asyncio.wait([request.result], timeout=request.at + self.profile.patience - time.monotonic())
        await self._put_off(request)

    async def _put_off(self, request: ToolRequest) -> None:
        """The call is answered once the turn has ended. An earlier answer would set off a request to the model."""
        in_the_call = not (self.cut_in or request.result.done())
        await self._end_early()
        if in_the_call and await self._link.turn_ends_soon():
            self._cut_in_a_call = self.profile.keeps_turns_cut_in_a_call
        _reply(request, _LATER)

    async def _watch_the_clock(self) -> None:
        task = self._job.record(activity=self._job.task.activity)  # which brings its time up to date
        left = task.ceiling.minutes * 60 - task.seconds
        self._alarm = asyncio.get_running_loop().call_later(
            max(left, 1), self._seat.incoming.queue.put_nowait, _TIME_IS_UP
        )
        if left <= 0:
            self._alarm.cancel()
            await self._end_early()

    async def _end_early(self) -> None:
        """The protocol takes no input during a turn, so this is the only way to get a word in or to pause."""
        if not self.cut_in:
            self.cut_in = True
            await self._link.cancel()


def _reply(request: ToolRequest, result: ToolResult | str) -> None:
    if not request.result.done():
        request.result.set_result(ToolResult(call_id="", text=result, ok=False) if isinstance(result, str) else result)


def _tokens(usage: schema.Usage | None) -> Usage:
    if usage is None:
        return Usage()
    # Agents differ on whether `input_tokens` includes the cached ones, but the total has everything.
    read = max(usage.total_tokens - usage.output_tokens, usage.input_tokens)
    return Usage(read, usage.cached_read_tokens or 0, usage.output_tokens)
