"""Which task each thread stands for. A small file a thread, so that it outlives the server."""

import contextlib
import hashlib
from collections.abc import Iterator
from pathlib import Path

import msgspec
from filelock import FileLock

from sessions.client import AgentViewError, Client


class Thread(msgspec.Struct):
    task: str | None = None
    heard: list[str] = []  # the ids of the client's messages that the task has been given


class Threads:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._git_dir = client.repository().git_dir
        self._folder = client.home.state / "threads"
        self._folder.mkdir(exist_ok=True)

    @contextlib.contextmanager
    def open(self, thread_id: str) -> Iterator[Thread]:
        """Held by one run at a time, so that a request sent twice starts one task. Changes are saved."""
        path = self._folder / hashlib.sha256(f"{self._git_dir}\0{thread_id}".encode()).hexdigest()
        with FileLock(path.with_suffix(".lock")):
            thread = msgspec.json.decode(path.read_bytes(), type=Thread) if path.exists() else self._new(thread_id)
            try:
                yield thread
            finally:
                if thread.task:
                    _replace(path, msgspec.json.encode(thread))

    def _new(self, thread_id: str) -> Thread:
        with contextlib.suppress(AgentViewError):
            task = self._client.task(thread_id)
            # Only the whole id counts: a client's own name for a thread may be the start of one by chance.
            if (task.id, task.git_dir) == (thread_id, self._git_dir):
                return Thread(task.id)
        return Thread()


def _replace(path: Path, content: bytes) -> None:
    draft = path.with_suffix(".new")
    draft.write_bytes(content)
    draft.replace(path)
