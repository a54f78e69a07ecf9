"""A stretch of a task's log, retold as the entries that the user reads."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from agent_view import labels, team_calls
from sessions import events as log
from sessions.task import DiffStat, Letter
from sessions.text import count

EntryStatus = Literal["", "ok", "failed", "open", "warning"]
_Results = dict[tuple[str | None, str], log.ToolResult]  # by explorer and call

_VERBS = {
    "execute": "shell",
    "read_file": "read",
    "write_file": "write",
    "edit_file": "edit",
    "run_python": "python",
    "goal_update": "goal",
    "shared_notes": "notes",
    "ask_user": "ask",
    "submit_plan": "plan",
    "task_finish": "finish",
    "submit_review": "submit",
    "wait_for_tasks": "wait",
    "send_message": "message",
}
_MAIN_ARGUMENTS = ("title", "command", "pattern", "path", "file_path", "code", "question", "summary", "plan", "name")
_GOAL_MARKS = {"add": "+", "done": "✓", "skip": "skip:", "doing": "now:", "note": "note:"}
_PROSE_TOOLS = ("submit_plan", "task_finish")


class Entry(Struct, frozen=True, kw_only=True):
    key: str
    seq: int = 0
    kind: Literal["user", "reply", "letter", "step", "note"] = "step"  # a step is one line, which opens to its body
    label: str = ""
    text: str = ""
    body: str = ""
    syntax: Literal["plain", "diff", "markdown"] = "plain"  # of the body
    outcome: EntryStatus = ""
    remark: str = ""  # goes with the outcome
    changes: DiffStat = DiffStat()
    output: str | None = None  # names more of the body than the log holds
    call_id: str | None = None
    parent: str | None = None  # the key of the explorer that it belongs to
    repeats: tuple[str, ...] = ()  # the keys of the calls that it is the heading of
    heading: str | None = None  # the key of the heading that it is folded under
    faint: bool = False  # background, or undone by a rewind

    @property
    def content(self) -> str:
        """What is searched and copied."""
        return self.body if self.text in self.body else f"{self.text}\n{self.body}".strip()


def entries(events: Sequence[log.Event]) -> list[Entry]:
    results = {(event.explorer, event.call_id): event for event in events if isinstance(event, log.ToolResult)}
    items = {item.id: item.text for event in events if isinstance(event, log.GoalChanged) for item in event.goal.items}
    undone = _undone(events)
    sent = {event.call_id for event in events if isinstance(event, log.LetterSent)}  # the letter stands for its call
    order: list[Entry] = []
    nested: defaultdict[str, list[Entry]] = defaultdict(list)
    for event in events:
        told = _of_reply(event, results, items) if isinstance(event, log.Reply) else filter(None, [_of_event(event)])
        found = [
            replace(entry, faint=True) if event.seq in undone else entry for entry in told if entry.call_id not in sent
        ]
        if event.explorer is None:
            order += found
            continue
        if event.explorer not in nested:
            order.append(_explorer(event))
        nested[event.explorer] += [_within(entry, event.explorer) for entry in found if entry.kind != "user"]
    return [shown for entry in order for shown in (entry, *nested.get(entry.key, ()))]


def _undone(events: Sequence[log.Event]) -> set[int]:
    """The events that rewinds have taken out of the conversation."""
    undone: set[int] = set()
    for event in reversed(events):
        if isinstance(event, log.Rewound) and event.seq not in undone:
            undone.update(range(event.upto + 1, event.seq))
    return undone


def _explorer(first: log.Event) -> Entry:
    assert first.explorer
    if labels.by_reviewer(first):
        return Entry(key=first.explorer, seq=first.seq, label="review", text="A second agent reads the work")
    question = first.text if isinstance(first, log.UserMessage) else ""
    return Entry(key=first.explorer, seq=first.seq, label="explorer", text=question)


def _within(entry: Entry, explorer: str) -> Entry:
    if entry.kind == "reply":
        entry = replace(entry, kind="step", label="found", body=entry.text, syntax="markdown")
    return replace(entry, parent=explorer)


def thought(key: str, reasoning: str, seq: int = 0) -> Entry:
    return Entry(key=key, seq=seq, label="think", text=reasoning, body=reasoning, syntax="markdown", faint=True)


def received(key: str, letter: Letter, seq: int = 0) -> Entry:
    return Entry(key=key, seq=seq, kind="letter", label=f"Message from {letter.sender}", text=letter.text)


def _of_reply(reply: log.Reply, results: _Results, items: dict[int, str]) -> Iterator[Entry]:
    if reply.reasoning.strip():
        yield thought(f"{reply.seq} thought", reply.reasoning, reply.seq)
    if reply.text.strip():
        yield Entry(key=str(reply.seq), seq=reply.seq, kind="reply", text=reply.text)
    if reply.cut_off:
        text = "The reply reached the model's output limit."
        yield Entry(key=f"{reply.seq} cut", seq=reply.seq, kind="note", text=text, outcome="warning")
    for call in reply.calls:
        subject = (
            (call.name == "goal_update" and _goal_changes(call, items)) or labels.note_call(call) or _subject(call)
        )
        yield _of_call(call, subject, reply.seq, results.get((reply.explorer, call.id)))


def _of_call(call: log.ToolCall, subject: str, seq: int, result: log.ToolResult | None) -> Entry:
    label = _VERBS.get(call.name, call.name)
    entry = Entry(key=f"{seq} {call.id}", seq=seq, label=label, text=subject, call_id=call.id)
    if result is None:
        return replace(entry, outcome="open", body=subject)
    if result.diff:
        return replace(entry, body=result.diff, syntax="diff", changes=_changes(result.diff))
    if result.ok and call.name in _PROSE_TOOLS:
        return replace(entry, body=subject, syntax="markdown", outcome="ok")
    if result.ok and call.name == "shared_notes" and (saved := call.arguments.get("text")):
        return replace(entry, body=f"{saved}\n\n{result.text}", outcome="ok")
    if split := team_calls.split(call):
        return replace(entry, body=f"{split}\n\n{result.text}", outcome="ok" if result.ok else "failed")
    remark = f"exit {result.exit_status}" if result.exit_status else ""
    entry = replace(entry, body=result.text, output=result.output, remark=remark)
    return replace(entry, outcome="ok" if result.ok else "failed")


def _subject(call: log.ToolCall) -> str:
    """The argument that says the most. Other agents' tools may have any arguments."""
    given = call.arguments
    if subject := team_calls.subject(call):
        return subject
    if call.name == "submit_review" and isinstance(findings := given.get("findings"), list):
        return count(len(findings), "finding")
    for name in _MAIN_ARGUMENTS:
        if isinstance(main := given.get(name), str) and main:
            return main
    if len(given) == 1:
        return _spoken(*given.values())
    return call.problem or " · ".join(f"{name} {_spoken(value)}" for name, value in given.items() if value)


def _goal_changes(call: log.ToolCall, items: dict[int, str]) -> str:
    """With each item's text in place of its number."""
    changes = []
    for name, mark in _GOAL_MARKS.items():
        given = call.arguments.get(name) or []
        for one in given if isinstance(given, list) else [given]:
            changes.append(f"{mark} {items.get(one, one) if isinstance(one, int) else one}")
    return " · ".join(changes)


def _spoken(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_spoken, value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _changes(diff: str) -> DiffStat:
    marks = [line[:1] for line in hunks(diff).split("\n")]
    return DiffStat(1, marks.count("+"), marks.count("-"))


def hunks(diff: str) -> str:
    """A file's diff without its header."""
    return diff if diff.startswith("@@") else diff[diff.find("\n@@") + 1 :]


def _gist(text: str) -> str:
    """What we tell the model often starts with a heading in brackets, which is all that a glance needs."""
    first = text.partition("\n")[0]
    return first[1:-1] if first.startswith("[") and first.endswith("]") else text


def _of_event(event: log.Event) -> Entry | None:
    entry = Entry(key=str(event.seq), seq=event.seq)
    match event:
        case log.UserMessage(letter=letter) if letter:
            return received(entry.key, letter, event.seq)
        case log.LetterSent():
            return replace(entry, kind="letter", label=f"Message to {event.to}", text=event.text)
        case log.UserMessage(source="user"):
            return replace(entry, kind="user", text=event.text)
        case log.UserMessage(attachment=name) if name:
            sizes = "".join(f" · {image.width}×{image.height}" for image in event.images)
            label = "mention" if labels.is_mention(event) else "attach"
            return replace(entry, label=label, text=f"{name}{sizes}", body=event.text)
        case log.UserMessage():
            return replace(entry, label=event.source, text=_gist(event.text), body=event.text, faint=True)
        case log.Decided(text=text) if text and event.approved and not event.steps:
            return replace(entry, kind="user", text=text)
        case log.CheckRan():
            return replace(
                entry,
                label=event.purpose if event.purpose in ("setup", "teardown") else "check",
                text=event.command,
                body=event.text,
                output=event.output,
                outcome="ok" if event.passed else "failed",
                remark=f"{'passed' if event.passed else 'failed'} in {labels.age(max(event.seconds, 1))}",
            )
        case log.Compacted():
            sizes = f"{labels.tokens(event.tokens_before)} → {labels.tokens(event.tokens_after)} tokens"
            how = "old output set aside" if event.tier == "pointers" else event.tier
            return replace(entry, label="compact", text=f"{sizes} · {how}", body=event.text, syntax="markdown")
        case log.StateChanged(state="stopped" | "failed" | "discarded"):
            text = f"{event.state.capitalize()}: {event.detail}" if event.detail else f"{event.state.capitalize()}."
            return replace(entry, kind="note", label=event.state, text=text)
        case log.Notice():
            outcomes: dict[str, EntryStatus] = {"info": "", "warning": "warning", "error": "failed"}
            return replace(entry, kind="note", text=event.text, outcome=outcomes[event.level])
    return replace(entry, kind="note", text=note) if (note := _note(event)) else None


def _note(event: log.Event) -> str | None:
    match event:
        case log.Decided(approved=False):
            return f"You said no: {event.text}" if event.text else "You said no."
        case log.Decided(steps=steps) if steps:
            return f"You approved a plan of {count(len(steps), 'step')}."
        case log.Rewound():
            return f"Rewound to checkpoint {event.checkpoint}."
        case log.GoalChanged(by="user"):
            return "You changed the Goal."
    return None
