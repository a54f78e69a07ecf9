"""What is kept about a published task: the part that clients see, and the part that they do not."""

from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from sessions.events import Event, Notice
from sessions.store import facts
from sessions.store.facts import Publication
from sessions.supervisor.core.registry import TaskRegistry
from sessions.task import PullRequest, Task
from sessions.text import one_line


@dataclass(frozen=True)
class PullRecords:
    tasks: TaskRegistry

    def pull(self, task_id: str) -> PullRequest:
        pull = self.tasks.get(task_id).pull_request
        assert pull, task_id
        return pull

    def change(self, task_id: str, *events: Event, news: bool = False, **changes: Any) -> Task:
        unread = news or self.tasks.get(task_id).unread
        return self.tasks.record(task_id, *events, pull_request=replace(self.pull(task_id), **changes), unread=unread)

    def call_user(self, task_id: str, why: str) -> None:
        if (why := one_line(why, 1000)) != self.pull(task_id).attention:
            self.change(task_id, Notice(text=why, level="warning"), news=True, attention=why)

    def kept(self, task_id: str) -> Publication:
        return self.tasks.store.get(facts.PUBLICATION, task_id) or Publication()

    def keep(self, task_id: str, **changes: Any) -> None:
        self.tasks.store.put(facts.PUBLICATION, task_id, replace(self.kept(task_id), **changes))
