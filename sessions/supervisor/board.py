"""The present state of every task. All changes go through `record`, which stores them and then tells listeners."""

import asyncio
import contextlib
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from sessions.errors import AgentViewError
from sessions.events import Delta, Event, Notice, StateChanged, TaskChanged
from sessions.store import Store
from sessions.task import Task
from sessions.text import one_line

Listener = Callable[[Task, Event | Delta | TaskChanged], None]


class Board:
    """Used from the event loop only. Listeners must not block or raise."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._open = {task.id: task for task in store.open_tasks()}
        self._listeners: defaultdict[str | None, list[Listener]] = defaultdict(list)
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    def get(self, task_id: str) -> Task:
        task = self._open.get(task_id) or self.store.task(task_id)
        assert task, task_id
        return task

    def find(self, name: str) -> Task:
        """The task that the user means by an id, a prefix of one, or a branch."""
        found = self.store.tasks_named(name) if name else []
        found = [task for task in found if task.id == name] or [task for task in found if not task.closed] or found
        if not found:
            raise AgentViewError(f"No task matches '{one_line(name)}'. See `agent-view list --all --everywhere`.")
        if len(found) > 1:
            raise AgentViewError(f"'{name}' matches {', '.join(task.id for task in found)}. Give one of those ids.")
        return found[0]

    def open_tasks(self, git_dir: str | None = None) -> list[Task]:
        return [task for task in self._open.values() if git_dir in (None, task.git_dir)]

    def lock(self, task_id: str) -> asyncio.Lock:
        """Held by a user's command for as long as it changes the task's life cycle, so that two never interleave."""
        return self._locks[task_id]

    def add(self, task: Task, *events: Event) -> Task:
        now = time.time()
        return self._save(replace(task, created_at=now, changed_at=now), [*events, StateChanged(state=task.state)])

    def record(self, task_id: str, *events: Event, **changes: Any) -> Task:
        """Append events and change fields in one transaction.

        A new state is logged, and clears `pending`, `error`, `activity` and `retry_at` unless they are given. A new
        tree or check clears what the last check or merge found, unless that is given.
        """
        before = self.get(task_id)
        if (changes.get("tree", before.tree), changes.get("check", before.check)) != (before.tree, before.check):
            found = dict.fromkeys(("verified", "check_failed", "failed_at_merge"), False)
            changes = {**found, "doubt": None, "refusal": None, **changes}
        if changes.get("state", before.state) != before.state:
            fresh = dict.fromkeys(("pending", "error", "activity", "retry_at"))
            changes = {**fresh, "changed_at": time.time(), **changes}
            events = (*events, StateChanged(state=changes["state"], detail=changes["error"]))
        after = replace(before, **changes)
        return self._save(after, events, changed=after != before) if events or after != before else before

    def warn_once(self, task_id: str, text: str) -> None:
        if all(notice.text != text for notice in self.store.events_of(task_id, Notice, last=20)):
            self.record(task_id, Notice(text=text, level="warning"))

    def emit(self, task_id: str, delta: Delta) -> None:
        self._tell(self.get(task_id), delta)

    def listen(self, listener: Listener, task_id: str | None = None) -> None:
        """Hear of one task's events, deltas and changes, or of every task's, for as long as the supervisor runs."""
        self._listeners[task_id].append(listener)

    @contextlib.contextmanager
    def listening(self, listener: Listener, task_id: str | None = None) -> Iterator[None]:
        self.listen(listener, task_id)
        try:
            yield
        finally:
            self._listeners[task_id].remove(listener)
            if not self._listeners[task_id]:
                del self._listeners[task_id]

    async def until(self, task_id: str, condition: Callable[[Task], bool]) -> Task:
        """Wait until the task meets the condition."""
        changed = asyncio.Event()
        with self.listening(lambda _, update: changed.set() if isinstance(update, TaskChanged) else None, task_id):
            while not condition(task := self.get(task_id)):
                await changed.wait()
                changed.clear()
        return task

    def _save(self, task: Task, events: Sequence[Event], changed: bool = True) -> Task:
        first, now = self.store.last_seq(task.id) + 1, time.time()
        stamped = [replace(event, seq=seq, at=event.at or now) for seq, event in enumerate(events, first)]
        self.store.save(task, stamped)
        if task.closed:
            self._open.pop(task.id, None)
        else:
            self._open[task.id] = task
        for event in stamped:
            self._tell(task, event)
        if changed:
            self._tell(task, TaskChanged(task=task))
        return task

    def _tell(self, task: Task, update: Event | Delta | TaskChanged) -> None:
        for listener in (*self._listeners.get(None, ()), *self._listeners.get(task.id, ())):
            listener(task, update)
