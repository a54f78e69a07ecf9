"""The title and the text of a notification."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath
from typing import get_args

from sessions.supervisor.notifying.matters import Matter, Upshot
from sessions.task import Task
from sessions.text import one_line

Tidings = tuple[Task, Sequence[Matter]]

_MAX_LINES = 10
# Many services act on these whatever format they are told: a mention, a tag, a link behind other words.
_ACTIVE = re.compile(r"[@<](?=\S)|\](?=[(\[:])")


def title_of(news: Sequence[Tidings]) -> str:
    """In our own words only, since Apprise escapes no title."""
    if len(news) == 1:
        task, matters = news[0]
        return f"Task {task.id} {matters[0].upshot}"
    tally = Counter(matters[0].upshot for _, matters in news)
    parts = [f"{tally[upshot]} {upshot}" for upshot in get_args(Upshot) if tally[upshot]]
    if tally["needs you"] > 1:
        parts[0] = parts[0].replace("needs", "need")
    return f"{len(news)} tasks: {', '.join(parts)}"


def text_of(news: Sequence[Tidings]) -> str:
    """A line for each task, the most pressing first."""
    ranked = sorted(news, key=lambda each: get_args(Upshot).index(each[1][0].upshot))
    lines = [_line(task, matters) for task, matters in ranked[:_MAX_LINES]]
    if rest := len(news) - len(lines):
        lines.append(f"And {rest:,} more. See them with: agent-view report")
    return _ACTIVE.sub("\\g<0>\N{ZERO WIDTH SPACE}", "\n".join(lines))


def _line(task: Task, matters: Sequence[Matter]) -> str:
    name = f"{task.part_name}, a part of {task.parent}" if task.parent else task.title
    said = " ".join(one_line(matter.text, 240) for matter in matters)
    return f"{task.id} {one_line(name, 60)} ({one_line(PurePath(task.repo).name, 30)}): {said}"
