"""The card that ends the transcript of a task at rest: how things stand, and what the user can do about it."""

from collections.abc import Mapping
from typing import NamedTuple

from textual.content import Content

from agent_view import labels, pulls, teams
from agent_view.tui.panes.activity.drawing import prose
from agent_view.tui.panes.tasks import rows
from agent_view.tui.support import keys
from agent_view.tui.support.text import BLANK, KEY, MUTED, led, shaded, styled, wrapped
from sessions.task import Pending, Task
from sessions.text import capitalised, count, one_line, printable, spelled_out
from sessions.verdict import reservations, verdict

_HEADINGS = {
    "question": "Question",
    "approval": "Allow this?",
    "plan": "Plan",
    "stalled": "Stalled",
    "limit": "Paused at a limit",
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
    key: str
    label: str
    command: str  # a method of `Actions`
    arguments: tuple[str, ...] = ()


def choices(task: Task, remapped: Mapping[str, str]) -> list[Choice]:
    """Decisions are numbered, never lettered, so that a stray `y` cannot approve anything."""

    def command(name: str, label: str) -> Choice:
        return Choice(keys.key_for(name, remapped), label, name)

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


def doing(task: Task, tasks: Mapping[str, Task], width: int) -> list[Content]:
    """What stands in for the card while the task is queued or running."""
    tone = "$warning" if task.needs_user else "$primary"
    glyph = styled(f"{labels.glyph(task)} ", tone)
    if task.waits_for_parts:
        summary = wrapped(styled(one_line(teams.summary(task, tasks)), MUTED), width, Content("  "))
        return [glyph + styled("Waiting for its parts", tone), *summary]
    text = f"Queued · {teams.queued_for(task, tasks)}" if task.state == "queued" else task.activity or "working"
    return [(glyph + styled(one_line(text), tone)).truncate(width, ellipsis=True)]


def card(task: Task, tasks: Mapping[str, Task], width: int) -> list[Content]:
    """Empty for a task that is at work or closed."""
    if task.active or task.closed:
        return []
    room = max(width - 3, 2)
    heading = wrapped(styled(_heading(task), f"bold {rows.tone(task)}"), room)
    alerts = [styled(printable(text), "$warning") for text in rows.warnings(task, tasks)]
    warnings = [line for alert in alerts for line in wrapped(alert, room, styled("⚠ ", "$warning"))]
    body = _pending(task.pending, room) if task.pending else _outcome(task, room)
    return _barred(task, [*heading, *body, *([BLANK] if body and warnings else []), *warnings], width)


def spacer(task: Task, width: int) -> Content:
    return _barred(task, [BLANK], width)[0]


def choice_lines(task: Task, choice: Choice, width: int) -> list[Content]:
    return _barred(task, wrapped(styled(spelled_out(choice.label)), width - 3, styled(f"{choice.key}  ", KEY)), width)


def _barred(task: Task, lines: list[Content], width: int) -> list[Content]:
    bar = styled("▌ ", MUTED if rows.tone(task) == "$foreground" else rows.tone(task))
    return shaded(led(lines, bar, bar), width, rows.tone(task))


def _heading(task: Task) -> str:
    if task.pending:
        return _HEADINGS[task.pending.kind]
    if task.merging:
        place = f" · {task.batch.number} of {task.batch.size} in its batch" if task.batch else ""
        return f"Merging into {printable(task.merging.into)}{place}"
    if task.state == "done":
        return capitalised(labels.evidence(task).replace("claimed", "claimed done"))
    return task.state.capitalize()


def _pending(pending: Pending, width: int) -> list[Content]:
    if pending.kind == "approval":
        reason = wrapped(styled(printable(pending.reason), MUTED), width) if pending.reason else []
        return [*reason, BLANK, *wrapped(styled(spelled_out(pending.text), "bold"), width, Content("  "))]
    if pending.kind == "plan":
        steps = [wrapped(styled(printable(step)), width, styled("○ ", MUTED)) for step in pending.options]
        checklist = [BLANK, styled(count(len(steps), "step"), MUTED)] if steps else []
        return [BLANK, *prose(pending.text, width), *checklist, *(line for step in steps for line in step)]
    return wrapped(styled(printable(pending.text)), width)


def _outcome(task: Task, width: int) -> list[Content]:
    lines = (
        wrapped(styled(printable(task.error), "$error" if task.state == "done" else ""), width) if task.error else []
    )
    if task.state != "done":
        return lines
    if task.merging:
        proof = task.activity or "Waiting for its turn."
    else:  # a conflict is among the warnings
        proof = "\n".join(found.why for found in reservations(task) if found.word != "conflict")
        proof = verdict(task).why if task.ready else proof
    if pull := task.pull_request:
        told = (pulls.sentence(task), pull.unreachable, pulls.following(task), pull.url)
        lines += [BLANK, *wrapped(styled(printable("\n".join(filter(None, told)))), width)]
    summary = [BLANK, *prose(task.summary, width)] if task.summary else []
    return [*(wrapped(styled(printable(proof), MUTED), width) if proof else []), *lines, *summary]
