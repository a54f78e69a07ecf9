"""For teams that land through review: push the task's branch, and open a pull request where `gh` is installed."""

from dataclasses import dataclass

from sessions import lifecycle
from sessions.errors import AgentViewError
from sessions.events import Notice
from sessions.reports import Published
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.github.gh import GhError
from sessions.supervisor.github.opening import Opener
from sessions.supervisor.github.pushing import Pusher
from sessions.supervisor.github.records import PullRecords
from sessions.supervisor.github.remotes import Destination
from sessions.supervisor.github.watcher import PullWatcher
from sessions.task import Task


@dataclass(frozen=True)
class Publishing:
    tasks: TaskRegistry
    records: PullRecords
    pusher: Pusher
    opener: Opener
    watcher: PullWatcher

    @calls.Publish.handler
    async def publish(self, call: calls.Publish, caller: Caller) -> Published:
        task = lifecycle.require(self.tasks.find(call.task), "publish")
        self.pusher.access.renew(task, caller.env)
        async with self.watcher.turn(task.id):
            await self._notice_ending(task)
            async with self.tasks.holding(task.id, "publish") as task:
                published = await self._publish(task, call)
        self.watcher.look_soon(task.id)
        return published

    @calls.Unfollow.handler
    async def unfollow(self, call: calls.Unfollow, caller: Caller) -> Task:
        task = self.tasks.find(call.task)
        if not (task.pull_request and task.pull_request.follow):
            return task
        told = Notice(text="It no longer follows its pull request.")
        return self.records.change(task.id, told, follow=False, attention=None)

    async def _notice_ending(self, task: Task) -> None:
        """A push to a pull request that has just been merged would go unseen."""
        await self.watcher.look(task.id, follow=False)
        if (task := self.tasks.get(task.id)).closed and (pull := task.pull_request):
            raise AgentViewError(
                f"Pull request #{pull.number} was {pull.state} on GitHub, so the task is {task.state}."
            )

    async def _publish(self, task: Task, call: calls.Publish) -> Published:
        pull = task.pull_request
        follow = bool(pull and pull.follow) if call.follow is None else call.follow
        to = await self.pusher.destination(task.id, call.remote)
        tree = await self.pusher.push(task.id, to, anyway=call.anyway, take_in=follow)
        note, failed = None, False
        try:
            note = await self._present(self.tasks.get(task.id), to, tree, follow=follow, draft=call.draft)
        except GhError as error:
            failed = error.trouble != "missing" or follow or call.draft
            undone = "Its text was not refreshed" if self.tasks.get(task.id).in_review else "No pull request was opened"
            note = f"{undone}. {error}"
        task = self.tasks.get(task.id)
        url = task.pull_request.url if task.pull_request and task.in_review else None
        text = " ".join(filter(None, (f"Pushed {to.branch} to {to.remote}.", url, note)))
        self.tasks.record(task.id, Notice(text=text, level="warning" if failed else "info"))
        return Published(remote=to.remote, branch=to.branch, url=url, note=note, failed=failed)

    async def _present(self, task: Task, to: Destination, tree: str, *, follow: bool, draft: bool) -> str | None:
        opened = None if task.in_review else await self.opener.open(task, to, draft=draft)
        with self.tasks.together():
            if opened:
                self.opener.adopt(task.id, opened)
            self.tasks.record(task.id, auto_merge=False, held=None)
            self.opener.pushed(task.id, tree)
            self.records.change(task.id, follow=follow, rounds=0)
        return await self.opener.refresh_text(task.id, to)
