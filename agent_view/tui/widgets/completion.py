"""What the editor offers after `@`, for a file, and after `@@`, for a task."""

import heapq
import re
from collections.abc import Sequence
from typing import NamedTuple

from agent_view import labels
from sessions.task import Task
from sessions.text import one_line, printable

_MOST = 6
MENTION = re.compile(r"(?:(?<!\S)@(?P<file>(?!@)\S*)|(?<![\w@])@@(?P<task>(?!\s)[^@]{0,40}))$")


class Suggestion(NamedTuple):
    text: str  # takes the mention's place
    label: str


def files_like(paths: Sequence[str], typed: str) -> list[Suggestion]:
    """Paths that hold the typed letters in order: first those whose name starts with them, then the shortest."""
    typed = typed.casefold()
    in_order = re.compile("".join(f"[^{letter}]*+{letter}" for letter in map(re.escape, typed)))
    folded = ((path.casefold(), path) for path in paths)
    ranked = (
        (not plain.rpartition("/")[2].startswith(typed), typed not in plain, len(plain), path)
        for plain, path in folded
        if in_order.match(plain)
    )
    return [Suggestion(printable(path), one_line(path)) for *_, path in heapq.nsmallest(_MOST, ranked)]


def tasks_like(tasks: Sequence[Task], typed: str) -> list[Suggestion]:
    """Those whose id starts so, then those with a word in the title for each that is typed. The latest come first."""
    typed = typed.casefold()
    if " " in typed and any(typed.startswith(f"{task.id} ") for task in tasks):  # the sentence has gone on
        return []
    starts = [re.compile(rf"(?<![a-z]){re.escape(word)}") for word in typed.split()]
    found = [
        task
        for task in tasks
        if task.id.startswith(typed) or all(start.search(task.title.casefold()) for start in starts)
    ]
    best = heapq.nsmallest(_MOST, found, key=lambda task: (not task.id.startswith(typed), -task.changed_at))
    return [Suggestion(f"@@{task.id}", f"{task.id}  {one_line(task.title)} · {labels.state(task)}") for task in best]
