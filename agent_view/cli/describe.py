"""Tasks and events in words."""

from collections.abc import Iterator

from msgspec.structs import replace

from agent_view import batches, conflicts, labels, pulls, team_calls, teams
from sessions import events
from sessions.task import Pending, Task
from sessions.text import block_quote, count, one_line, spelled_out
from sessions.verdict import reservations, verdict

_RESULT_LINES = 6


def standing(task: Task) -> str:
    detail = f": {one_line(task.pending.text) if task.pending else task.error}" if task.pending or task.error else ""
    if _has_reservations(task):
        detail = f": {one_line(verdict(task).why, 400)}"
    title = f"{task.part_name}, a part of {task.parent}" if task.parent else task.title
    return f"{task.id} {title} ({labels.state(task)}){detail}"


def next_steps(task: Task, tasks: teams.Tasks) -> list[str]:
    """For a lead, each part that needs the user comes with a step of its own."""
    lead = teams.lead_of(task, tasks)
    if lead and lead.under_way and not (task.active or task.pending):
        return [f"Next: agent-view wait {lead.id}, as its lead takes it from here"]
    if lead and lead.state == task.state == "stopped":
        return [f"Next: agent-view continue {lead.id}, which sets its whole team going"]
    steps = [next_step(task)]
    for part in teams.in_need(task, tasks):
        steps += [standing(part), next_step(part)]
    return list(filter(None, steps))


def next_step(task: Task) -> str | None:
    match task.pending.kind if task.pending else task.state:
        case "approval" | "plan":
            return f"Next: agent-view approve {task.id}, or agent-view deny {task.id} REASON"
        case "question":
            return f"Next: agent-view continue {task.id} ANSWER"
        case "stalled" | "failed" if task.parent:
            return f"Next: agent-view continue {task.id} [ADVICE]"
        case "stalled" | "failed":
            return f"Next: agent-view continue {task.id} [ADVICE], or agent-view retry {task.id}"
        case "limit" | "stopped":
            return f"Next: agent-view continue {task.id}"
        case "done" if task.landing_by_itself:
            return f"Next: agent-view wait {task.id}, while it lands by itself"
        case "done" if task.in_review and not verdict(task).blocks:
            return "Next: merge its pull request on GitHub, which closes the task"
        case "done" if not task.ready:
            return f"Next: agent-view {verdict(task).command}"
        case "done":
            return f"Next: agent-view diff {task.id}, then agent-view merge {task.id}"
    return None


def remark(task: Task, tasks: teams.Tasks) -> str:
    """The one thing most worth knowing about a task now, after its worst conflict."""
    clash = one_line(conflicts.brief(task, tasks), 60)
    if clash and _has_reservations(task) and verdict(task).word == "conflict":
        return f"{clash} → {verdict(task).command}"
    return " · ".join(filter(None, [clash, _news(task, tasks)]))


def _news(task: Task, tasks: teams.Tasks) -> str:
    if task.state == "queued":
        return one_line(teams.queued_for(task, tasks, titled=False), 60)
    if task.waits_for_parts:
        return one_line(teams.summary(task, tasks), 60)
    if task.in_review and task.state == "done" and not task.merging:
        return pulls.brief(task) + f" → {verdict(task).command}" * verdict(task).blocks
    if _has_reservations(task):
        return f"{one_line(verdict(task).gist, 48)} → {verdict(task).command}"
    if task.batch:
        return f"{task.batch.number} of {task.batch.size}: {batches.stage(task)}"
    first = next(warnings(replace(task, conflicts=()), tasks), None)
    return one_line(task.pending.text if task.pending else task.error or task.activity or first or "", 60)


def warnings(task: Task, tasks: teams.Tasks) -> Iterator[str]:
    if task.closed:
        return
    if others := teams.awaited(task, tasks):
        yield f"starts once {', '.join(map(teams.name, others))} {'have' if others[1:] else 'has'} merged"
    if task.missing:
        yield "its worktree is missing; continue rebuilds it"
    if task.fails_on_base and not task.verified:
        yield "its check already failed where it started"
    for conflict in conflicts.ranked(task, tasks):
        yield f"conflicts with {conflict.other} in {', '.join(conflict.files)}"
    if task.in_review and task.pull_request and task.pull_request.unreachable:
        yield f"its pull request could not be looked at: {task.pull_request.unreachable}"
    if task.changed_tests:
        yield f"changed existing tests: {', '.join(task.changed_tests)}"
    if task.state == "done":
        yield from (found.why for found in reservations(task) if found.word != "conflict")
    elif task.refusal:
        yield f"its merge was refused: {task.refusal}"
    elif task.left_out:
        yield f"git does not take {', '.join(task.left_out)}"
    elif task.nothing_to_land:
        yield "nothing is left to land"


def _has_reservations(task: Task) -> bool:
    return task.state == "done" and not (task.ready or task.merging or (task.parent and task.landing_by_itself))


def request(pending: Pending) -> str:
    options = [f"{number}. {option}" for number, option in enumerate(pending.options, 1)]
    reason = [f"Reason: {pending.reason}"] if pending.reason else []
    grant = [f"--always would allow: {pending.grant}"] if pending.grant else []
    return spelled_out("\n".join([pending.text, *options, *reason, *grant]))


def entry(event: events.Event) -> tuple[str, str] | None:
    """A log entry's kind and text, or None for the ones that only `--json` shows."""
    match event:
        case events.UserMessage(letter=letter) if letter:
            return "message", message(f"from {letter.sender}", letter.text)
        case events.LetterSent():
            return "message", message(f"to {event.to}", event.text)
        case events.UserMessage(source="briefing") if labels.by_reviewer(event):
            return "review", "A reviewer is given the Goal and the diff."
        case events.UserMessage(source="user"):
            return "question" if event.explorer else "you", event.text
        case events.UserMessage(attachment=str(name)) if labels.is_mention(event):
            return "mention", name
        case events.UserMessage():
            return event.source, one_line(event.text, 120)
        case events.Reply():
            text = "\n".join([event.text, *map(_call, event.calls)]).strip()
            return "reviewer" if labels.by_reviewer(event) else "agent", text
        case events.ToolResult():
            return "result" if event.ok else "error", _first_lines(event.text)
        case events.Interrupted():
            return event.pending.kind, request(event.pending)
        case events.Decided(by_user=True):
            return "you", (event.text or "Go ahead") if event.approved else f"Denied. {event.text}"
        case events.CheckRan():
            return "passed" if event.passed else "failed", f"$ {event.command}\n{event.text}".rstrip()
    return _bookkeeping(event)


def message(heading: str, text: str) -> str:
    return f"{one_line(heading)}:\n{block_quote(text)}"


def _call(call: events.ToolCall) -> str:
    subject = team_calls.subject(call) or labels.note_call(call) or " ".join(map(str, call.arguments.values()))
    return f"→ {call.name} {one_line(subject, 120)}"


def _bookkeeping(event: events.Event) -> tuple[str, str] | None:
    match event:
        case events.StateChanged():
            return "state", f"{event.state}: {event.detail}" if event.detail else event.state
        case events.GoalChanged():
            return "goal", "{} of {} closed; changed by the {}".format(*event.goal.progress, event.by)
        case events.Checkpoint():
            return "saved", f"checkpoint {event.number}: {event.label}"
        case events.Rewound():
            return "rewound", f"to checkpoint {event.checkpoint}"
        case events.Compacted():
            return "compact", f"{event.tier}: {event.tokens_before:,} to {event.tokens_after:,} tokens"
        case events.Notice():
            return event.level, event.text
    return None


def _first_lines(text: str) -> str:
    lines = text.splitlines()
    more = [f"… {count(len(lines) - _RESULT_LINES, 'more line')}"] if len(lines) > _RESULT_LINES else []
    return "\n".join([line[:200] for line in lines[:_RESULT_LINES]] + more)
