"""What clients read: tasks, logs and output, once or as they change."""

import asyncio
from collections.abc import AsyncIterator, Callable
from pathlib import Path

from sessions.errors import AgentViewError, DisconnectedError
from sessions.events import CheckRan, Delta, Event, Reply, TaskChanged, TaskList, ToolResult, Update
from sessions.home import Home
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.merging.standing import Standing
from sessions.supervisor.worktrees.repositories import Repositories
from sessions.task import MAX_TEXT_BYTES, Task
from sessions.text import one_line

_MAX_BACKLOG = 50_000  # updates; a client that is this far behind has to reconnect
_MAX_PIECES = 4000
_PAGE = 500


class Queries:
    def __init__(self, tasks: TaskRegistry, home: Home, repositories: Repositories, standing: Standing) -> None:
        self._tasks, self._home, self._repositories, self._standing = tasks, home, repositories, standing
        self._under_way: dict[str, list[Delta]] = {}  # for clients that join in the middle of a reply
        tasks.listen(self._track_pieces)
        tasks.listen_to_deltas(self._track_pieces)

    @calls.ListTasks.handler
    async def tasks(self, call: calls.ListTasks, caller: Caller) -> list[Task]:
        git_dir = None if call.everywhere else await self._repositories.git_dir(caller)
        found = self._tasks.open_tasks(git_dir) + (self._tasks.store.closed_tasks(git_dir) if call.closed else [])
        return sorted(found, key=lambda task: task.created_at)

    @calls.GetTask.handler
    async def task(self, call: calls.GetTask, caller: Caller) -> Task:
        task = self._tasks.find(call.task)
        return task if task.active or task.closed else await self._standing.refresh(task)

    @calls.GetEvents.handler
    async def events(self, call: calls.GetEvents, caller: Caller) -> list[Event]:
        task = self._tasks.find(call.task)
        return self._tasks.store.events(task.id, call.after, call.before, call.last)

    @calls.GetChecks.handler
    async def checks(self, call: calls.GetChecks, caller: Caller) -> list[CheckRan]:
        task = self._tasks.find(call.task)
        return self._tasks.store.events_of(task.id, CheckRan)

    @calls.GetOutput.handler
    async def output(self, call: calls.GetOutput, caller: Caller) -> str:
        task = self._tasks.find(call.task)
        try:
            return await asyncio.to_thread(_read_ends, self._home.outputs(task.id) / Path(call.name).name)
        except OSError as error:
            raise AgentViewError(f"The output '{one_line(call.name)}' is no longer kept.") from error

    @calls.Wait.handler
    async def wait(self, call: calls.Wait, caller: Caller) -> AsyncIterator[list[Task]]:
        """A subscription with one answer, so that it ends when its client goes."""
        tasks = [self._tasks.find(name) for name in call.tasks]

        def rests(task: Task) -> bool:
            """To the first release, a lead that is `running` cannot be the answer."""
            return not (task.under_way or (caller.of_first_release and task.active))

        try:
            async with asyncio.timeout(call.timeout):
                while busy := next((task for task in tasks if not rests(self._tasks.get(task.id))), None):
                    await self._tasks.until(busy.id, rests)
        except TimeoutError:
            pass
        yield [self._tasks.get(task.id) for task in tasks]

    @calls.Watch.handler
    async def watch(self, call: calls.Watch, caller: Caller) -> AsyncIterator[Update]:
        git_dir = None if call.everywhere else await self._repositories.git_dir(caller)
        feed = _Feed(lambda task, update: isinstance(update, TaskChanged) and git_dir in (None, task.git_dir))
        with self._tasks.listening(feed.offer):
            closed = self._tasks.store.closed_tasks(git_dir, call.history, parts=False)
            found = (*self._tasks.open_tasks(git_dir), *closed)
            parts = (self._tasks.get(part.id) for task in found if task.team for part in task.team.parts)
            yield TaskList(tasks=(*found, *(part for part in parts if part.closed)))
            while True:
                yield await feed.next()

    @calls.Follow.handler
    async def follow(self, call: calls.Follow, caller: Caller) -> AsyncIterator[Update]:
        task = self._tasks.find(call.task)
        feed = _Feed(lambda _, __: True)
        with self._tasks.listening(feed.offer, task.id):
            end = self._tasks.store.last_seq(task.id) + 1
            present: list[Update] = [TaskChanged(task=self._tasks.get(task.id)), *self._under_way.get(task.id, ())]
            for start in range(call.after, end, _PAGE):
                for event in self._tasks.store.events(task.id, start, min(start + _PAGE + 1, end)):
                    yield event
            for update in present:
                yield update
            while True:
                yield await feed.next()

    def _track_pieces(self, task: Task, update: Update) -> None:
        if isinstance(update, Delta) and update.kind != "reset":
            pieces = self._under_way.setdefault(task.id, [])
            pieces.append(update)
            del pieces[: -(50 if update.kind == "output" else _MAX_PIECES)]
        elif isinstance(update, Delta | Reply | ToolResult | CheckRan) or task.state in ("stopped", "failed"):
            self._under_way.pop(task.id, None)


class _Feed:
    def __init__(self, wanted: Callable[[Task, Update], bool]) -> None:
        self._wanted = wanted
        self._queue: asyncio.Queue[Update] = asyncio.Queue()
        self._overrun = False

    def offer(self, task: Task, update: Update) -> None:
        self._overrun |= self._queue.qsize() >= _MAX_BACKLOG
        if not self._overrun and self._wanted(task, update):
            self._queue.put_nowait(update)

    async def next(self) -> Update:
        if self._overrun:
            raise DisconnectedError("This client fell too far behind. Subscribe again.")
        return await self._queue.get()


def _read_ends(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(MAX_TEXT_BYTES)
        if (size := path.stat().st_size) > MAX_TEXT_BYTES:
            file.seek(size - MAX_TEXT_BYTES // 2)
            data = data[: MAX_TEXT_BYTES // 2] + f"\n[… the rest is in {path} …]\n".encode() + file.read()
    return data.decode(errors="replace")
