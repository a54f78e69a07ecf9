"""What a task waits for, as an AG-UI interrupt, and the client's answer as a decision."""

from ag_ui.core import Interrupt, ResumeEntry
from pydantic import BaseModel, ConfigDict, Field

from sessions.client import Client
from sessions.task import Pending, PendingKind, Task


class _Payload(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class Answer(_Payload):
    answer: str


class Guidance(_Payload):
    answer: str = Field("", description="Advice for the agent, if any.")


class Decision(_Payload):
    approved: bool
    reason: str = Field("", description="Why not.")


class CommandDecision(Decision):
    always: bool = Field(False, description="Also allow, in this repository, commands that start with `grant`.")


class PlanDecision(Decision):
    plan: str | None = Field(None, description="Your own version of the plan, in Markdown.")


_PAYLOADS: dict[PendingKind, type[_Payload]] = {
    "question": Answer,
    "approval": CommandDecision,
    "plan": PlanDecision,
    "stalled": Guidance,
    "limit": Guidance,
}


def of_part(part_id: str) -> str:
    """Starts the id of a part's interrupt, since a request's own id is unique only within its task."""
    return f"part-{part_id}:"


def interrupt_for(pending: Pending, part: Task | None = None) -> Interrupt:
    """`part` is the task that asks, if the thread is its lead's."""
    details = {"options": list(pending.options), "why": pending.reason, "grant": pending.grant}
    details |= {"part": part.part_name} if part else {}
    return Interrupt(
        id=of_part(part.id) + pending.id if part else pending.id,
        reason=pending.kind,
        message=pending.text,
        response_schema=_PAYLOADS[pending.kind].model_json_schema(),
        metadata={name: value for name, value in details.items() if value},
    )


def decide(client: Client, task: str, pending: Pending, entry: ResumeEntry) -> None:
    """Only `"approved": true` approves. A payload that does not fit raises `ValidationError` and decides nothing."""
    shape = _PAYLOADS[pending.kind]
    payload = shape.model_validate(entry.payload or {}) if entry.status == "resolved" else None
    match payload:
        case Answer(answer=text) | Guidance(answer=text):
            client.continue_(task, text, pending=pending.id)
        case CommandDecision(approved=True, always=always):
            client.approve(task, always=always, pending=pending.id)
        case PlanDecision(approved=True, plan=plan):
            client.approve(task, plan=plan, pending=pending.id)
        case Decision(reason=reason):
            client.deny(task, reason, pending=pending.id)
        case None if issubclass(shape, Decision):
            client.deny(task, pending=pending.id)
        case None:
            client.stop(task)
