"""Takes out of an imported task whatever only this machine's user can give: approvals, checks to run, and proof."""

import dataclasses
from collections.abc import Callable

from msgspec.structs import replace

from goals import Goal
from sessions.agent.tool_runner import approval_id
from sessions.events import Checkpoint, CheckRan, Decided, Event, Reply, ToolCall
from sessions.supervisor.commands.travel.contents import CarriedTask
from sessions.task import Pending
from sessions.tools.commands import RunPython, RunShell
from sessions.tools.grants import offered_grant

_APPROVAL = approval_id(ToolCall("", "", {}))  # how the id of one starts
_NO_FILES_HERE = "0" * 40  # in place of a tree
_RAN_ELSEWHERE = "[This ran before the import, and not here.]"


def pending_here(task: CarriedTask, log: list[Event]) -> Pending | None:
    """What it waits for, unless that belongs to the other machine, or may not show what a yes would allow."""
    asked = task.pending
    if not asked or asked.daily or asked.variables:
        return None
    if asked.kind != "approval":
        return None if asked.id.startswith(_APPROVAL) else replace(asked, grant=None)
    calls = [call for event in log if isinstance(event, Reply) for call in event.calls if approval_id(call) == asked.id]
    return _request(calls[0], asked) if len(calls) == 1 and not task.agent else None


def without_consent(event: Event, may_run: Callable[[str], bool]) -> Event:
    """An approval stays in the log, under an id that no call will ask for."""
    match event:
        case Decided(approved=True) if event.pending_id.startswith(_APPROVAL):
            return replace(event, pending_id=f"imported-{event.pending_id}")
        case Checkpoint():  # a rewind brings its Goal back
            return replace(event, goal=unproven(event.goal, may_run))
        case CheckRan() if event.tree != _NO_FILES_HERE:  # so that none passes for a check or a set-up of these files
            return replace(event, tree=_NO_FILES_HERE, text=f"{event.text.rstrip()}\n{_RAN_ELSEWHERE}".lstrip("\n"))
        case Reply():
            return replace(event, native=None)
    return event


def unproven(goal: Goal, may_run: Callable[[str], bool]) -> Goal:
    items = (
        dataclasses.replace(item, checked=False, check=item.check if item.check and may_run(item.check) else None)
        for item in goal.items
    )
    return dataclasses.replace(goal, items=tuple(items))


def _request(call: ToolCall, asked: Pending) -> Pending | None:
    """Made again from the call itself."""
    command, code, leave = map(call.arguments.get, ("command", "code", "outside_sandbox"))
    if call.name == RunShell.name and isinstance(command, str):
        reason = f"To run outside the sandbox: {leave}" if leave else None
        return replace(asked, text=command, reason=reason, grant=None if leave else offered_grant(command))
    if call.name == RunPython.name and isinstance(code, str):
        return replace(asked, text=code, reason="To run this as Python", grant=None)
    return None
