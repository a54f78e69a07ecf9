"""The card that ends the transcript of a task at rest: how things stand, and what the user can do about it."""

import itertools
from collections.abc import Mapping

from textual.content import Content

from agent_view import labels, teams
from agent_view.tui.panes.activity.drawing import prose
from agent_view.tui.support import keys
from agent_view.tui.support.text import KEY, led, shaded, wrapped
from agent_view.views import groups, resting, standing
from agent_view.views.phrases import BLANK, MUTED, styled
from agent_view.views.resting import Choice, card_heading
from sessions.task import Pending, Task
from sessions.text import count, one_line, printable, spelled_out


def keyed_choices(task: Task, remapped: Mapping[str, str]) -> list[Choice]:
    """A command that has no key takes the next number."""
    choices = resting.choices(task)
    numbers = map(str, itertools.count(1 + sum(bool(it.key) for it in choices)))
    return [it._replace(key=it.key or keys.key_for(it.command, remapped) or next(numbers)) for it in choices]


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
    heading = wrapped(styled(card_heading(task), f"bold {groups.tone(task)}"), room)
    alerts = [styled(printable(text), "$warning") for text in standing.warnings(task, tasks)]
    warnings = [line for alert in alerts for line in wrapped(alert, room, styled("⚠ ", "$warning"))]
    body = _pending(task.pending, room) if task.pending else _outcome(task, room)
    return _barred(task, [*heading, *body, *([BLANK] if body and warnings else []), *warnings], width)


def spacer(task: Task, width: int) -> Content:
    return _barred(task, [BLANK], width)[0]


def choice_lines(task: Task, choice: Choice, width: int) -> list[Content]:
    return _barred(task, wrapped(styled(spelled_out(choice.label)), width - 3, styled(f"{choice.key}  ", KEY)), width)


def _barred(task: Task, lines: list[Content], width: int) -> list[Content]:
    bar = styled("▌ ", MUTED if groups.tone(task) == "$foreground" else groups.tone(task))
    return shaded(led(lines, bar, bar), width, groups.tone(task))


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
    proof = resting.proof(task)
    if pull := task.pull_request:
        lines += [BLANK, *wrapped(styled(printable(f"{resting.pull_news(task)}\n{pull.url}")), width)]
    summary = [BLANK, *prose(task.summary, width)] if task.summary else []
    return [*(wrapped(styled(printable(proof), MUTED), width) if proof else []), *lines, *summary]
