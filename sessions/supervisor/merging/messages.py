"""What the history says of a task."""

import textwrap

from goals import Item
from sessions.summaries import whole_summary
from sessions.task import Task
from sessions.text import one_line, printable

_WIDTH = 72


def subject_of(task: Task) -> str:
    return one_line(task.subject or task.title)


def commit_message(task: Task) -> str:
    subject = subject_of(task)
    summary = printable(whole_summary(task)).partition("\n\n")
    body = summary[2] if summary[0] == subject else "".join(summary)
    items = "\n".join(f"- {_item(item)}" for item in task.goal.items)
    return "\n\n".join(filter(None, (subject, _wrapped(body), _wrapped(printable(items)))))


def revert_message(task: Task, commit: str) -> str:
    return f'Revert "{subject_of(task)}"\n\nThis takes back the merge that ended in {commit}.'


def _item(item: Item) -> str:
    if item.status == "skipped":
        return f"Skipped: {item.full_text} ({item.reason})"
    return f"Not done: {item.full_text}" if item.open else item.full_text


def _wrapped(text: str) -> str:
    """Long lines of prose folded for `git log`. Indented lines are taken for code, and stay as they are."""
    return "\n".join(line if line[:1].isspace() else _folded(line) for line in text.strip().splitlines())


def _folded(line: str) -> str:
    indent = "  " if line.startswith(("- ", "* ")) else ""
    return textwrap.fill(line, _WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)
