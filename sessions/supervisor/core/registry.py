"""The present state of every task. Each change is stored first, and then told to listeners."""

import asyncio
import contextlib
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from typing import Unpack

from msgspec.structs import replace

from sessions import lifecycle
from sessions.errors import AgentViewError
from sessions.events import Delta, Event, Notice, StateChanged, TaskChanged
from sessions.lifecycle.actions import Action
from sessions.lifecycle.changes import Changes
from sessions.lifecycle.news import is_unread
from sessions.lifecycle.transitions import Transition
from sessions.store import Store
from sessions.store.database import InvalidWriteError
from sessions.store.ledger import Ledger
from sessions.task import Task
from sessions.text import one_line

TaskListener = Callable[[Task, Event | Delta | TaskChanged], None]

_CLOSED_KEPT = 500
_UNPROVEN: Changes = {
    "verified": False,
    "check_failed": False,
    "failed_at_merge": False,
    "doubt": None,
    "proven": False,
    "refusal": None,
}


class TaskRegistry:
    """Used from the event loop only. Listeners must not block or raise."""

    def __init__(self, store: Store) -> None:
        self.store, self.ledger = store, Ledger(store)
        self._open = {task.id: task for task in store.open_tasks()}
        self._closed: dict[str, Task] = {}  # the latest few; a team's are read at each of its changes
        self._claimed: set[str] = set()
        self._held_back: list[tuple[Task, Event | Delta | TaskChanged]] | None = None
        self._listeners: defaultdict[str | None, list[TaskListener]] = defaultdict(list)
        self._delta_listeners: list[TaskListener] = []
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    def get(self, task_id: str) -> Task:
        if task := self._open.get(task_id) or self._closed.get(task_id):
            return task
        task = self.store.task(task_id)
        assert task, task_id
        return self._keep(task)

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

    @contextlib.asynccontextmanager
    async def holding(self, name: str, action: Action) -> AsyncIterator[Task]:
        """The named task as it stands once no other command is changing it, if the action can then be taken."""
        async with self.lock(task_id := self.find(name).id):
            yield lifecycle.require(self.get(task_id), action)

    def claim(self, task_id: str) -> bool:
        """Hold the id, if it is free, until the command ends. Others run between its choosing and its storing."""
        if task_id in self._claimed or self.store.task(task_id):
            return False
        command = asyncio.current_task()
        assert command
        self._claimed.add(task_id)
        command.add_done_callback(lambda _: self._claimed.remove(task_id))
        return True

    def add(self, task: Task, *events: Event) -> Task:
        assert not self.store.task(task.id), f"{task.id} is taken"
        now = time.time()
        return self._save(replace(task, created_at=now, changed_at=now), [*events, StateChanged(state=task.state)])

    def record(self, task_id: str, /, *events: Event, **changes: Unpack[Changes]) -> Task:
        """Append events and change fields in one transaction.

        A new tree or check clears what the last check or merge found, and a new diff its review, unless given.
        """
        return self.transition(task_id, lambda task: task, *events, **changes)

    def transition(self, task_id: str, transition: Transition, /, *events: Event, **changes: Unpack[Changes]) -> Task:
        """Like `record`, and then the transition, in the same transaction. It is the only way to another state."""
        if barred := changes.keys() - Changes.__optional_keys__:
            raise InvalidWriteError(f"These fields of a task cannot be set: {', '.join(sorted(barred))}")
        before = self.get(task_id)
        if (changes.get("tree", before.tree), changes.get("check", before.check)) != (before.tree, before.check):
            changes = _UNPROVEN | changes
        if (changes.get("tree", before.tree), changes.get("base", before.base)) != (before.tree, before.base):
            changes = Changes(review=None, review_error=None) | changes
        if "title" in changes:
            changes = Changes(subject=None) | changes
        if changes.get("base", before.base) != before.base:
            changes["proven"] = False
        after = transition(replace(before, **changes))
        if after.state != before.state:
            after = replace(after, changed_at=time.time(), unread=is_unread(before, after))
            landed = after.landed if after.state == "merged" else None
            events = (*events, StateChanged(state=after.state, detail=after.error, landed=landed))
        return self._save(after, events, before) if events or after != before else before

    @contextlib.contextmanager
    def together(self) -> Iterator[None]:
        """Store all that is changed inside, or none of it. Listeners hear of it afterwards. Await nothing inside."""
        if self._held_back is not None:  # one inside another is a part of it
            yield
            return
        before, news = dict(self._open), list[tuple[Task, Event | Delta | TaskChanged]]()
        self._held_back = news
        try:
            with self.store.transaction():
                yield
        except BaseException:
            self._open, self._closed = before, {}
            raise
        finally:
            self._held_back = None
        for task, update in news:
            self._tell(task, update)

    def warn_once(self, task_id: str, text: str) -> None:
        if all(notice.text != text for notice in self.store.events_of(task_id, Notice, last=20)):
            self.record(task_id, Notice(text=text, level="warning"))

    def emit(self, task_id: str, delta: Delta) -> None:
        task = self.get(task_id)
        for listener in (*self._delta_listeners, *self._listeners.get(task_id, ())):
            listener(task, delta)

    def listen_to_deltas(self, listener: TaskListener) -> None:
        """Of every task. They come by the hundred a second, so `listen` gives them only for a task that it names."""
        self._delta_listeners.append(listener)

    def listen(self, listener: TaskListener, task_id: str | None = None) -> None:
        """Hear of one task's events and changes, or of every task's, for as long as the supervisor runs."""
        self._listeners[task_id].append(listener)

    @contextlib.contextmanager
    def listening(self, listener: TaskListener, task_id: str | None = None) -> Iterator[None]:
        self.listen(listener, task_id)
        try:
            yield
        finally:
            self._listeners[task_id].remove(listener)
            if not self._listeners[task_id]:
                del self._listeners[task_id]

    async def follow_all(self, listener: TaskListener) -> None:
        """Tell the listener of each open task as it stands, and then of all news, until this is cancelled."""
        for task in self.open_tasks():
            listener(task, TaskChanged(task=task))
        with self.listening(listener):
            await asyncio.Future()

    async def until(self, task_id: str, condition: Callable[[Task], bool], *, also: str | None = None) -> Task:
        """Wait until the task meets the condition, which may `also` depend on another task."""
        changed = asyncio.Event()

        def notice(_: Task, update: object) -> None:
            if isinstance(update, TaskChanged):
                changed.set()

        with self.listening(notice, task_id), self.listening(notice, also or task_id):
            while not condition(task := self.get(task_id)):
                await changed.wait()
                changed.clear()
        return task

    def _save(self, task: Task, events: Sequence[Event], before: Task | None = None) -> Task:
        first, now = self.store.last_seq(task.id) + 1, time.time()
        stamped = [replace(event, seq=seq, at=event.at or now) for seq, event in enumerate(events, first)]
        if before and task == before:
            task = before
            self.store.append(task.id, stamped)
        else:
            with self.store.transaction():
                task = self.store.save(task, stamped)
                if before and task.usage != before.usage:
                    self.ledger.enter(before, task)
        self._keep(task)
        for event in stamped:
            self._tell(task, event)
        if task != before:
            self._tell(task, TaskChanged(task=task))
        return task

    def _keep(self, task: Task) -> Task:
        kept, other = (self._closed, self._open) if task.closed else (self._open, self._closed)
        kept[task.id] = task
        other.pop(task.id, None)
        if len(self._closed) > _CLOSED_KEPT:
            del self._closed[next(iter(self._closed))]
        return task

    def _tell(self, task: Task, update: Event | Delta | TaskChanged) -> None:
        if self._held_back is not None:
            self._held_back.append((task, update))
            return
        for listener in (*self._listeners.get(None, ()), *self._listeners.get(task.id, ())):
            listener(task, update)
