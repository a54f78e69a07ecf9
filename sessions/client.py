"""The one door to the engine, for the command line, the dashboard and your own programs.

Calls block, are safe from any thread, and start the supervisor when it is not running. Wherever a call takes
`task`, that is a task's id, a unique prefix of it, or its branch. A refusal is an `AgentViewError`.
"""

import math
import os
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from goals import Goal, Status
from sessions import hosts, reports
from sessions.errors import AgentViewError, DisconnectedError, LinkDownError, UnresponsiveError
from sessions.events import Checkpoint, CheckRan, Event
from sessions.git_dirs import git_dir_of
from sessions.home import Home
from sessions.rpc import calls, host_calls, transport
from sessions.rpc.call import AnyCall, Call, Caller, StreamCall
from sessions.rpc.peer import LinkPeer, Peer, peer_of
from sessions.rpc.subscription import Stream, Subscription, ask
from sessions.task import Options, Strategy, Task
from sessions.text import encodable, well_formed
from sessions.text_files import read_file
from sessions.times import moment_of

__all__ = ["AgentViewError", "Client", "Options", "Subscription", "Task"]

_T = TypeVar("_T")
_LATE_SECONDS = 5  # past the time-out of `wait`, for the answer to arrive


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
        self.env = encodable(os.environ if env is None else env)
        self.home = Home.locate(self.env)
        self._had_host = False

    # Starting and watching

    def run(self, prompt: str, options: Options | None = None) -> Task:
        """Dispatch a task and return at once."""
        return self.dispatch(prompt, options)[0]

    def dispatch(self, prompt: str, options: Options | None = None) -> list[Task]:
        """Like `run`, but returns every attempt."""
        return self._send(calls.Dispatch(prompt, _sendable(options)))

    def batch(
        self,
        file: str | Path | None = None,
        options: Options | None = None,
        *,
        text: str = "",
        dry_run: bool = False,
        again: bool = False,
    ) -> reports.Backlog:
        """Start a task for each new open item of a Markdown file, or of `text`. `again` adds discarded ones."""
        if file is not None:
            file = well_formed(str((path := self.folder / file).resolve()))
            text = read_file(path)
        return self._send(calls.StartBacklog(text, _sendable(options), file, dry_run, again))

    def issues(self) -> list[reports.OpenIssue]:
        """The newest 300 open issues of this repository on GitHub."""
        return self._send(calls.ListIssues())

    def start_issues(
        self,
        *issues: int | str,
        labels: Sequence[str] = (),
        prompt: str = "",
        options: Options | None = None,
        dry_run: bool = False,
        again: bool = False,
    ) -> reports.Backlog:
        """Start a task for each issue, given by number or address; or, as `batch` does, for those with all `labels`."""
        named, wanted = tuple(map(str, issues)), (labels,) if isinstance(labels, str) else tuple(labels)
        return self._send(calls.StartIssues(_sendable(options), named, wanted, prompt, dry_run, again))

    def tasks(self, *, closed: bool = False, everywhere: bool = False) -> list[Task]:
        """This repository's open tasks, oldest first. The flags add merged and discarded ones, and other places."""
        return self._send(calls.ListTasks(closed, everywhere))

    def task(self, task: str) -> Task:
        return self._send(calls.GetTask(task))

    def events(self, task: str, *, after: int = 0, before: int | None = None, last: int | None = None) -> list[Event]:
        """The log between two `seq` numbers, oldest first; with `last`, only that many from its end."""
        return self._send(calls.GetEvents(task, after, before, last))

    def checks(self, task: str) -> list[CheckRan]:
        """Every run of a check, a set-up or a teardown, oldest first."""
        return self._send(calls.GetChecks(task))

    def output(self, task: str, name: str) -> str:
        """The output that an event names, cut to head and tail past 1 MB."""
        return self._send(calls.GetOutput(task, name))

    def diff(self, task: str, *, since: str | None = None, context: int = 3, path: str | None = None) -> reports.Patch:
        """The task's changes, or one file's, against its base or an earlier patch's `tree`, with `context` lines."""
        return self._send(calls.GetDiff(task, since, context, path))

    def wait(
        self, *tasks: str, timeout: float | None = None, link_down: Callable[[LinkDownError], None] | None = None
    ) -> list[Task]:
        """Return when none of the tasks is at work or landing by itself, or raise `TimeoutError`.

        It outlasts a crash, and a link to a host that is down. `link_down` is told of each try that finds it so.
        """
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while True:
            left = max(deadline - time.monotonic(), 0)
            call = calls.Wait(tasks, left if math.isfinite(left) else None)
            try:
                with self._stream(call, deadline + _LATE_SECONDS) as answers:
                    found = next(iter(answers))
            except LinkDownError as error:
                if time.monotonic() >= deadline:
                    raise TimeoutError(str(error)) from None
                if link_down:
                    link_down(error)
                continue
            except DisconnectedError:
                continue
            except UnresponsiveError as error:
                if timeout is None:
                    raise
                if time.monotonic() < deadline:
                    continue
                raise TimeoutError(str(error)) from None
            if busy := [task.id for task in found if task.under_way]:
                raise TimeoutError(f"Still at work after {timeout:g} seconds: {', '.join(busy)}.")
            return found

    def watch(self, *, everywhere: bool = False, history: int = 100) -> Subscription:
        """A `TaskList` of the open tasks and the latest `history` closed ones, then a `TaskChanged` for each change.

        A team counts as one, and comes with all of its parts.
        """
        return Subscription(self._open(calls.Watch(everywhere, history)))

    def follow(self, task: str, *, after: int = 0) -> Subscription:
        """The log past `after`, a `TaskChanged`, and from then on each event, `Delta` and `TaskChanged`."""
        return Subscription(self._open(calls.Follow(task, after)))

    # Catching up

    def report(self, since: str | float | None = None, *, everywhere: bool = False) -> reports.DayReport:
        """What happened since a timestamp, or a time such as "8h". By default: yesterday, and all that is unread."""
        return self._send(calls.GetReport(None if since is None else moment_of(since), everywhere))

    def find(self, text: str, *, everywhere: bool = False, limit: int = 100) -> list[reports.FoundTask]:
        """The tasks, open or closed, that have every word in their text, files or commits. The best come first."""
        return self._send(calls.Find(well_formed(text), everywhere, limit))

    def mark_read(self, *tasks: str, everywhere: bool = False) -> list[Task]:
        """Clear `unread` of these tasks or, with none, of all in this repository. Returns those that had it."""
        return self._send(calls.MarkRead(tasks, everywhere))

    # Steering. With `pending`, a decision is refused unless the task still waits for that `Pending.id`.

    def continue_(
        self,
        task: str,
        message: str = "",
        *,
        model: str | None = None,
        pending: str | None = None,
        attach: Sequence[str | Path] = (),
    ) -> Task:
        """Answer a question, steer a running task, or start another round. `attach` names images and text files.

        With `pending`, an id or `NOTHING_PENDING`, it raises `OutdatedError` unless the task waits for just that.
        """
        return self._send(calls.Continue(task, message, model, pending, tuple(map(str, attach))))

    def approve(self, task: str, *, always: bool = False, plan: str | None = None, pending: str | None = None) -> Task:
        """Allow a command or a plan. `plan` is the user's own version, as `goals.markdown.write_plan` lays it out."""
        return self._send(calls.Approve(task, always, plan, pending))

    def deny(self, task: str, reason: str = "", *, pending: str | None = None) -> Task:
        return self._send(calls.Deny(task, reason, pending))

    def stop(self, task: str) -> Task:
        """End the model request and every process of the task. On return they are gone."""
        return self._send(calls.Stop(task))

    def rename(self, task: str, title: str) -> Task:
        return self._send(calls.Rename(task, title))

    def check(self, task: str, command: str | None = None) -> CheckRan:
        """Run the check of a task at rest, now. `command` replaces it first."""
        return self._send(calls.RunCheck(task, command))

    def setup(self, task: str) -> CheckRan:
        """Run the repository's set-up in the task's worktree again."""
        return self._send(calls.RunSetup(task))

    def review(self, task: str, *, model: str | None = None) -> Task:
        """Have a task at rest reviewed, or raise. If a finding in its `review` blocks, it has begun a new round."""
        return self._send(calls.Review(task, model))

    def try_app(self, task: str) -> str:
        """Start the repository's `run` command on a copy of the task's files, unless it runs. Returns its address."""
        with self._stream(calls.TryApp(task)) as answers:
            return next(each.app.url for each in answers if each.app and each.app.url)

    def stop_app(self, task: str) -> Task:
        """On return its processes are gone. What it printed stays, as the `output` named "app.log"."""
        return self._send(calls.StopApp(task))

    # The Goal

    def add_item(self, task: str, text: str, *, check: str | None = None) -> Task:
        return self._send(calls.AddItem(task, text, check))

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
        return self._send(calls.ChangeItem(task, item, text, status, check, position))

    def remove_item(self, task: str, item: int) -> Task:
        return self._send(calls.RemoveItem(task, item))

    def split_item(self, task: str, item: int, *, later: bool = False) -> Task:
        """Start a task for the item, and return it. With `later`, it waits until this one has merged."""
        return self._send(calls.SplitItem(task, item, later))

    def set_notes(self, task: str, notes: str) -> Task:
        return self._send(calls.SetNotes(task, notes))

    def add_note(self, task: str, text: str) -> Task:
        """Add to the notes as they stand, whoever else is adding to them."""
        return self._send(calls.AddNote(task, text))

    def revise_goal(self, task: str, shown: Goal, edited: str) -> Task:
        """Apply the user's edits to `goals.markdown.write_goal(shown)`, keeping what the agent did meanwhile."""
        return self._send(calls.ReviseGoal(task, shown, edited))

    # Going back and trying again

    def checkpoints(self, task: str) -> list[Checkpoint]:
        return self._send(calls.GetCheckpoints(task))

    def rewind(self, task: str, checkpoint: int) -> Checkpoint:
        """Return files, Goal and conversation to a checkpoint. Rewinding to the one returned undoes that."""
        return self._send(calls.Rewind(task, checkpoint))

    def fork(self, task: str, checkpoint: int | None = None) -> Task:
        """A new, stopped task from a checkpoint, by default from how the task stands now."""
        return self._send(calls.Fork(task, checkpoint))

    def retry(self, task: str, *, attempts: int = 2) -> list[Task]:
        """Start siblings of a failed or stalled task, each with a different approach."""
        return self._send(calls.Retry(task, attempts))

    def save_skill(self, task: str) -> str:
        """Write the task's approach as a SKILL.md in the repository's checkout, and return its path."""
        return self._send(calls.SaveSkill(task))

    # Landing

    def preview_merge(self, task: str, *, into: str | None = None) -> reports.MergePreview:
        return self._send(calls.PreviewMerge(task, into))

    def merge(
        self,
        *tasks: str,
        into: str | None = None,
        strategy: Strategy = "squash",
        message: str | None = None,
        resolve: bool = False,
        one_by_one: bool = False,
        tree: str | Sequence[str | None] | None = None,
    ) -> list[reports.MergeResult]:
        """Land the tasks in order, as a batch unless `one_by_one`. Returns when each has landed or has a `refusal`.

        With the `tree` of a preview or a diff, a task whose files have changed since is refused. Give one per task.
        """
        trees = (tree,) if isinstance(tree, str) else tuple(tree or ())
        return self._send(calls.Merge(tasks, into, strategy, message, resolve, one_by_one, trees))

    def call_off(self, *tasks: str) -> list[Task]:
        """End the tasks' merges, all at one moment. A task that has already landed stays merged."""
        return self._send(calls.CallOff(tasks))

    def auto_merge(self, task: str, on: bool = True) -> Task:
        """Let the task land by itself, or no longer. Turning it off calls off a merge that it has begun."""
        return self._send(calls.SetAutoMerge(task, on))

    def unmerge(self, task: str) -> Task:
        return self._send(calls.Unmerge(task))

    def publish(
        self,
        task: str,
        *,
        remote: str | None = None,
        follow: bool | None = None,
        draft: bool = False,
        anyway: bool = False,
    ) -> reports.Published:
        """Push the task's branch, and open or update its pull request where `gh` is installed.

        A failing check, or commits beneath it that were never pushed, raise `NeedsConsentError` unless `anyway`.
        """
        return self._send(calls.Publish(task, remote, follow, draft, anyway))

    def unfollow(self, task: str) -> Task:
        return self._send(calls.Unfollow(task))

    def sync(self, *, everywhere: bool = False) -> list[Task]:
        """Look at the open pull requests now, and act on what is found. Returns their tasks."""
        return self._send(calls.Sync(everywhere))

    def preview_discard(self, task: str) -> reports.DiscardPreview:
        return self._send(calls.PreviewDiscard(task))

    def discard(self, task: str, *, tree: str | None = None) -> Task:
        """Save the work, then remove the worktree and the branch. With a preview's `tree`, only if that is the work."""
        return self._send(calls.Discard(task, tree))

    def restore(self, task: str) -> Task:
        return self._send(calls.Restore(task))

    # To and from other machines. `place` is a folder, or an s3:// address that the AWS_* variables give access to.

    def export(self, *tasks: str, to: str | Path) -> list[reports.Carried]:
        """Write a file for each task, a lead's with its parts. The tasks themselves go on as they were."""
        return self._send(calls.Export(tasks, str(to)))

    def import_(self, place: str | Path) -> list[reports.Carried]:
        """Bring in every export that is there, or the one that it names: all, or none. Nothing runs until continued."""
        return self._send(calls.Import(str(place)))

    # Shared notes. With `version`, a change raises `StaleNoteError` unless the note is still at it; 0 means no note.

    def shared_notes(self) -> list[reports.SharedNote]:
        """What this repository's tasks have left for each other, in the order of the keys."""
        return self._send(calls.ListSharedNotes())

    def shared_note(self, key: str) -> reports.SharedNote:
        return self._send(calls.GetSharedNote(key))

    def write_shared_note(self, key: str, text: str, *, version: int | None = None) -> reports.SharedNote:
        return self._send(calls.WriteSharedNote(key, text, version))

    def delete_shared_note(self, key: str, *, version: int | None = None) -> reports.SharedNote:
        """Returns the note as it was."""
        return self._send(calls.DeleteSharedNote(key, version))

    # The repository and the machine

    def repository(self) -> reports.RepositoryInfo:
        return self._send(calls.GetRepository())

    def files(self, task: str | None = None) -> list[str]:
        """The paths in the checkout, or in a task's worktree, less the ignored ones."""
        return self._send(calls.ListFiles(task))

    def propose(self) -> dict[str, str]:
        """The commands for `.agent-view.toml`: those that it has, and a guess at the others. None is run."""
        return self._send(calls.Propose())

    def init(self, commands: Mapping[str, str] | None = None) -> reports.Trial:
        """Try these commands, or the proposed ones. Unless the set-up fails, write them down and trust them."""
        with self.follow_init(commands) as steps:
            return next(trial for trial in steps if trial.activity is None)

    def follow_init(self, commands: Mapping[str, str] | None = None) -> Stream[reports.Trial]:
        """`init`, a step at a time, up to the one with no `activity`. Closing it sooner ends the trial."""
        return self._stream(calls.Init(None if commands is None else dict(commands)))

    def trust(self, digest: str | None = None) -> reports.RepositoryInfo:
        """Approve the commands in `.agent-view.toml`; with `digest`, only if the file is still that one."""
        return self._send(calls.Trust(digest))

    def grants(self) -> list[str]:
        """The command prefixes that are always allowed in this repository."""
        return self._send(calls.ListGrants())

    def revoke(self, prefix: str) -> list[str]:
        """Take back one of `grants`, and return the rest."""
        return self._send(calls.Revoke(prefix))

    def disk(self) -> list[reports.DiskEntry]:
        return self._send(calls.MeasureDisk())

    def clean(self, tasks: Sequence[str]) -> int:
        """Delete for good the `freeable` entries that `disk` lists for these tasks. Returns the bytes freed."""
        return self._send(calls.Clean(tuple(tasks), checkpoints=True))

    def settings(self) -> reports.Settings:
        return self._send(calls.GetSettings())

    def list_models(self, endpoint: reports.Endpoint) -> list[str]:
        return self._send(calls.ListModels(endpoint))

    def try_model(self, endpoint: reports.Endpoint, model: str) -> None:
        """Make one small request, and raise unless the model answers it with a tool call."""
        self._send(calls.TryModel(endpoint, model))

    def try_agent(self, agent: str) -> reports.Finding:
        """Start an outside agent, with no prompt. The finding is an error if it cannot start or needs a log-in."""
        return self._send(calls.TryAgent(agent))

    def save_settings(
        self,
        *,
        endpoint: reports.Endpoint | None = None,
        model: str | None = None,
        agent: str | None = None,
        theme: str | None = None,
    ) -> reports.Settings:
        """Write whichever are given to `config.toml`, as the defaults, and leave the rest of it as it is."""
        return self._send(calls.SaveSettings(endpoint, model, agent, theme))

    def doctor(self) -> list[reports.Finding]:
        return self._send(calls.Examine())

    def daily_cost(self) -> reports.DailyCost:
        """What the tasks of all repositories have spent today, and `limits.daily_cost` if that is set."""
        return self._send(calls.GetDailyCost())

    def try_notifiers(self) -> list[reports.Finding]:
        """Send a test message through each notifier of `[notify]`, and return how each fared."""
        with self._stream(calls.TryNotifiers()) as answers:
            return next(iter(answers))

    # A host, which then has this repository's supervisor and worktrees

    def host(self) -> hosts.Host | None:
        """None if its tasks run on this machine. Starts nothing."""
        git_dir = git_dir_of(self.folder)
        return hosts.read(git_dir) if git_dir else None

    def add_host(self, destination: str, path: str | Path | None = None) -> hosts.HostStatus:
        """`destination` is what `ssh` takes, and `path` a folder there. Read the `notes` of the result."""
        call = host_calls.AddHost(destination, None if path is None else str(path))
        return ask(self._peer(adding_host=True), call)

    def host_status(self, *, refresh: bool = True) -> hosts.HostStatus | None:
        """With `refresh`, it first connects if need be, and lets commits cross."""
        return self._send(host_calls.GetHostStatus(refresh)) if self.host() else None

    def push_to_host(self, branch: str) -> hosts.HostStatus:
        """Replace the host's version of a branch that is `held` with yours. Its commits are kept here."""
        if not self.host():
            raise AgentViewError(hosts.NONE_ADDED)
        return self._send(host_calls.PushToHost(branch))

    def remove_host(self) -> hosts.HostStatus | None:
        """New tasks run on this machine again. Those on the host stay there, and go on."""
        return self._send(host_calls.RemoveHost()) if self.host() else None

    # The supervisor

    def supervisor_pid(self) -> int | None:
        """None when no supervisor is running. Starts nothing."""
        if self.host():
            return self._send(host_calls.GetHostsPid())
        return transport.ask_if_running(self._peer(), calls.GetPid())

    def stop_supervisor(self) -> int | None:
        """Stop it and return the pid that it had. Any other call starts it again, and its tasks resume."""
        if self.host():
            return self._send(host_calls.GetHostsPid(stop=True))
        return transport.ask_if_running(self._peer(), calls.ShutDown())

    def _send(self, call: Call[_T]) -> _T:
        return ask(self._peer(), call)

    def _stream(self, call: StreamCall[_T], deadline: float = math.inf) -> Stream[_T]:
        return Stream(self._open(call, deadline))

    def _open(self, call: AnyCall, deadline: float = math.inf) -> transport.Connection:
        return transport.Connection(self._peer(), call, deadline)

    def _peer(self, *, adding_host: bool = False) -> Peer:
        peer = peer_of(self.home, Caller(self.folder, self.env), adding_host=adding_host)
        if self._had_host and not isinstance(peer, LinkPeer) and not self.folder.exists():
            raise AgentViewError(f"{self.folder} is gone. Start again from where the repository is now.")
        self._had_host = isinstance(peer, LinkPeer)
        return peer


def _sendable(options: Options | None) -> Options:
    options = options or Options()
    # JSON has no infinity: it would arrive as null, and the default limit would apply.
    if not all(math.isfinite(limit or 0) for limit in (options.max_cost, options.max_minutes)):
        raise AgentViewError("A limit on cost or minutes must be finite. Give a large number instead.")
    return options
