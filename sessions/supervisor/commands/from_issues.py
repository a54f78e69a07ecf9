"""Starts tasks from GitHub's issues."""

import asyncio
import contextlib
from dataclasses import dataclass, field

from sessions.errors import AgentViewError, NoModelError, NotTrustedError
from sessions.reports import Backlog, BacklogItem, OpenIssue
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.supervisor.commands.backlogs import has_had, item_for, latest_last, vet_all
from sessions.supervisor.commands.dispatch import Commission, Dispatcher, require_attempts, with_checklist
from sessions.supervisor.core.naming import title_for
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.github import issues
from sessions.supervisor.github.gh import Gh
from sessions.supervisor.github.issue_goal import goal_for, title_of
from sessions.supervisor.github.issues import FiledIssue
from sessions.supervisor.worktrees.repositories import Repositories
from sessions.task import Issue, Task


@dataclass(frozen=True)
class IssueCommands:
    tasks: TaskRegistry
    repositories: Repositories
    dispatcher: Dispatcher
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock, init=False)  # as a backlog's

    @calls.ListIssues.handler
    async def list_open(self, call: calls.ListIssues, caller: Caller) -> list[OpenIssue]:
        checkout = await self.repositories.checkout(caller)
        found = await issues.latest(Gh(checkout.root, caller.env))
        earlier = {url: task.id for url, task in self._earlier(str(checkout.git_dir)).items()}
        return [
            OpenIssue(each.number, title_of(each), tuple(label.name for label in each.labels), earlier.get(each.url))
            for each in found
        ]

    @calls.StartIssues.handler
    async def start(self, call: calls.StartIssues, caller: Caller) -> Backlog:
        if bool(call.issues) == bool(call.labels):
            raise AgentViewError("Name either issues or labels.")
        if call.options.branch is not None and len(call.issues) != 1:
            raise AgentViewError("Several tasks cannot share one branch. Leave out --branch; each gets its own.")
        require_attempts(call.options.attempts)
        checkout = await self.repositories.checkout(caller)
        gh = Gh(checkout.root, caller.env)
        found = await (issues.named(gh, call.issues) if call.issues else issues.labelled(gh, call.labels))
        async with self._turn:
            earlier = self._earlier(str(checkout.git_dir))
            items = await asyncio.to_thread(lambda: tuple(_item(each, earlier.get(each.url), call) for each in found))
            # Only the user's own words can mention a task.
            said = "\n".join([call.prompt, call.options.checklist or "", *call.options.items])
            works = [
                Commission(item.title, [item.goal], [], said=said, issue=Issue(url=issue.url, number=issue.number))
                for item, issue in zip(items, found, strict=True)
                if item.goal
            ]
            if works and not call.dry_run:
                vetted = await vet_all(self.dispatcher, works, call.options, caller)
                return Backlog(items=items, started=tuple(self.dispatcher.enqueue(caller, vetted)))
        if works:
            with contextlib.suppress(NoModelError, NotTrustedError):  # one may look before setting up
                await vet_all(self.dispatcher, works, call.options, caller)
        return Backlog(items=items)

    def _earlier(self, git_dir: str) -> dict[str, Task]:
        return {task.issue.url: task for task in latest_last(self.tasks, git_dir) if task.issue}


def _item(issue: FiledIssue, earlier: Task | None, call: calls.StartIssues) -> BacklogItem:
    """An issue that the user has named starts whatever it has had before."""
    why = None if call.issues else has_had(earlier, call.again)
    goal = None if why else with_checklist(goal_for(issue, call.prompt.strip()), call.options)
    return item_for(title_for(title_of(issue)), f"#{issue.number}", goal, why, earlier)
