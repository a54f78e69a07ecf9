"""Remembers that a trial saw a check fail on a commit, so that a dispatch from there can say so at once."""

from msgspec import Struct

from sessions.events import CheckRan, Notice
from sessions.store import Store
from sessions.task import Task
from sessions.text import head_and_tail

_KIND = "fails on base"


class _Failure(Struct, frozen=True):
    base: str
    ran: CheckRan


def record(store: Store, task: Task, ran: CheckRan | None) -> None:
    if ran:
        store.remember(_KIND, task.git_dir, _Failure(task.base, ran))
    else:
        store.forget(_KIND, task.git_dir)


def warning_for(store: Store, task: Task) -> Notice | None:
    known = store.recall(_KIND, task.git_dir, _Failure)
    if not known or (known.base, known.ran.command) != (task.base, task.check):
        return None
    output = head_and_tail(known.ran.text.strip(), 2000)
    return Notice(text=f"The check already fails where this task starts.\n$ {task.check}\n{output}", level="warning")
