"""Gives review comments to the agent once, though the answer to an earlier try was lost."""

from collections.abc import Sequence

from msgspec.structs import replace

from agent_view.views.diffs.notes import Comment, Notebook, Notes, Sending
from sessions.client import Client
from sessions.events import Decided, UserMessage


def deliver(client: Client, task_id: str, comments: Sequence[Comment], message: str, pending: str) -> list[Comment]:
    """Returns those that the agent now has, which leave the notebook. If some had arrived before, no more are sent."""
    notebook = Notebook(client.home, task_id)
    if (earlier := notebook.read().sending) and _has_arrived(client, task_id, earlier):
        notebook.update(lambda notes: _after(notes, earlier))
        if arrived := [comment for comment in comments if comment in earlier.comments]:
            return arrived
    latest = client.events(task_id, last=1)
    sending = Sending(tuple(comments), message.strip(), latest[0].seq if latest else 0)
    notebook.update(lambda notes: replace(notes, sending=sending))
    client.continue_(task_id, message, pending=pending)
    notebook.update(lambda notes: _after(notes, sending))
    return list(comments)


def _has_arrived(client: Client, task_id: str, sending: Sending) -> bool:
    if sending.message in client.task(task_id).waiting:  # first, since it goes from there to the log
        return True
    said = (event for event in client.events(task_id, after=sending.after) if isinstance(event, UserMessage | Decided))
    return any(event.text == sending.message for event in said)


def _after(notes: Notes, sent: Sending) -> Notes:
    return replace(notes, comments=[each for each in notes.comments if each not in sent.comments], sending=None)
