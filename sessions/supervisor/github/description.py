"""A pull request's text."""

import dataclasses
import re

from goals.markdown import write_item
from sessions.summaries import whole_summary
from sessions.task import Task
from sessions.text import head_and_tail, printable

_MAX_CHARACTERS = 60_000  # GitHub takes 65,536
_CODE_OR_MENTION = re.compile(r"(```.*?```|`[^`\n]+`)|(?<![\w/])(@[A-Za-z0-9][\w-]*(?:[./][\w-]+)*)", re.DOTALL)


def description(task: Task, repository: str | None) -> str:
    items = "\n".join(f"- {write_item(dataclasses.replace(item, text=item.full_text))}" for item in task.goal.items)
    objective = None if task.issue else task.goal.objective  # which is the issue's text, and may be a stranger's
    goal = ("## Goal", objective, items) if objective or items else ()
    text = printable("\n\n".join(filter(None, (whole_summary(task), *goal))))
    parts = (_issue(task, repository), _without_mentions(head_and_tail(text, _MAX_CHARACTERS)), _proof(task))
    return "\n\n".join(filter(None, parts))


def _issue(task: Task, repository: str | None) -> str | None:
    if not task.issue:
        return None
    whole = task.state == "done" and all(item.status == "done" for item in task.goal.items)
    at_home = not repository or f"//{repository.lower()}/" in task.issue.url.lower()
    return f"{'Closes' if whole else 'Part of'} {f'#{task.issue.number}' if at_home else task.issue.url}."


def _proof(task: Task) -> str | None:
    check = printable(task.check or "")
    if task.check_failed:
        return f"`{check}` fails on these files."
    return f"`{check}` passed on these files." if task.verified and not task.doubt else None


def _without_mentions(text: str) -> str:
    """A model's `@property` must notify nobody."""
    return _CODE_OR_MENTION.sub(lambda found: found[1] or f"`{found[2]}`", text)
