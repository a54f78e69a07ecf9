"""A task at rest: how things stand, and what the user can do about it."""

from typing import NamedTuple

from agent_view import labels, pulls
from sessions.task import Pending, Task
from sessions.text import capitalised, printable
from sessions.verdict import reservations, verdict

_HEADINGS = {
    "question": "Question",
    "approval": "Allow this?",
    "plan": "Plan",
    "stalled": "Stalled",
    "limit": "Paused at a limit",
}
_REPLIES = {
    "question": ("Answer", "Your answer"),
    "approval": ("Deny", "Why not, or what to do instead"),
    "plan": ("Send the plan back", "What should change"),
    "active": ("Steer", "The agent reads this before its next step"),
    "resting": ("Continue", "What to do next"),
}
_NEXT_STEPS = {
    "resolve": "Have the agent resolve this, then merge",
    "merge": "Merge, once that is put right",
    "reply": "Tell the agent what to do about it",
    "discard": "Discard it",
    "check": "Run the check",
    "change_check": "Give it a check",
    "review": "Have it reviewed",
    "diff": "Read the diff",
    "goal": "See the Goal",
    "publish": "Publish again",
}


class Choice(NamedTuple):
    key: str  # a number; empty where the command's own key makes the choice
    label: str
    command: str  # as the dashboard names it
    arguments: tuple[str, ...] = ()


def choices(task: Task) -> list[Choice]:
    """Decisions are numbered, never lettered, so that a stray `y` cannot approve anything."""

    def command(name: str, label: str) -> Choice:
        return Choice("", label, name)

    retry = [] if task.parent else [command("retry", "Retry in other ways")]
    guide = command("reply", "Continue with a message")
    match task.pending:
        case Pending(kind="question", options=options):
            answers = [Choice(str(n) if n < 10 else "·", text, "answer", (text,)) for n, text in enumerate(options, 1)]
            return [*answers, command("reply", "Write an answer")]
        case Pending(kind="approval", text=text, grant=grant):
            lines = len(text.strip().splitlines())
            once = Choice("1", f"Allow all {lines} lines, once" if lines > 1 else "Allow once", "approve")
            always = [Choice("3", f"Always allow “{grant}” in this repository", "approve_always")] if grant else []
            return [once, Choice("2", "Deny, and say why", "reply"), *always]
        case Pending(kind="plan"):
            back = Choice("2", "Send it back with a note", "reply")
            return [Choice("1", "Approve", "approve"), back, Choice("3", "Edit it, then approve", "edit_plan")]
        case Pending(daily=True):
            return [Choice("1", "Allow it that much more", "answer"), guide]
        case Pending(kind="limit"):
            return [Choice("1", "Grant as much again", "answer"), guide]
    if task.pending or task.state == "failed":
        return [Choice("1", "Try again", "answer"), guide, *retry]
    if task.state == "stopped":
        return [Choice("1", "Resume", "answer"), guide]
    if task.state == "done" and not task.merging:
        actions = dict.fromkeys(found.action for found in reservations(task))
        return [command(action, _NEXT_STEPS[action]) for action in actions]
    return []


def card_heading(task: Task) -> str:
    if task.pending:
        return _HEADINGS[task.pending.kind]
    if task.merging:
        place = f" · {task.batch.number} of {task.batch.size} in its batch" if task.batch else ""
        return f"Merging into {printable(task.merging.into)}{place}"
    if task.state == "done":
        return capitalised(labels.evidence(task).replace("claimed", "claimed done"))
    return task.state.capitalize()


def proof(task: Task) -> str:
    """Of a task that is done. A conflict is left to its warnings."""
    if task.merging:
        return task.activity or "Waiting for its turn."
    if task.ready:
        return verdict(task).why
    return "\n".join(found.why for found in reservations(task) if found.word != "conflict")


def pull_news(task: Task) -> str:
    pull = task.pull_request
    return "\n".join(filter(None, (pulls.sentence(task), pull.unreachable, pulls.following(task)))) if pull else ""


def reply_wording(task: Task) -> tuple[str, str]:
    """What a message to the task would do, and what to write in it."""
    kind = task.pending.kind if task.pending else "active" if task.active else "resting"
    title, hint = _REPLIES.get(kind, _REPLIES["resting"])
    return "Continue, and call off its merge" if task.merging and kind == "resting" else title, hint
