"""What clients read: tasks, logs and output, once or as they change."""

import asyncio
from collections.abc import AsyncIterator, Callable
from pathlib import Path

from sessions.errors import AgentViewError, DisconnectedError
from sessions.events import CheckRan, Delta, Event, Reply, TaskChanged, TaskList, ToolResult, Update
from sessions.home import Home
from sessions.supervisor.board import Board
from sessions.supervisor.commands import Caller, command
from sessions.supervisor.repositories import Repositories
from sessions.supervisor.standing import Standing
from sessions.task import MAX_TEXT_BYTES, Task
from sessions.text import one_line

_MAX_BACKLOG = 50_000  # updates; a client that is this far behind has to reconnect
_MAX_PIECES = 4000
_PAGE = 500


class Views:
    def __init__(self, board: Board, home: Home, repositories: Repositories, standing: Standing) -> None:
        self._board, self._home, self._repositories, self._standing = board, home, repositories, standing
        self._under_way: dict[str, list[Delta]] = {}  # for clients that join in the middle of a reply
        board.listen(self._track_pieces)

    @command
    async def tasks(self, caller: Caller, closed: bool, everywhere: bool) -> list[Task]:
        git_dir = None if everywhere else await self._repositories.git_dir(caller)
        found = self._board.open_tasks(git_dir) + (self._board.store.closed_tasks(git_dir) if closed else [])
        return sorted(found, key=lambda task: task.created_at)

    @command
    async def task(self, task: Task) -> Task:
        return task if task.active or task.closed else await self._standing.refresh(task)

    @command
    async def events(self, task: Task, after: int, before: int | None, last: int | None) -> list[Event]:
        return self._board.store.events(task.id, after, before, last)

    @command
    async def checks(self, task: Task) -> list[CheckRan]:
        return self._board.store.events_of(task.id, CheckRan)

    @command
    async def output(self, task: Task, name: str) -> str:
        try:
            return await asyncio.to_thread(_read_ends, self._home.outputs(task.id) / Path(name).name)
        except OSError as error:
            raise AgentViewError(f"The output '{one_line(name)}' is no longer kept.") from error

    @command
    async def wait(self, tasks: list[Task], timeout: float | None) -> AsyncIterator[list[Task]]:
        """A subscription with one answer, so that it ends when its client goes."""
        try:
            async with asyncio.timeout(timeout):
                while busy := next((task for task in tasks if self._board.get(task.id).active), None):
                    await self._board.until(busy.id, lambda task: not task.active)
        except TimeoutError:
            pass
        yield [self._board.get(task.id) for task in tasks]

    @command
    async def watch(self, caller: Caller, everywhere: bool, history: int) -> AsyncIterator[Update]:
        git_dir = None if everywhere else await self._repositories.git_dir(caller)
        feed = _Feed(lambda task, update: isinstance(update, TaskChanged) and git_dir in (None, task.git_dir))
        with self._board.listening(feed.offer):
            yield TaskList(tasks=(*self._board.open_tasks(git_dir), *self._board.store.closed_tasks(git_dir, history)))
            while True:
                yield await feed.next()

    @command
    async def follow(self, task: Task, after: int) -> AsyncIterator[Update]:
        feed = _Feed(lambda _, __: True)
        with self._board.listening(feed.offer, task.id):
            end = self._board.store.last_seq(task.id) + 1
            present: list[Update] = [TaskChanged(task=self._board.get(task.id)), *self._under_way.get(task.id, ())]
            for start in range(after, end, _PAGE):
                for event in self._board.store.events(task.id, start, min(start + _PAGE + 1, end)):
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
