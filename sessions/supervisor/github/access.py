"""Reaches a task's remotes and GitHub as the user would, with their log-ins, hooks and helpers."""

import asyncio
import re
from collections.abc import Mapping

from sessions.errors import AgentViewError
from sessions.supervisor.core.environments import Env
from sessions.supervisor.github.gh import Gh
from sessions.supervisor.github.remotes import Destination
from sessions.supervisor.worktrees.services import Worktrees
from sessions.task import Task
from sessions.text import head_and_tail, printable
from sessions.workspace.execution.environment import users_environment
from sessions.workspace.git.gateway import Git
from sessions.workspace.merging.files import git_path
from sessions.workspace.merging.plan import checkout_git

_TIMEOUT_MINUTES = 10
_LOGINS = re.compile(r"SSH_AUTH_SOCK|(GH|GITHUB)_\w+|(HTTPS?|NO|ALL)_PROXY", re.IGNORECASE)
_OFFLINE = re.compile(
    r"Could not resolve (host|proxy)|Failed to connect|Connection (refused|reset|timed out|closed)"
    r"|Network is unreachable|returned error: (429|5\d\d)|early EOF|\[Ended after"
)
# Into a ref of our own, so that the user's remote-tracking branches and `FETCH_HEAD` stay as they last saw them.
_FETCH = ("fetch", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc", "--refmap=")


class RemoteError(AgentViewError):
    """Git could not reach a remote, or was refused there."""

    @property
    def offline(self) -> bool:
        return bool(_OFFLINE.search(str(self)))


class RemoteAccess:
    def __init__(self, worktrees: Worktrees, starter: Env) -> None:
        self._worktrees, self._starter = worktrees, starter
        self._latest: dict[str, Env] = {}

    def renew(self, task: Task, env: Env) -> None:
        """Take the log-ins of the user's latest command, since the dispatching terminal's may be long gone."""
        self._worktrees.git_worker.environments.replenish(task, env)
        path = ":".join(filter(None, (self._users(task)["PATH"], env.get("PATH"))))
        self._latest[task.id] = self._latest.get(task.id, {}) | _logins(env) | {"PATH": path}

    def git(self, task: Task) -> Git:
        return checkout_git(self._worktrees.git_worker.worktree(task))

    def gh(self, task: Task) -> Gh:
        return Gh(self.git(task).folder, self._users(task) | self._fresh(task))

    async def tip(self, task: Task, remote: str, branch: str, *, pushed_to: bool = False) -> str | None:
        """The commit that the branch is at there, which is then here too. None if there is no such branch."""
        place, ref = await self._place(task, remote, pushed_to), f"refs/heads/{branch}"
        listed = await self._run(task, f"Asking {remote}", "ls-remote", "--", place, ref)
        if not (found := re.search(rf"^([0-9a-f]{{40,64}})\t{re.escape(ref)}$", listed, re.MULTILINE)):
            return None
        git, ours = self.git(task), f"refs/agent-view/{task.id}/{'remote-branch' if pushed_to else 'remote-target'}"
        if (await asyncio.to_thread(git.resolve, found[1]))[0]:
            return found[1]
        await self._run(task, f"Fetching from {remote}", *_FETCH, "--", place, f"+{ref}:{ours}")
        return await asyncio.to_thread(git, "rev-parse", "--verify", ours)

    async def target_tip(self, task: Task, to: Destination) -> str | None:
        """Where it cannot be asked, such as an `upstream` that has no log-in, what is known of it will do."""
        if not task.target:
            return None
        try:
            return await self.tip(task, to.base_remote, task.target)
        except RemoteError:
            known = await asyncio.to_thread(self.git(task).resolve, f"refs/remotes/{to.base_remote}/{task.target}")
            return known[0] or await self.tip(task, to.remote, task.target, pushed_to=True)

    async def is_empty(self, task: Task, remote: str) -> bool:
        return "refs/heads/" not in await self._run(task, f"Asking {remote}", "ls-remote", "--heads", "--", remote)

    async def push(self, task: Task, to: Destination, commit: str, replacing: str | None) -> None:
        remote, ref = to.remote, f"refs/heads/{to.branch}"
        lease = [f"--force-with-lease={ref}:{replacing}"] if replacing else []
        await self._run(
            task, f"The push to {remote}", "push", "--no-follow-tags", *lease, "--", remote, f"{commit}:{ref}"
        )

    async def _place(self, task: Task, remote: str, pushed_to: bool) -> str:
        def place(git: Git) -> str:
            url = git("remote", "get-url", "--push", "--", remote)
            return remote if url == git("remote", "get-url", "--", remote) else url

        return await asyncio.to_thread(place, self.git(task)) if pushed_to else remote

    async def _run(self, task: Task, what: str, *args: str) -> str:
        git = self.git(task)
        hooks = await asyncio.to_thread(git_path, git, "hooks")
        shell = self._worktrees.shells.elsewhere(task, git.folder)
        shell.env |= self._fresh(task) | {"LANGUAGE": "en"}
        output = self._worktrees.git_worker.worktree(task).home.outputs(task.id) / f"{args[0]}.log"
        argv = ("git", "-c", f"core.hooksPath={hooks}", *args)
        try:
            finished = await shell.run(argv, output=output, timeout=_TIMEOUT_MINUTES * 60, confined=False)
        finally:
            await shell.close()
        if finished.status:
            ended = f"\n[Ended after {_TIMEOUT_MINUTES} minutes]" if finished.timed_out else ""
            cause = head_and_tail(printable(finished.text.strip()), 2000) + ended
            raise RemoteError(f"{what} failed. Put that right, then try again.\n{cause}")
        return finished.text

    def _users(self, task: Task) -> Env:
        return users_environment(self._worktrees.git_worker.worktree(task))

    def _fresh(self, task: Task) -> Env:
        """After a restart, the command that started the supervisor gives what the task no longer has."""
        own = self._users(task)
        lacking = {name: value for name, value in _logins(self._starter).items() if name not in own}
        return self._latest.get(task.id) or lacking


def _logins(env: Mapping[str, str]) -> Env:
    return {name: value for name, value in env.items() if _LOGINS.fullmatch(name)}
