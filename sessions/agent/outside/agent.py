"""One round with an outside agent: prompt it, turn after turn, until the supervisor agrees that it is done."""

from sessions.agent import inbox
from sessions.agent.outside.checklist import Checklist
from sessions.agent.outside.ending import Umpire, stall
from sessions.agent.outside.incoming import Incoming
from sessions.agent.outside.launch import AgentLaunch
from sessions.agent.outside.link import Link, SilentError, UnheedingError
from sessions.agent.outside.our_tools import OurTools, as_message
from sessions.agent.outside.permissions import PermissionJudge
from sessions.agent.outside.recorder import abandoned_calls, interrupted
from sessions.agent.outside.session import AgentSession, unheard_since
from sessions.agent.outside.turn import AgentTurn, Seat
from sessions.errors import AgentViewError
from sessions.tools.round_context import RoundContext


async def work(job: RoundContext) -> None:
    judge, checklist = PermissionJudge(job), Checklist(job)
    umpire = Umpire(job, judge)
    judge.recover()
    while True:
        await job.between_steps()
        job.record(activity=f"starting {job.task.agent}")
        launch, incoming = await AgentLaunch.prepare(job), Incoming(job, judge.may_write)
        tools = OurTools(launch, judge)
        await _close_abandoned_calls(job, tools)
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
    if await seat.session.catch_up_on_cost(seat.link):
        return False
    while True:
        turn = AgentTurn(seat, finished=finished)
        try:
            await turn.take()
        except AgentViewError:
            if budgeted and (job.task.spent.cost or 0) >= ceiling:
                return False
            raise
        failures = await seat.checklist.settle(turn.recorder.said)
        ended = not (turn.cut_in or seat.session.has_news)
        if ended and await umpire.is_done(turn, failures) and not seat.session.has_news:  # from during the check
            return True
        await job.between_steps()
        finished = turn.finished and turn.cut_in and not inbox.has_mail(job.task)  # as when its check took long
        if budgeted and job.task.ceiling.cost != ceiling:
            return False


async def _close_abandoned_calls(job: RoundContext, tools: OurTools) -> None:
    """One of ours that waited for the user goes on from their decision, and one of a team's is made again."""
    if (after := unheard_since(job)) is None:
        return
    for call, started in abandoned_calls(job, after):
        if tools.can_go_on(call) and not started:
            job.record(as_message(call, await tools.answer(call)))
        else:
            job.record(interrupted(call.id))


def _silence(launch: AgentLaunch) -> str:
    where = f" during `{launch.job.task.activity}`" if launch.job.task.activity else ""
    return (
        f"{launch.job.task.agent} said nothing for {launch.config.silence_minutes:g} minutes{where}, so it was ended. "
        "Continue to start it again. If its commands take that long, raise `silence_minutes` in config.toml. "
        "A subagent of its own may also wait for an approval that never reaches you."
    )
