"""The tools of a lead and its parts."""

from typing import ClassVar

from pydantic import ConfigDict, Field

from sessions.task import Pending, Task
from sessions.tools.arguments import Several
from sessions.tools.assignments import Assignment, as_plan
from sessions.tools.round_context import RoundContext
from sessions.tools.tool import Approval, Effect, Outcome, Tool


class TeamTool(Tool):
    """A call that a crash cut short is made again, and has its effect once."""

    effect: ClassVar[Effect] = "control"


class Delegate(TeamTool):
    """Start other agents on parts of the work, all or none, and return at once. Each starts from your files as they
    then are, and lands on them. Write each prompt for someone who has not seen this conversation. To replace a part
    that is in trouble, use its name again."""

    name: ClassVar[str] = "delegate"

    tasks: Several[Assignment] = Field(min_length=1)

    async def approval(self, job: RoundContext) -> Approval | None:
        """A check is a command, so a lead may set only one that it could run unasked."""
        if job.task.permissions != "ask":
            return None
        checks = {each.check.strip() for each in job.team.new_among(self.tasks)} - {"", job.task.check}
        return Approval("\n".join(sorted(checks)), "To run as the checks of its parts") if checks else None

    async def run(self, job: RoundContext, call_id: str) -> Outcome:
        plan = None
        if job.task.planning and job.team.new_among(self.tasks):
            decision = await job.ask(Pending(id=call_id, kind="plan", text=(plan := as_plan(self.tasks))))
            if not decision.approved:
                return Outcome(f"Not approved. {decision.text}\nRevise the split and delegate again.", ok=False)
            if decision.text:
                said = "The user edited the split, so nothing has started. Delegate it as they have it:"
                return Outcome("\n".join([said, decision.text, *(f"- {step}" for step in decision.steps)]), ok=False)
        return Outcome(await job.team.delegate(self.tasks, call_id, plan))


class WaitForTasks(TeamTool):
    """Wait, at no cost, until every part has landed, or one needs you or has written to you."""

    name: ClassVar[str] = "wait_for_tasks"

    async def run(self, job: RoundContext, call_id: str) -> Outcome:
        return Outcome(await job.team.wait())


class SendMessage(TeamTool):
    """Write to a part by its name, to `lead`, or to `all`. It is read at their next step."""

    name: ClassVar[str] = "send_message"

    model_config = ConfigDict(str_strip_whitespace=True)

    to: str
    text: str

    async def run(self, job: RoundContext, call_id: str) -> Outcome:
        return Outcome(job.team.send(self.to, self.text, call_id))


def team_tools(task: Task) -> tuple[type[Tool], ...]:
    if task.parent:
        return (SendMessage,)
    return (Delegate, WaitForTasks, SendMessage) if task.lead else ()
