"""Takes the unread mark off tasks that the user has looked at, or acts on."""

import contextlib
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sessions.errors import AgentViewError
from sessions.rpc import calls
from sessions.rpc.call import AnyCall, Caller
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.worktrees.repositories import Repositories
from sessions.task import Task

_ACTS = (
    *(calls.Continue, calls.Approve, calls.Deny, calls.Stop, calls.Rename),
    *(calls.RunCheck, calls.RunSetup, calls.Review),
    *(calls.AddItem, calls.ChangeItem, calls.RemoveItem, calls.SplitItem),
    *(calls.SetNotes, calls.AddNote, calls.ReviseGoal),
    *(calls.Rewind, calls.Fork, calls.Retry, calls.SaveSkill),
    *(calls.Merge, calls.CallOff, calls.SetAutoMerge, calls.Unmerge, calls.Discard, calls.Restore),
    *(calls.Publish, calls.Unfollow),
)


@dataclass(frozen=True)
class UnreadMarks:
    tasks: TaskRegistry
    repositories: Repositories

    @calls.MarkRead.handler
    async def mark_read(self, call: calls.MarkRead, caller: Caller) -> list[Task]:
        if call.tasks:
            found = list(map(self.tasks.find, call.tasks))
        else:
            found = self.tasks.store.unread_tasks(None if call.everywhere else await self.repositories.git_dir(caller))
        with self.tasks.together():
            return [self.tasks.record(task.id, unread=False) for task in found if task.unread]

    @contextlib.contextmanager
    def answering(self, call: AnyCall) -> Iterator[None]:
        """The mark goes first, so that whatever happens during the call is news. A refusal puts it back."""
        try:
            marked = [task for task in map(self.tasks.find, _acted_on(call)) if task.unread]
        except AgentViewError:  # the call will say so itself
            marked = []
        self._set(marked, unread=False)
        try:
            yield
        except AgentViewError:
            self._set(marked, unread=True)
            raise

    def _set(self, tasks: Sequence[Task], *, unread: bool) -> None:
        with contextlib.suppress(sqlite3.OperationalError):  # a full disk must not keep the user from freeing it
            for task in tasks:
                self.tasks.record(task.id, unread=unread)


def _acted_on(call: AnyCall) -> Sequence[str]:
    if not isinstance(call, _ACTS):
        return ()
    params = call.params()
    return params["tasks"] if "tasks" in params else [params["task"]]
