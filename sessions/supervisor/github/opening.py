"""Opens a task's pull request, and keeps its text fresh."""

from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.github.access import RemoteAccess
from sessions.supervisor.github.description import description
from sessions.supervisor.github.gh import GhError
from sessions.supervisor.github.pull_view import URL, PullView, is_users
from sessions.supervisor.github.records import PullRecords
from sessions.supervisor.github.remotes import Destination
from sessions.supervisor.merging.messages import subject_of
from sessions.task import PullRequest, Task


class OpenedPull(NamedTuple):
    pull: PullRequest
    ours: bool
    text: dict[str, str]  # its title and body, if we have just written them


@dataclass(frozen=True)
class Opener:
    tasks: TaskRegistry
    access: RemoteAccess
    records: PullRecords

    async def open(self, task: Task, to: Destination, *, draft: bool) -> OpenedPull:
        """One that the branch already has is taken up. It may be ours, from before a crash."""
        title, body = subject_of(task), description(task, to.repository)
        options = {"repo": to.repository, "base": task.target, "title": title}
        options["head"] = f"{to.fork_owner}:{to.branch}" if to.fork_owner else to.branch
        words = [*(f"--{name}={value}" for name, value in options.items() if value), *(["--draft"] if draft else [])]
        try:
            said, new = await self.access.gh(task)("pr", "create", *words, "--body-file=-", stdin=body), True
        except GhError as error:
            if "already exists" not in error.said:
                raise
            said, new = error.said, False
        if not (found := URL.search(said)):
            raise GhError("refused", said or "It named no pull request.")
        pull = PullRequest(url=found[0], number=int(found["number"]), draft=draft and new)
        if new:
            return OpenedPull(pull, True, {"title": title, "body": body})
        return OpenedPull(pull, await is_users(self.access.gh(task), pull.url), {})

    def adopt(self, task_id: str, opened: OpenedPull) -> None:
        head = self.records.kept(task_id).head
        self.records.keep(task_id, settled=False, opened=opened.ours, delivered=head, **opened.text)
        self.tasks.record(task_id, pull_request=opened.pull)

    async def view(self, task_id: str) -> PullView:
        """Hold the task's turn, so that nothing is pushed meanwhile."""
        view = await PullView.of(self.access.gh(self.tasks.get(task_id)), self.records.pull(task_id).url)
        kept = self.records.kept(task_id)
        if view.state == "OPEN" and kept.delivered != kept.head:
            self.records.keep(task_id, delivered=kept.head)
        return view if kept.opened else replace(view, author=None)

    def pushed(self, task_id: str, tree: str) -> None:
        """The checks that were known are an earlier commit's."""
        pull = self.records.pull(task_id)
        checks = pull.checks if pull.tree == tree or pull.checks == "none" else "pending"
        self.records.keep(task_id, held_tree=None)
        self.records.change(task_id, tree=tree, checks=checks, attention=None)

    async def refresh_text(self, task_id: str, to: Destination) -> str | None:
        """Only what we wrote is replaced. Returns a note if someone has edited that."""
        task, kept, pull = self.tasks.get(task_id), self.records.kept(task_id), self.records.pull(task_id)
        title, body, gh = subject_of(task), description(task, to.repository), self.access.gh(task)
        is_fresh = (title, body, None) == (kept.title, kept.body, kept.next_body)
        if is_fresh and kept.delivered == kept.head and not pull.unreachable:
            return None
        view = await self.view(task_id)
        if is_fresh or view.state != "OPEN":
            return None
        present = view.body.replace("\r\n", "\n")
        found = (text for text in (kept.body, kept.next_body) if text and text.strip() in present)
        written = max(found, key=len, default=kept.body)
        ours = written.strip() if written is not None else present.strip() * ("## Goal" in present)
        intact = ours in present and bool(ours or not present.strip())
        new_title = title if view.title == kept.title else view.title
        new_body = present.replace(ours, body, 1) if intact else present
        if (new_title, new_body) != (view.title, present):
            self.records.keep(task_id, body=written, next_body=body if intact else None)
            await view.edit(gh, pull.url, new_title, new_body)
        self.records.keep(task_id, title=title, body=body if intact else kept.body, next_body=None)
        return None if intact else "Its description was edited on GitHub, so it stays as it is."
