"""The one door to the engine, for the command line, the dashboard and your own programs.

Calls block, are safe from any thread, and start the supervisor when it is not running. Wherever a call takes
`task`, that is a task's id, a unique prefix of it, or its branch. A refusal is an `AgentViewError`.
"""

import contextlib
import math
import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from goals import Goal, Status
from sessions import reports, wire
from sessions.errors import AgentViewError, DisconnectedError
from sessions.events import Checkpoint, CheckRan, Event
from sessions.home import Home
from sessions.subscription import Stream, Subscription
from sessions.task import Options, Strategy, Task
from sessions.text import well_formed

__all__ = ["AgentViewError", "Client", "Options", "Subscription", "Task"]

_T = TypeVar("_T")


class Client:
    """Acts as a command typed in `folder` with the environment `env` would. Both default to this process's."""

    def __init__(self, folder: str | Path | None = None, env: Mapping[str, str] | None = None) -> None:
        try:
            self.folder = Path(folder or ".").resolve()
        except FileNotFoundError:
            raise AgentViewError(
                "The current folder is gone, as a task's worktree is after a merge or a discard. "
                "Change to your repository's folder."
            ) from None
        given = os.environ if env is None else env
        self.env = {name: value for name, value in given.items() if well_formed(name + value) == name + value}
        self.home = Home.locate(self.env)

    # Starting and watching

    def run(self, prompt: str, options: Options | None = None) -> Task:
        """Dispatch a task and return at once."""
        return self.dispatch(prompt, options)[0]

    def dispatch(self, prompt: str, options: Options | None = None) -> list[Task]:
        """Like `run`, but returns every attempt."""
        options = options or Options()
        # JSON has no infinity: it would arrive as null, and the default limit would apply.
        if not all(math.isfinite(limit or 0) for limit in (options.max_cost, options.max_minutes)):
            raise AgentViewError("A limit on cost or minutes must be finite. Give a large number instead.")
        return self._call("dispatch", list[Task], prompt=prompt, options=options)

    def tasks(self, *, closed: bool = False, everywhere: bool = False) -> list[Task]:
        """This repository's open tasks, oldest first. The flags add merged and discarded ones, and other places."""
        return self._call("tasks", list[Task], closed=closed, everywhere=everywhere)

    def task(self, task: str) -> Task:
        return self._call("task", Task, task=task)

    def events(self, task: str, *, after: int = 0, before: int | None = None, last: int | None = None) -> list[Event]:
        """The log between two `seq` numbers, oldest first; with `last`, only that many from its end."""
        return self._call("events", list[Event], task=task, after=after, before=before, last=last)

    def checks(self, task: str) -> list[CheckRan]:
        """Every run of a check, a set-up or a teardown, oldest first."""
        return self._call("checks", list[CheckRan], task=task)

    def output(self, task: str, name: str) -> str:
        """The output that an event names, cut to head and tail past 1 MB."""
        return self._call("output", str, task=task, name=name)

    def diff(self, task: str, *, since: str | None = None) -> reports.Patch:
        """The task's changes against its base, or against an earlier patch's `tree`."""
        return self._call("diff", reports.Patch, task=task, since=since)

    def wait(self, *tasks: str, timeout: float | None = None) -> list[Task]:
        """Return when none of the tasks is queued or running, or raise `TimeoutError`. Outlasts a crash."""
        deadline = None if timeout is None else time.monotonic() + timeout
        while True:
            left = None if deadline is None else max(deadline - time.monotonic(), 0)
            with contextlib.suppress(DisconnectedError):
                found = self._call("wait", list[Task], tasks=tasks, timeout=left)
                if busy := [task.id for task in found if task.active]:
                    raise TimeoutError(f"Still at work after {timeout:g} seconds: {', '.join(busy)}.")
                return found

    def watch(self, *, everywhere: bool = False, history: int = 100) -> Subscription:
        """A `TaskList` of the open tasks and the latest `history` closed ones, then a `TaskChanged` for each change."""
        return Subscription(self._open("watch", everywhere=everywhere, history=history))

    def follow(self, task: str, *, after: int = 0) -> Subscription:
        """The log past `after`, a `TaskChanged`, and from then on each event, `Delta` and `TaskChanged`."""
        return Subscription(self._open("follow", task=task, after=after))

    # Steering. With `pending`, a decision is refused unless the task still waits for that `Pending.id`.

    def continue_(self, task: str, message: str = "", *, model: str | None = None, pending: str | None = None) -> Task:
        """Answer a question, steer a running task, or start another round."""
        return self._call("continue_", Task, task=task, message=message, model=model, pending=pending)

    def approve(self, task: str, *, always: bool = False, plan: str | None = None, pending: str | None = None) -> Task:
        """Allow a command or a plan. `plan` is the user's own version, as `goals.markdown.write_plan` lays it out."""
        return self._call("approve", Task, task=task, always=always, plan=plan, pending=pending)

    def deny(self, task: str, reason: str = "", *, pending: str | None = None) -> Task:
        return self._call("deny", Task, task=task, reason=reason, pending=pending)

    def stop(self, task: str) -> Task:
        """End the model request and every process of the task. On return they are gone."""
        return self._call("stop", Task, task=task)

    def rename(self, task: str, title: str) -> Task:
        return self._call("rename", Task, task=task, title=title)

    def check(self, task: str, command: str | None = None) -> CheckRan:
        """Run the check of a task at rest, now. `command` replaces it first."""
        return self._call("check", CheckRan, task=task, command=command)

    def setup(self, task: str) -> CheckRan:
        """Run the repository's set-up in the task's worktree again."""
        return self._call("setup", CheckRan, task=task)

    # The Goal

    def add_item(self, task: str, text: str, *, check: str | None = None) -> Task:
        return self._call("add_item", Task, task=task, text=text, check=check)

    def change_item(
        self,
        task: str,
        item: int,
        *,
        text: str | None = None,
        status: Status | None = None,
        check: str | None = None,
        position: int | None = None,
    ) -> Task:
        """Change whichever are given. An empty `check` removes it; `position` counts from 0."""
        changes = {"text": text, "status": status, "check": check, "position": position}
        return self._call("change_item", Task, task=task, item=item, **changes)

    def remove_item(self, task: str, item: int) -> Task:
        return self._call("remove_item", Task, task=task, item=item)

    def set_notes(self, task: str, notes: str) -> Task:
        return self._call("set_notes", Task, task=task, notes=notes)

    def revise_goal(self, task: str, shown: Goal, edited: str) -> Task:
        """Apply the user's edits to `goals.markdown.write_goal(shown)`, keeping what the agent did meanwhile."""
        return self._call("revise_goal", Task, task=task, shown=shown, edited=edited)

    # Going back and trying again

    def checkpoints(self, task: str) -> list[Checkpoint]:
        return self._call("checkpoints", list[Checkpoint], task=task)

    def rewind(self, task: str, checkpoint: int) -> Checkpoint:
        """Return files, Goal and conversation to a checkpoint. Rewinding to the one returned undoes that."""
        return self._call("rewind", Checkpoint, task=task, checkpoint=checkpoint)

    def fork(self, task: str, checkpoint: int | None = None) -> Task:
        """A new, stopped task from a checkpoint, by default from how the task stands now."""
        return self._call("fork", Task, task=task, checkpoint=checkpoint)

    def retry(self, task: str, *, attempts: int = 2) -> list[Task]:
        """Start siblings of a failed or stalled task, each with a different approach."""
        return self._call("retry", list[Task], task=task, attempts=attempts)

    def save_skill(self, task: str) -> str:
        """Write the task's approach as a SKILL.md in the repository's checkout, and return its path."""
        return self._call("save_skill", str, task=task)

    # Landing

    def preview_merge(self, task: str, *, into: str | None = None) -> reports.MergePreview:
        return self._call("preview_merge", reports.MergePreview, task=task, into=into)

    def merge(
        self,
        *tasks: str,
        into: str | None = None,
        strategy: Strategy = "squash",
        message: str | None = None,
        resolve: bool = False,
    ) -> list[reports.MergeResult]:
        """Land the tasks in order. Returns when each has landed or has a `refusal`."""
        how = {"into": into, "strategy": strategy, "message": message, "resolve": resolve}
        return self._call("merge", list[reports.MergeResult], tasks=tasks, **how)

    def unmerge(self, task: str) -> Task:
        return self._call("unmerge", Task, task=task)

    def publish(self, task: str, *, remote: str | None = None) -> reports.Published:
        """Push the task's branch, and open a pull request where `gh` is installed."""
        return self._call("publish", reports.Published, task=task, remote=remote)

    def preview_discard(self, task: str) -> reports.DiscardPreview:
        return self._call("preview_discard", reports.DiscardPreview, task=task)

    def discard(self, task: str) -> Task:
        """Save the work, then remove the worktree and the branch."""
        return self._call("discard", Task, task=task)

    def restore(self, task: str) -> Task:
        return self._call("restore", Task, task=task)

    # The repository and the machine

    def repository(self) -> reports.RepositoryInfo:
        return self._call("repository", reports.RepositoryInfo)

    def files(self, task: str | None = None) -> list[str]:
        """The paths in the checkout, or in a task's worktree, less the ignored ones."""
        return self._call("files", list[str], task=task)

    def propose(self) -> dict[str, str]:
        """The commands for `.agent-view.toml`: those that it has, and a guess at the others. None is run."""
        return self._call("propose", dict[str, str])

    def init(self, commands: Mapping[str, str] | None = None) -> reports.Trial:
        """Try these commands, or the proposed ones. Unless the set-up fails, write them down and trust them."""
        with self.follow_init(commands) as steps:
            return next(trial for trial in steps if trial.activity is None)

    def follow_init(self, commands: Mapping[str, str] | None = None) -> Stream[reports.Trial]:
        """`init`, a step at a time, up to the one with no `activity`. Closing it sooner ends the trial."""
        return Stream(self._open("init", commands=commands and dict(commands)), reports.Trial)

    def trust(self, digest: str | None = None) -> reports.RepositoryInfo:
        """Approve the commands in `.agent-view.toml`; with `digest`, only if the file is still that one."""
        return self._call("trust", reports.RepositoryInfo, digest=digest)

    def grants(self) -> list[str]:
        """The command prefixes that are always allowed in this repository."""
        return self._call("grants", list[str])

    def revoke(self, prefix: str) -> list[str]:
        """Take back one of `grants`, and return the rest."""
        return self._call("revoke", list[str], prefix=prefix)

    def disk(self) -> list[reports.DiskEntry]:
        return self._call("disk", list[reports.DiskEntry])

    def clean(self, tasks: Sequence[str]) -> int:
        """Delete for good the `freeable` entries that `disk` lists for these tasks. Returns the bytes freed."""
        return self._call("clean", int, tasks=tasks)

    def settings(self) -> reports.Settings:
        return self._call("settings", reports.Settings)

    def list_models(self, endpoint: reports.Endpoint) -> list[str]:
        return self._call("list_models", list[str], endpoint=endpoint)

    def try_model(self, endpoint: reports.Endpoint, model: str) -> None:
        """Make one small request, and raise unless the model answers it with a tool call."""
        self._call("try_model", object, endpoint=endpoint, model=model)

    def save_settings(
        self,
        *,
        endpoint: reports.Endpoint | None = None,
        model: str | None = None,
        agent: str | None = None,
        theme: str | None = None,
    ) -> reports.Settings:
        """Write whichever are given to `config.toml`, as the defaults, and leave the rest of it as it is."""
        return self._call("save_settings", reports.Settings, endpoint=endpoint, model=model, agent=agent, theme=theme)

    def doctor(self) -> list[reports.Finding]:
        return self._call("doctor", list[reports.Finding])

    def supervisor_pid(self) -> int | None:
        """None when no supervisor is running. Starts nothing."""
        return self._call_if_running("pid")

    def stop_supervisor(self) -> int | None:
        """Stop it and return the pid that it had. Any other call starts it again, and its tasks resume."""
        return self._call_if_running("shut_down")

    def _open(self, method: str, /, **params: Any) -> wire.Connection:
        request = wire.Request(method=method, params=params, folder=str(self.folder), env=self.env)
        return wire.Connection(wire.connect_or_start(self.home, self.env), request)

    def _call(self, method: str, returns: type[_T], /, **params: Any) -> _T:
        return msgspec.json.decode(next(self._open(method, **params).results()), type=returns)

    def _call_if_running(self, method: str) -> int | None:
        pid = None
        if link := wire.connect(self.home):
            # Read on until the link closes: a supervisor that is stopping holds it open to the last.
            with contextlib.suppress(DisconnectedError):
                for result in wire.Connection(link, wire.Request(method=method, folder="/")).results():
                    pid = msgspec.json.decode(result, type=int)
        return pid
