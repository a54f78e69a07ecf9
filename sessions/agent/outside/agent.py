"""One round with an outside agent: prompt it, turn after turn, until the supervisor agrees that it is done."""

from sessions.agent import inbox, limits
from sessions.agent.outside.checklist import Checklist
from sessions.agent.outside.ending import Umpire, stall
from sessions.agent.outside.incoming import Incoming
from sessions.agent.outside.launch import AgentLaunch
from sessions.agent.outside.link import Link, SilentError, UnheedingError
from sessions.agent.outside.our_tools import OurTools, as_message
from sessions.agent.outside.permissions import PermissionJudge
from sessions.agent.outside.recorder import abandoned_calls, interrupted
from sessions.agent.outside.session import AgentSession, heard_until
from sessions.agent.outside.turn import AgentTurn, Seat
from sessions.errors import AgentViewError
from sessions.tools.round_context import RoundContext


async def work(job: RoundContext) -> None:
    judge, checklist = PermissionJudge(job), Checklist(job)
    umpire = Umpire(job, judge)
    judge.recover()
    while True:
        await job.between_steps()
        launch, incoming = await AgentLaunch.prepare(job), Incoming(job, judge.may_write)
        tools = OurTools(launch, judge)
        if await _close_open_calls(job, tools):  # which may have ended its planning, or used up its budget
            continue
        job.record(activity=f"starting {job.task.agent}")
        try:
            async with (
                launch.server.serving(tools.offered, incoming.queue.put_nowait),
                Link.start(launch, incoming) as link,
            ):
                session = await AgentSession.open(job, link)
                if await _converse(Seat(launch, link, incoming, session, tools, judge, checklist), umpire):
                    return
        except UnheedingError:
            continue
        except SilentError:
            await stall(job, _silence(launch))


async def _converse(seat: Seat, umpire: Umpire) -> bool:
    """False if the agent has to be started again, since it takes its budget only then."""
    job, budgeted = seat.launch.job, seat.launch.profile.cost == "holds"
    ceiling, finished = job.task.ceiling.cost, False
    used_up_at = (job.task.usage.cost or 0) + seat.launch.terms.budget
    if await seat.session.catch_up_on_cost(seat.link):
        return False
    while True:
        turn = AgentTurn(seat, finished=finished)
        try:
            await turn.take()
        except AgentViewError:
            if budgeted and (limits.cost_reached(job.task) or (job.task.usage.cost or 0) >= used_up_at):
                return False
            raise
        failures = await seat.checklist.settle(turn.recorder.said)
        ended = not (turn.cut_in or seat.session.has_news)
        if ended and await umpire.is_done(turn, failures) and not seat.session.has_news:  # from during the check
            return True
        if turn.waits:
            if budgeted:
                return False
            await _close_open_calls(job, seat.tools)
        await job.between_steps()
        finished = turn.finished and turn.cut_in and not inbox.has_mail(job.task)  # as when its check took long
        if budgeted and job.task.ceiling.cost != ceiling:
            return False


async def _close_open_calls(job: RoundContext, tools: OurTools) -> bool:
    """Whether there were any. One that waited for the user goes on from their decision, and a team's is made again."""
    calls = [] if (after := heard_until(job)) is None else abandoned_calls(job, after)
    for call, started in calls:
        if tools.can_go_on(call) and not started:
            job.record(as_message(call, await tools.answer(call)))
        else:
            job.record(interrupted(call.id))
    return bool(calls)


def _silence(launch: AgentLaunch) -> str:
    where = f" during `{launch.job.task.activity}`" if launch.job.task.activity else ""
    return (
        f"{launch.job.task.agent} said nothing for {launch.config.silence_minutes:g} minutes{where}, so it was ended. "
        "Continue to start it again. If its commands take that long, raise `silence_minutes` in config.toml. "
        "A subagent of its own may also wait for an approval that never reaches you."
    )
