"""What follows a turn that the agent ended by itself: done, a question for the user, or back to work."""

import re
import secrets

from sessions.agent.outside.checklist import HOW_TO_TICK
from sessions.agent.outside.permissions import PermissionJudge
from sessions.agent.outside.turn import AgentTurn
from sessions.errors import AgentViewError
from sessions.events import UserMessage
from sessions.task import Pending
from sessions.text import head_and_tail, listing, one_line
from sessions.tools.control import keep_summary
from sessions.tools.round_context import RoundContext
from sessions.tools.team import WaitForTasks

MAX_SEND_BACKS = 3
_MAX_WORDS = 4000  # characters
# In its last paragraph, or followed only by a list of choices.
_ASKS = re.compile(r"[?？][*_)\"'`]*(?: [^\n]*)?(?:\n[^\n]+|\n\n+ *(?:[-*]|\w[.)]) [^\n]+)*\Z")


class Umpire:
    def __init__(self, job: RoundContext, judge: PermissionJudge) -> None:
        self._job, self._judge = job, judge
        self._send_backs = 0
        self._told_to_wait = False

    async def is_done(self, turn: AgentTurn, failures: list[str]) -> bool:
        job = self._job
        last = head_and_tail(turn.recorder.said[-1], _MAX_WORDS) if turn.recorder.said else ""
        if turn.stop == "refusal":
            raise AgentViewError(f"{job.task.agent} refused to go on. Continue the task in other words.")
        closing = [head_and_tail(words, _MAX_WORDS) for words in turn.recorder.closing[-2:]] or [last]
        asks = turn.stop == "end_turn" and not turn.finished and any(map(_ASKS.search, closing))
        if asks and await self._cannot_be_a_summary():
            await self._judge.ask(Pending(id=secrets.token_hex(8), kind="question", text="\n\n".join(closing)))
            self._send_backs = 0
            return False
        if turn.stop == "end_turn" and not failures and job.task.team and job.team.is_worth_waiting():
            turn.recorder.begin_ours(WaitForTasks.name, {})
            turn.waits, self._send_backs = True, 0
            return False
        if not (why := await self._objection(turn, failures, last)):
            if not turn.finished and last:
                keep_summary(job, last, accepted=True)
            return True
        job.record(UserMessage(text=why, source="reminder"))
        self._send_backs += 1
        if self._send_backs > MAX_SEND_BACKS:
            said = f"\n\nIt last said: {one_line(last, 500)}" if last else ""
            await stall(job, f"{job.task.agent} was sent back {MAX_SEND_BACKS} times and is not done. {why}{said}")
            self._send_backs = 0
        return False

    async def _cannot_be_a_summary(self) -> bool:
        """Agents also like to end finished work with an offer of more."""
        task = self._job.task
        return bool(task.planning or task.goal.open_items or self._send_backs or not await self._job.changed_files())

    async def _objection(self, turn: AgentTurn, failures: list[str], last: str) -> str | None:
        job = self._job
        if turn.stop != "end_turn":
            return f"The turn ended early ({turn.stop}). Go on with the task."
        if job.task.planning:
            return "The user has yet to approve a plan. Call submit_plan."
        if turn.profile.fails_silently and not (turn.finished or turn.recorder.closing):
            return "Your turn ended without a word. Go on with the task, or say that it is finished."
        if turn.recorder.left_running and not (turn.finished or self._told_to_wait):
            self._told_to_wait = True
            running = listing([f"`{one_line(command)}`" for command in turn.recorder.left_running])
            return (
                f"You left {running} running, and it ends with the task. If you need its result, wait for that first."
            )
        why = await job.why_not_done()
        if why and last and not (turn.tried_to_finish or job.task.goal.open_items):
            keep_summary(job, last, accepted=False)
        return why and "\n\n".join([*failures, why, *([HOW_TO_TICK] if job.task.goal.open_items else [])])


async def stall(job: RoundContext, why: str) -> None:
    await job.ask(Pending(id=secrets.token_hex(8), kind="stalled", text=why))
