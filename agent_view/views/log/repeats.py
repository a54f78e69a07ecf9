"""Calls that repeat themselves, gathered under one line."""

from collections.abc import Hashable, Iterator, Sequence

from msgspec.structs import replace

from agent_view.views.log.entries import Entry
from sessions.task import DiffStat

_FEWEST = 3
_ON_FILES = ("read", "search", "edit", "write", "delete", "move")  # alike whatever they name, unlike commands


def gathered(entries: Sequence[Entry]) -> list[Entry]:
    """The same entries, with a heading before each run of repeats. Reasoning between two repeats is part of the run."""
    shown: list[Entry] = []
    for run in _runs(entries):
        calls = [entry for entry in run if entry.call_id]
        if len(calls) < _FEWEST:
            shown += run
        else:
            heading = _heading(calls)
            shown += [heading, *(replace(entry, heading=heading.key) for entry in run)]
    return shown


def _runs(entries: Sequence[Entry]) -> Iterator[Sequence[Entry]]:
    start = 0
    while start < len(entries):
        end = start + 1
        if likeness := _likeness(entries[start]):
            for place in range(end, len(entries)):
                if _likeness(entries[place]) == likeness:
                    end = place + 1
                elif entries[place].label != "think":
                    break
        yield entries[start:end]
        start = end


def _likeness(entry: Entry) -> Hashable:
    """A failure is only like the same call failing in the same way, so that a heading never hides one."""
    if not entry.call_id or entry.outcome in ("open", "warning"):
        return None
    subject = "" if entry.label in _ON_FILES and entry.outcome != "failed" else entry.text
    return entry.label, subject, entry.outcome, entry.remark, entry.parent, entry.faint


def _heading(calls: Sequence[Entry]) -> Entry:
    first, subjects = calls[0], dict.fromkeys(call.text for call in calls)
    changes = [call.changes for call in calls if call.changes.files]
    return replace(
        first,
        key=f"{first.key} repeats",
        text=", ".join(subjects),
        body="",
        output=None,
        call_id=None,
        changes=DiffStat(len(changes), sum(one.added for one in changes), sum(one.removed for one in changes)),
        repeats=tuple(call.key for call in calls),
    )
