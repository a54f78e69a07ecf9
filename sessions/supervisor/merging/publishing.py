"""For teams that land through review: push the task's branch, and open a pull request where `gh` is installed."""

import asyncio
import dataclasses
import re
import secrets
import shutil
from dataclasses import dataclass

from goals.markdown import write_item
from sessions.errors import AgentViewError
from sessions.events import Notice
from sessions.reports import Published
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.store import facts
from sessions.summaries import whole_summary
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.merging.messages import subject_of
from sessions.supervisor.worktrees.services import Worktrees
from sessions.task import PullRequest, Task
from sessions.text import head_and_tail, listing, one_line, printable
from sessions.workspace.execution.executor import Finished
from sessions.workspace.git.gateway import Git
from sessions.workspace.merging.files import git_path
from sessions.workspace.merging.markers import marked_files
from sessions.workspace.merging.plan import checkout_git
from sessions.workspace.merging.whole import require_whole_branch

TIMEOUT_MINUTES = 10
_MAX_BODY_CHARACTERS = 60_000  # GitHub takes 65,536
_LOGINS = re.compile(r"SSH_AUTH_SOCK|(GH|GITHUB)_\w+")  # the dispatching terminal's may be long gone
_URL = re.compile(r"^https?://\S+/pull/\d+$", re.MULTILINE)


@dataclass(frozen=True)
class Publishing:
    tasks: TaskRegistry
    worktrees: Worktrees

    @calls.Publish.handler
    async def publish(self, call: calls.Publish, caller: Caller) -> Published:
        remote = call.remote
        async with self.tasks.holding(call.task, "publish") as task:
            task = await self.worktrees.checkpoints.take(task.id, "Before the push")
            git = checkout_git(self.worktrees.git_worker.worktree(task))
            remote = await asyncio.to_thread(_choose_remote, git, task, remote)
            await asyncio.to_thread(require_whole_branch, self.worktrees.git_worker.worktree(task))
            await asyncio.to_thread(_require_presentable, git, task)
            await self.worktrees.checkpoints.commit_round(task.id)
            try:
                await self._push(caller, task, git, remote)
                url, note = await self._open_pull_request(caller, task, git, remote)
            finally:
                self.tasks.record(task.id, activity=None)
            if url:
                self.tasks.record(task.id, pull_request=PullRequest(url=url, number=int(url.rpartition("/")[2])))
            self.tasks.record(task.id, Notice(text=f"Pushed {task.branch} to {remote}. {url or note}"))
            return Published(remote=remote, branch=task.branch, url=url, note=note)

    async def _push(self, caller: Caller, task: Task, git: Git, remote: str) -> None:
        """After a rewind this replaces what we pushed before, but never a commit that someone else added."""
        self.tasks.record(task.id, activity=f"Pushing to {remote}")
        ref, key = f"refs/heads/{task.branch}", f"{task.id} {remote}"
        commit = await asyncio.to_thread(git, "rev-parse", "--verify", ref)
        hooks = await asyncio.to_thread(git_path, git, "hooks")
        push = ("git", "-c", f"core.hooksPath={hooks}", "push", "--no-follow-tags")
        finished = await self._run(caller, task, git, *push, "--", remote, f"{ref}:{ref}")
        if "(non-fast-forward)" in finished.text and (earlier := self.tasks.store.get(facts.PUSHED, key)):
            lease = f"--force-with-lease={ref}:{earlier}"
            finished = await self._run(caller, task, git, *push, lease, "--", remote, f"{ref}:{ref}")
        if finished.status:
            raise AgentViewError(f"The push to {remote} failed. Put that right, then try again.\n{_cause(finished)}")
        self.tasks.store.put(facts.PUSHED, key, commit)

    async def _open_pull_request(
        self, caller: Caller, task: Task, git: Git, remote: str
    ) -> tuple[str | None, str | None]:
        """Its address, or else why there is none."""
        if not (gh := shutil.which("gh", path=caller.env.get("PATH"))):
            return None, "Open the pull request yourself, or install `gh` and publish again."
        self.tasks.record(task.id, activity="Opening a pull request")
        base = [f"--base={task.target}"] if task.target else []
        words = (f"--head={task.branch}", *base, f"--title={subject_of(task)}")
        body = self.worktrees.git_worker.worktree(task).folder / "pull-request.md"
        await asyncio.to_thread(body.write_text, _description(task), "utf-8")
        finished = await self._run(caller, task, git, gh, "pr", "create", *words, f"--body-file={body}")
        if found := _URL.search(finished.text):  # gh names the pull request too when it fails because there is one
            return found[0], None
        return None, f"gh opened no pull request: {_cause(finished)}"

    async def _run(self, caller: Caller, task: Task, git: Git, *argv: str) -> Finished:
        shell = self.worktrees.shells.elsewhere(task, git.folder)
        logins = {name: value for name, value in caller.env.items() if _LOGINS.fullmatch(name)}
        shell.env |= {**logins, "GH_PROMPT_DISABLED": "1", "LANGUAGE": "en"}
        output = self.worktrees.git_worker.worktree(task).home.outputs(task.id) / f"publish-{secrets.token_hex(4)}.log"
        try:
            return await shell.run(argv, output=output, timeout=TIMEOUT_MINUTES * 60, confined=False)
        finally:
            await shell.close()


def _choose_remote(git: Git, task: Task, named: str | None) -> str:
    """As git would choose for a push of the target."""
    remotes = git("remote").split()
    if not remotes:
        raise AgentViewError("The repository has no remote. Add one with `git remote add`, or merge the task here.")
    keys = (f"branch.{task.target}.pushRemote", "remote.pushDefault", f"branch.{task.target}.remote")
    usual = (*(git.attempt("config", key).out.strip() for key in keys), "origin", *remotes[: len(remotes) == 1])
    if chosen := next((remote for remote in ((named,) if named else usual) if remote in remotes), None):
        return chosen
    problem = f"There is no remote '{one_line(named)}'" if named else "The repository has several remotes"
    raise AgentViewError(f"{problem}. Name one of: {listing(remotes)}.")


def _require_presentable(git: Git, task: Task) -> None:
    if not task.diff.files:
        raise AgentViewError("It changed no files, so there is nothing to publish. Continue it, or discard it.")
    if marked := marked_files(git, task.base, task.tree or task.base):
        raise AgentViewError(f"Conflict markers remain in {listing(marked)}. Resolve them in {task.worktree} first.")


def _description(task: Task) -> str:
    items = "\n".join(f"- {write_item(dataclasses.replace(item, text=item.full_text))}" for item in task.goal.items)
    proof = f"`{task.check}` passed on these files." if task.verified and not task.doubt else None
    parts = (whole_summary(task), "## Goal", task.goal.objective, items, proof)
    return head_and_tail(printable("\n\n".join(filter(None, parts))), _MAX_BODY_CHARACTERS) + "\n"


def _cause(finished: Finished) -> str:
    ended = f"\n[Ended after {TIMEOUT_MINUTES} minutes]" if finished.timed_out else ""
    return head_and_tail(finished.text.strip(), 2000) + ended
