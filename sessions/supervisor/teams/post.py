"""Messages within a team. One is stored with its readers and in its sender's log at once, so it arrives once."""

from sessions.events import Decided, LetterSent
from sessions.lifecycle import transitions
from sessions.supervisor.core import dependencies
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.teams.roster import Roster, Teammate
from sessions.task import Letter, Task
from sessions.text import listing, one_line
from sessions.tools.assignments import EVERYONE, LEAD, MAX_PARTS
from sessions.tools.tool import ToolError

MAX_CHARACTERS = 8000
MAX_SENT = 200  # by one task
MAX_UNREAD = 100  # for one task


def send(tasks: TaskRegistry, sender: Task, to: str, text: str, call_id: str) -> str:
    """Returns what to tell the sender."""
    sent = tasks.store.events_of(sender.id, LetterSent)
    if any(each.call_id == call_id for each in sent):
        return f"Sent to {to}."
    _require_within_limits(text, len(sent))
    roster = Roster(tasks, sender.parent or sender.id)
    readers = _readers(roster, sender, to)
    if full := [name for name, task in readers.items() if len(task.letters) >= MAX_UNREAD]:
        raise ToolError(f"Not sent: {listing(full)} has {MAX_UNREAD} unread messages, which is the limit.")
    letter = Letter(sender=sender.part_name or LEAD, sender_id=sender.id, text=text)
    # Only its lead sets a part going again, and only by writing to it alone.
    mate = roster.named.get(to) if sender.lead else None
    with tasks.together():
        tasks.record(sender.id, LetterSent(call_id=call_id, to=to, text=text))
        for task in readers.values():
            tasks.record(task.id, letters=(*task.letters, letter))
        if mate and mate.setback:
            _set_going(tasks, mate)
    return f"Sent to {to}, which goes back to work." if mate and mate.setback else f"Sent to {to}."


def _require_within_limits(text: str, sent: int) -> None:
    if not text:
        raise ToolError("Not sent: the message is empty.")
    if len(text) > MAX_CHARACTERS:
        raise ToolError(
            f"Not sent: a message has at most {MAX_CHARACTERS:,} characters, and this has {len(text):,}. Put the text "
            "in the team's folder, and name the file."
        )
    if sent >= MAX_SENT:
        raise ToolError(f"Not sent: a task sends at most {MAX_SENT} messages, and you have sent that many.")


def _readers(roster: Roster, sender: Task, to: str) -> dict[str, Task]:
    everyone = {LEAD: roster.lead} | {name: mate.task for name, mate in roster.named.items()}
    others = {name: task for name, task in everyone.items() if task.id != sender.id}
    troubled = {mate.task.id for mate in roster.open if mate.setback}
    reading = {name: task for name, task in others.items() if task.id in troubled or not _has_finished(task)}
    if to == EVERYONE:
        if not reading:
            raise ToolError("Not sent: nobody else in the team is at work.")
        return reading
    if to not in others:
        choices = listing([*others, EVERYONE], MAX_PARTS + 1)
        raise ToolError(f"Not sent: you cannot write to '{one_line(to, 50)}'. Choose from: {choices}.")
    if to not in reading:
        raise ToolError(f"Not sent: {to} has finished, and would not read it.")
    return {to: reading[to]}


def _has_finished(task: Task) -> bool:
    return task.closed or task.state == "done"


def _set_going(tasks: TaskRegistry, mate: Teammate) -> None:
    """Unlike the user's `continue`, it allows no more steps or minutes."""
    asked = mate.task.pending
    told = [Decided(pending_id=asked.id)] if asked else []
    tasks.transition(mate.task.id, transitions.continued, *told, **dependencies.without_discarded(tasks, mate.task))
