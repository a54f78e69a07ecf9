"""Starts a task for each item of a backlog that has none yet."""

import asyncio
import contextlib
from collections.abc import Sequence
from pathlib import Path

from goals.backlog import BacklogEntry, read_backlog
from goals.goal import MAX_ITEMS, Goal
from goals.recognition import Marks, marks_of, recognise
from sessions.decoding import plain
from sessions.errors import AgentViewError, NoModelError, NotTrustedError
from sessions.reports import Backlog, BacklogItem
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.supervisor.commands import attaching
from sessions.supervisor.commands.dispatch import Commission, Dispatcher, Vetted, require_attempts, with_checklist
from sessions.supervisor.core.naming import title_for
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.worktrees.repositories import Repositories
from sessions.task import Options, Task
from sessions.text import as_displayed

_HAD = {"discarded": "started and discarded", "merged": "already merged"}


class Backlogs:
    """A task's own row says which item it is for, so no kill can come between starting an item and knowing that."""

    def __init__(self, tasks: TaskRegistry, repositories: Repositories, dispatcher: Dispatcher) -> None:
        self._tasks, self._repositories, self._dispatcher = tasks, repositories, dispatcher
        self._turn = asyncio.Lock()  # from looking for earlier tasks until the new ones are stored

    @calls.StartBacklog.handler
    async def start(self, call: calls.StartBacklog, caller: Caller) -> Backlog:
        if call.options.branch is not None:
            raise AgentViewError("A backlog's tasks cannot share one branch. Leave out --branch; each gets its own.")
        require_attempts(call.options.attempts)
        checkout = await self._repositories.checkout(caller)
        source = _as_named_in(checkout.root, call.file)
        entries = await asyncio.to_thread(read_backlog, as_displayed(plain(call.text)))
        if not entries:
            raise AgentViewError(
                f"{source or 'The list'} has no items. Write each on its own line, as in: - [ ] Fix it"
            )
        marks = await asyncio.to_thread(lambda: [marks_of(entry, source) for entry in entries])
        async with self._turn:
            earlier = self._earlier(str(checkout.git_dir))
            items = await asyncio.to_thread(_sorted_out, entries, marks, earlier, source, call)
            new = [
                Commission(item.title, [item.goal], [], known_by)
                for item, known_by in zip(items, marks, strict=True)
                if item.goal
            ]
            if new and not call.dry_run:
                started = self._dispatcher.enqueue(caller, await vet_all(self._dispatcher, new, call.options, caller))
                return Backlog(items=items, started=tuple(started))
        if new:
            with contextlib.suppress(NoModelError, NotTrustedError):  # one may look before setting up
                await vet_all(self._dispatcher, new, call.options, caller)
        return Backlog(items=items)

    def _earlier(self, git_dir: str) -> dict[Marks, Task]:
        return {task.listed_as: task for task in latest_last(self._tasks, git_dir) if task.listed_as}


def latest_last(tasks: TaskRegistry, git_dir: str) -> list[Task]:
    """And those that were discarded first, so that any other task for the same item counts in their place."""
    in_order = reversed(tasks.store.tasks_in(git_dir))
    return sorted(in_order, key=lambda task: task.state != "discarded")


async def vet_all(
    dispatcher: Dispatcher, works: Sequence[Commission], options: Options, caller: Caller
) -> list[Vetted]:
    """Gives each its attempts and the attached files."""
    if (number := len(works) * options.attempts) > MAX_ITEMS:
        raise AgentViewError(f"That makes {number:,} tasks, and at most {MAX_ITEMS} start at once. Split the list.")
    attached = await asyncio.to_thread(attaching.read_all, options.attach, caller)
    works = [work._replace(goals=work.goals * options.attempts, attached=attached) for work in works]
    return await dispatcher.vet(caller, works, options)


def _sorted_out(
    entries: list[BacklogEntry], marks: list[Marks], earlier: dict[Marks, Task], source: str, call: calls.StartBacklog
) -> tuple[BacklogItem, ...]:
    # A closed item claims its task too, or an open one with the same words might.
    order = sorted(range(len(entries)), key=lambda index: bool(entries[index].no_work))
    found: dict[int, Task] = {}
    for discarded in (False, True):
        rest = {index: marks[index] for index in order if index not in found}
        candidates = (was for was, task in earlier.items() if (task.state == "discarded") == discarded)
        found |= {index: earlier[was] for index, was in recognise(rest, candidates).items()}
    items, seen = [], set()
    for index, entry in enumerate(entries):
        task = found.get(index)
        why = entry.no_work or ("repeated" if marks[index] in seen else has_had(task, call.again))
        if not entry.no_work:
            seen.add(marks[index])
        goal = None if why else with_checklist(entry.goal(source), call.options)
        items.append(item_for(title_for(entry.text), entry.group, goal, why, task))
    return tuple(items)


def item_for(title: str, group: str, goal: Goal | None, skipped: str | None, earlier: Task | None) -> BacklogItem:
    had, discarded = earlier.id if earlier else None, skipped == _HAD["discarded"]
    return BacklogItem(title=title, group=group, goal=goal, skipped=skipped, earlier=had, discarded=discarded)


def has_had(task: Task | None, again: bool) -> str | None:
    if task is None or (again and task.state == "discarded"):
        return None
    return _HAD.get(task.state, "already started")


def _as_named_in(root: Path, file: str | None) -> str:
    return str(Path(file).relative_to(root)) if file and Path(file).is_relative_to(root) else file or ""
