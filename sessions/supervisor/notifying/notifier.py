"""Gathers what tasks have to tell, and sends it as one notification once they fall quiet."""

import asyncio
import contextlib
import logging
import sqlite3

from sessions.config import Config, load_config
from sessions.errors import AgentViewError
from sessions.events import TaskChanged, Update
from sessions.reports import Finding
from sessions.store import facts
from sessions.supervisor.core.services import Core
from sessions.supervisor.notifying import wording
from sessions.supervisor.notifying.matters import Matter, matters_of
from sessions.supervisor.notifying.sending import Sender
from sessions.task import Task

_log = logging.getLogger(__name__)
_QUIET_SECONDS = 2
_LONGEST_WAIT_SECONDS = 10


class Notifier:
    """Each open task has a stored list of the matters that are dealt with, so any other is still to be told.

    A closed task keeps its list until nothing is left to tell.
    """

    def __init__(self, core: Core, sender: Sender) -> None:
        self._home, self._tasks, self._store, self._sender = core.home, core.tasks, core.tasks.store, sender
        self._told = self._store.all(facts.TOLD)
        self._due: dict[str, list[Matter]] = {}
        self._timer: asyncio.TimerHandle | None = None
        self._send_by = 0.0
        self._deliveries: set[asyncio.Task[list[Finding]]] = set()
        self._config: Config | None = None

    def start(self) -> None:
        """Before anything changes a task."""
        self._read_config()
        for task_id in dict.fromkeys(
            (*(task.id for task in self._tasks.open_tasks()), *filter(self._store.task, self._told))
        ):
            self._look_at(task_id)
        self._tasks.listen(self._notice)

    def _notice(self, task: Task, update: Update) -> None:
        if isinstance(update, TaskChanged):
            self._look_at(task.id)

    def _look_at(self, task_id: str) -> None:
        try:
            task = self._tasks.get(task_id)
            matters = list(matters_of(task, self._store))
        except AgentViewError:  # a damaged database, which every command reports
            return
        keys = [matter.key for matter in matters]
        told = self._told.get(task_id, keys)  # one that is new to us, as after a restore, comes with no news
        untold = [matter for matter in matters if matter.wanted and matter.key not in told]
        done_with = [key for key in keys if all(matter.key != key for matter in untold)]
        self._keep(task_id, None if task.closed and not untold else done_with)
        known = {matter.key for matter in self._due.pop(task_id, ())}
        if due := [matter for matter in untold if matter.settled]:
            self._due[task_id] = due
            if any(matter.key not in known for matter in due):
                self._send_in(_QUIET_SECONDS)

    def _keep(self, task_id: str, told: list[str] | None) -> None:
        if told == self._told.get(task_id):
            return
        with contextlib.suppress(sqlite3.Error, AgentViewError):  # on a full disk, memory has to do
            if told is None:
                del self._told[task_id]
                self._store.drop(facts.TOLD, task_id)
            else:
                self._told[task_id] = told
                self._store.put(facts.TOLD, task_id, told)

    def _send_in(self, seconds: float) -> None:
        loop = asyncio.get_running_loop()
        if self._timer:
            self._timer.cancel()
        else:
            self._send_by = loop.time() + _LONGEST_WAIT_SECONDS
        self._timer = loop.call_at(min(loop.time() + seconds, self._send_by), self._send)

    def _send(self) -> None:
        self._timer = None
        if not (news := [(self._tasks.get(task_id), matters) for task_id, matters in self._due.items()]):
            return
        if not self._hand_over(news):
            self._send_in(_LONGEST_WAIT_SECONDS)
            return
        for task, matters in news:
            self._keep(task.id, [*self._told[task.id], *(matter.key for matter in matters)])
            self._look_at(task.id)

    def _hand_over(self, news: list[tuple[Task, list[Matter]]]) -> bool:
        if not (config := self._read_config()):
            return False
        if config.notify.is_set:
            try:
                outcome = self._sender.send(config, wording.title_of(news), wording.text_of(news), [t for t, _ in news])
            except OSError as error:
                _log.error("cannot send a notification yet: %s", error)
                return False
            self._deliveries.add(delivery := asyncio.create_task(outcome))
            delivery.add_done_callback(self._deliveries.discard)
        return True

    def _read_config(self) -> Config | None:
        """The last that could be read, since a mistake in the file fails tasks, and that is worth telling."""
        with contextlib.suppress(AgentViewError):
            self._config = load_config(self._home, {})
        return self._config
