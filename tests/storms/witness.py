"""Notes every green that a dashboard would have shown during the storm."""

import contextlib

from sessions.errors import DisconnectedError
from sessions.events import TaskList


class Witness:
    """Its connection also starts a supervisor whenever there is none, as an open dashboard does."""

    def __init__(self, client):
        self.client, self._watching, self._closed = client, None, False
        self.verified, self.reviewed = set(), set()  # trees

    def watch(self):
        while not self._closed:
            with contextlib.suppress(DisconnectedError), self.client.watch(history=0) as self._watching:
                for update in () if self._closed else self._watching:
                    self.note(update.tasks if isinstance(update, TaskList) else [update.task])

    def close(self):
        self._closed = True
        if self._watching:
            self._watching.close()

    def note(self, tasks):
        self.verified |= {task.tree for task in tasks if task.verified}
        self.reviewed |= {task.tree for task in tasks if task.reviewed or (task.ready and task.reviewer)}
