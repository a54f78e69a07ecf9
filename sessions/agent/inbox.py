"""Moves what the user has sent, and the agent has yet to see, into the conversation."""

from msgspec.structs import replace

from sessions.events import UserMessage
from sessions.task import Attachment
from sessions.text import head_and_tail
from sessions.tools.round_context import RoundContext


def has_mail(job: RoundContext) -> bool:
    return bool(job.task.waiting) or any(each.waiting for each in job.task.attachments)


def deliver(job: RoundContext, room: int) -> None:
    """With no await, so that nothing sent meanwhile is marked as delivered."""
    if has_mail(job):
        task = job.task
        messages = [UserMessage(text=text) for text in task.waiting]
        messages += [_bringing(each, job, room) for each in task.attachments if each.waiting]
        job.record(*messages, waiting=(), attachments=tuple(replace(each, waiting=False) for each in task.attachments))


def _bringing(attachment: Attachment, job: RoundContext, room: int) -> UserMessage:
    path, text = job.outputs / attachment.file, f"The user attached {attachment.name}"
    if attachment.image or not path.exists():
        text += "."
    else:
        content = job.mask.hide(path.read_text("utf-8"))
        content = head_and_tail(content, room, f"; {path} has all of it")
        text = content if attachment.task else f"{text}:\n\n{content}"
    images = (attachment.image,) if attachment.image else ()
    return UserMessage(text=text, source="reminder", attachment=attachment.name, images=images)
