"""What a reviewer is given: all that the user asked for, the diff, and nothing that the worker said."""

import asyncio
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from goals.markdown import write_numbered
from sessions.agent.briefing import excerpt
from sessions.agent.conversation import in_force
from sessions.events import Checkpoint, Decided, Event, GoalChanged, Interrupted, Rewound, UserMessage
from sessions.reports import Patch
from sessions.text import count, listing, one_line
from sessions.tools.round_context import RoundContext

_MOST_LISTED = 100
_HUNK = re.compile(r"@@ -\S+ \+(\d+)")


class Dossier(NamedTuple):
    text: str
    cut: bool  # some of the diff is not in it


async def compile_dossier(job: RoundContext, patch: Patch, room: int) -> Dossier:
    """The diff takes at most `room` characters, and each other part a quarter of that."""
    task = job.task
    outcome = "It passed." if task.verified else "It has not passed on these files."
    parts = {
        "Objective": task.goal.objective,
        "Approved plan": task.plan,
        "Checklist": write_numbered(task.goal.items),
        "Notes": _users_notes(job),
        "Later from the user, oldest first": "\n\n".join(_users_words(job)),
        "Attached by the user": "\n".join(f"{each.name}: {job.outputs / each.file}" for each in task.attachments),
        "Check": task.check and f"$ {task.check}\n{outcome}",
    }
    sections = [
        f"{title}:\n{await excerpt(job, f'review-{title.split()[0].lower()}', text, room // 4)}"
        for title, text in parts.items()
        if text
    ]
    diff = await asyncio.to_thread(_diff, job, patch, room)
    return Dossier(job.mask.hide("\n\n".join(["[The Goal]", *sections, diff.text])), diff.cut)


def _users_notes(job: RoundContext) -> str:
    store, task = job.store, job.task
    start = [GoalChanged(goal=point.goal, by="user") for point in store.events_of(task.id, Checkpoint)[:1]]
    agents: set[str] = set()
    for before, after in pairwise([*start, *store.events_of(task.id, GoalChanged)]):
        if after.by == "agent":
            agents |= set(after.goal.notes.split("\n")) - set(before.goal.notes.split("\n"))
    return "\n".join(line for line in task.goal.notes.split("\n") if line not in agents).strip()


def _users_words(job: RoundContext) -> Iterator[str]:
    store, task_id = job.store, job.task.id
    asked = {each.pending.id: each.pending for each in store.events_of(task_id, Interrupted)}
    events: list[Event] = [*store.events_of(task_id, Decided), *store.events_of(task_id, Rewound)]
    events += store.events_of(task_id, UserMessage)[1:]
    for event in in_force(iter(sorted(events, key=lambda event: -event.seq))):
        if isinstance(event, UserMessage) and event.source == "user" and not event.explorer:
            yield event.text
        elif isinstance(event, Decided) and event.text and asked[event.pending_id].kind == "question":
            yield f'{event.text} (in reply to "{one_line(asked[event.pending_id].text, 500)}")'


def _diff(job: RoundContext, patch: Patch, room: int) -> Dossier:
    """Whole files, for as long as they fit."""
    path, line = job.outputs / f"review-{patch.tree[:12]}.txt", 1
    shown, rest = [f"[The diff: {count(len(patch.files), 'file')}. A line's number is that in the new file.]\n"], []
    for section in re.split(r"^(?=diff --git )", patch.text, flags=re.MULTILINE)[1:]:
        length = section.count("\n")
        if len(section) <= room and len(numbered := "".join(_numbered(section))) <= room:
            shown.append(numbered)
            room -= len(numbered)
        else:
            name = section.partition("\n")[0].rpartition(" b/")[2]
            rest.append(f"- {one_line(name)}: offset={line}, {count(length, 'line')}\n")
        line += length
    if rest:
        job.outputs.mkdir(parents=True, exist_ok=True)
        path.write_text(patch.text, "utf-8")
        shown += [f"\n[The diff was cut here. Read on with read_file {path}, which has all of it. Not shown above:]\n"]
        shown += [*rest[:_MOST_LISTED], f"- and {len(rest) - _MOST_LISTED:,} more\n" * (len(rest) > _MOST_LISTED)]
    if patch.too_large:
        shown.append(f"\n[Changed too, but too large for a diff. Read the files: {listing(patch.too_large, 20)}]")
    return Dossier("".join(shown), bool(rest or patch.too_large))


def _numbered(section: str) -> Iterator[str]:
    """Models miscount from a hunk's heading."""
    number = None
    for line in section.split("\n")[:-1]:
        if heading := _HUNK.match(line):
            number = int(heading[1])
        if heading or number is None:
            yield f"{line}\n"
        elif line.startswith(("+", " ")):
            yield f"{number:>4} {line}\n"
            number += 1
        else:
            yield f"     {line}\n"
