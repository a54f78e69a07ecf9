"""One round with an outside agent: prompt it, turn after turn, until the supervisor agrees that it is done."""

import secrets

from acp import schema

from sessions.agent import inbox, limits
from sessions.agent.outside.catalog import resolve_agent
from sessions.agent.outside.checklist import HOW_TO_TICK, Checklist
from sessions.agent.outside.link import Link, PermissionAnswer, PermissionRequest, SilentError
from sessions.agent.outside.permissions import PermissionJudge
from sessions.agent.outside.recorder import Recorder
from sessions.agent.outside.session import AgentSession
from sessions.errors import AgentViewError
from sessions.events import UserMessage
from sessions.task import Pending, Usage
from sessions.text import head_and_tail
from sessions.tools.round_context import RoundContext

MAX_SEND_BACKS = 3


async def work(job: RoundContext) -> None:
    assert job.task.agent
    config = resolve_agent(job.config, job.env, job.task.agent)
    permissions, checklist = PermissionJudge(job), Checklist(job)
    permissions.recover()
    while True:
        try:
            job.record(activity=f"starting {job.task.agent}")
            async with Link.start(job, config) as link:
                session = await AgentSession.open(job, link)
                return await _Dialogue(job, link, session, permissions, checklist).run()
        except SilentError:
            await _stall(
                job,
                f"{job.task.agent} said nothing for {config.silence_minutes:g} minutes, so it was ended. Continue to "
                "start it again. If its commands take that long, raise `silence_minutes` in config.toml.",
            )


class _Dialogue:
    def __init__(
        self, job: RoundContext, link: Link, session: AgentSession, permissions: PermissionJudge, checklist: Checklist
    ) -> None:
        self._job, self._link, self._session = job, link, session
        self._permissions, self._checklist = permissions, checklist
        self._cut_in = False  # we asked the agent to end this turn

    async def run(self) -> None:
        job, send_backs = self._job, 0
        while True:
            await job.between_steps()
            stop, said = await self._turn()
            failures = await self._checklist.settle(said)
            if self._cut_in or self._session.has_news:
                continue
            if not (why := await self._objection(stop, failures)):
                job.record(summary=head_and_tail(said[-1], 4000) if said else None)
                return
            job.record(UserMessage(text=why, source="reminder"))
            send_backs += 1
            if send_backs > MAX_SEND_BACKS:
                await _stall(job, f"{job.task.agent} was sent back {MAX_SEND_BACKS} times and is not done. {why}")
                send_backs = 0

    async def _objection(self, stop: str, failures: list[str]) -> str | None:
        if stop == "refusal":
            raise AgentViewError(f"{self._job.task.agent} refused to go on. Continue the task in other words.")
        if stop != "end_turn":
            return f"The turn ended early ({stop}). Go on with the task."
        why = await self._job.why_not_done()
        return why and "\n\n".join([*failures, why, *([HOW_TO_TICK] if self._job.task.goal.open_items else [])])

    async def _turn(self) -> tuple[str, list[str]]:
        """Returns why the turn ended, and the agent's messages."""
        job, recorder = self._job, Recorder(self._job)
        self._cut_in = False
        await job.checkpointed()
        self._link.prompt(self._session.begin_turn())
        job.record(steps=job.task.steps + 1, activity=None)
        try:
            while not isinstance(item := await self._link.receive(), schema.PromptResponse):
                await self._handle(item, recorder)
        finally:
            recorder.close()
        self._session.end_turn()
        job.record(usage=job.task.usage + _tokens(item.usage), activity=None)
        job.checkpoint("End of turn")
        return item.stop_reason, recorder.said

    async def _handle(self, item: object, recorder: Recorder) -> None:
        match item:
            case schema.AgentMessageChunk():
                recorder.hear("text", item)
            case schema.AgentThoughtChunk():
                recorder.hear("reasoning", item)
            case schema.ToolCallStart() | schema.ToolCallProgress():
                call, task = await recorder.track(item), self._job.task
                # A message can wait for the other calls to end. A limit cannot: one of them may be a server.
                if call.over and (limits.reached(task) or (inbox.has_mail(self._job) and not recorder.busy)):
                    await self._end_turn_early()
            case schema.AgentPlanUpdate():
                recorder.end_message()
                self._checklist.follow(item.entries)
            case schema.UsageUpdate(cost=schema.Cost(currency="USD", amount=total)):
                self._session.count_cost(total)
            case PermissionRequest():
                verdict = await self._decide(item, recorder)
                if not item.verdict.done():  # the agent may have withdrawn the request
                    item.verdict.set_result(verdict)

    async def _decide(self, request: PermissionRequest, recorder: Recorder) -> PermissionAnswer:
        call = recorder.asked_about(request.call)
        if self._cut_in:
            recorder.refuse(call, "Not run: the turn was ending.")
            return "cancelled"
        if await self._permissions.allows(call):
            return "allow"
        recorder.refuse(call, "The user did not allow it.")
        await self._end_turn_early()
        return "reject"

    async def _end_turn_early(self) -> None:
        """The protocol takes no input during a turn, so this is the only way to get a word in or to pause."""
        if not self._cut_in:
            self._cut_in = True
            await self._link.cancel()


async def _stall(job: RoundContext, why: str) -> None:
    await job.ask(Pending(id=secrets.token_hex(8), kind="stalled", text=why))


def _tokens(usage: schema.Usage | None) -> Usage:
    if usage is None:
        return Usage()
    # Agents differ on whether `input_tokens` includes the cached ones, but the total has everything.
    read = max(usage.total_tokens - usage.output_tokens, usage.input_tokens)
    return Usage(read, usage.cached_read_tokens or 0, usage.output_tokens)
