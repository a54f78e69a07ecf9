"""Remembers that a trial saw a check fail on a commit, so that a dispatch from there can say so at once."""

from sessions.events import CheckRan, Notice
from sessions.store import Store, facts
from sessions.store.facts import BaseFailure
from sessions.task import Task
from sessions.text import head_and_tail


def record(store: Store, task: Task, ran: CheckRan | None) -> None:
    if ran:
        store.put(facts.FAILS_ON_BASE, task.git_dir, BaseFailure(task.base, ran))
    else:
        store.drop(facts.FAILS_ON_BASE, task.git_dir)


def warning_for(store: Store, task: Task) -> Notice | None:
    known = store.get(facts.FAILS_ON_BASE, task.git_dir)
    if not known or (known.base, known.ran.command) != (task.base, task.check):
        return None
    output = head_and_tail(known.ran.text.strip(), 2000)
    return Notice(text=f"The check already fails where this task starts.\n$ {task.check}\n{output}", level="warning")
