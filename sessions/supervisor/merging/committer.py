"""Makes the commits that land, through the hooks and the signing of the user's checkout."""

import asyncio
import contextlib
import os
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from sessions.errors import AgentViewError
from sessions.events import Delta, Notice
from sessions.store import facts
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.worktrees.git_worker import GitWorker
from sessions.supervisor.worktrees.shells import Shells
from sessions.task import Task
from sessions.text import head_and_tail
from sessions.workspace.git.gateway import Git
from sessions.workspace.merging.commit_rules import CommitRules
from sessions.workspace.merging.plan import CommitDraft
from sessions.workspace.merging.scratch import Scratch

_T = TypeVar("_T")
HOOK_MINUTES = 30
SIGNING_MINUTES = 1  # time enough to touch a key, or to answer a dialog
MAX_FIXES = 3  # one formatter's fix may give the next one work
_REFUSED_BY_HOOK = 1  # `git commit` exits with 128 when it cannot sign or write
_SHOWN_CHARACTERS = 2000
_TOOL_FOLDERS = ("node_modules/.bin", ".venv/bin")
_RUN_HOOK = ("hook", "run", "--ignore-missing")
_HOOK_ADVICE = "The commit was refused. Fix what the hooks report, or change the message, and try again."
_SIGNING_ADVICE = " If your signing key needs a passphrase, unlock it in gpg-agent or ssh-agent first."


class HookRefusal(AgentViewError):
    """A commit hook turned the commit down."""

    def __init__(self, complaint: str) -> None:
        super().__init__(f"{_HOOK_ADVICE}\n{complaint}")
        self.complaint = complaint


# Commits a task's drafts on top of a commit, on no branch, and returns the last of them
Commit = Callable[[Task, str, list[CommitDraft]], Awaitable[str]]


@dataclass(frozen=True)
class _FailedGit:
    output: str
    by_hook: bool  # it ran to its end, and said no


class Committer:
    def __init__(self, tasks: TaskRegistry, git_worker: GitWorker, shells: Shells) -> None:
        self._tasks, self._git_worker, self._shells = tasks, git_worker, shells

    @contextlib.asynccontextmanager
    async def committing(self, first: Task, into: str) -> AsyncIterator[Commit]:
        """For the commits of one batch."""
        made_for: tuple[object, ...] | None = None

        async def commit(task: Task, parent: str, drafts: list[CommitDraft]) -> str:
            nonlocal made_for
            rules = await self.rules(task, into)
            self._tasks.record(task.id, activity="Running hooks" if rules.has_hooks else "Committing")
            wanted = (rules.checkout.folder, rules.config)
            usable, made_for = made_for == wanted, None  # after a failure, a hook may have left anything behind
            if not usable:
                self._tasks.store.put(facts.SCRATCH_WORKTREE, first.id, True)
                await self._in_scratch(first, task, Scratch.create, rules, into)
            await self._in_scratch(first, task, Scratch.start_at, parent)
            for draft in drafts:
                await self._commit(first, task, replace(rules, identity={**rules.identity, **draft.authorship}), draft)
            last = await self._in_scratch(first, task, Scratch.last_commit, parent)
            made_for = wanted
            return last

        try:
            yield commit
        finally:
            await self.clear_away(first)

    async def clear_away(self, task: Task) -> None:
        if self._tasks.store.get(facts.SCRATCH_WORKTREE, task.id):
            await self._in_scratch(task, task, Scratch.remove)
            self._tasks.store.drop(facts.SCRATCH_WORKTREE, task.id)

    @property
    def uncleared(self) -> list[str]:
        return list(self._tasks.store.all(facts.SCRATCH_WORKTREE))

    async def announce(self, task: Task, into: str) -> None:
        """Run the checkout's `post-merge` hook, as git would have."""
        rules = await self.rules(task, into)
        if rules.checked_out and rules.has_hook("post-merge"):
            self._tasks.record(task.id, activity="Running hooks")
            if failed := await self._run(task, rules, rules.checkout, *_RUN_HOOK, "post-merge", "--", "0"):
                told = f"The post-merge hook failed:\n{failed.output}"
                self._tasks.record(task.id, Notice(text=told, level="warning"))

    async def rules(self, task: Task, into: str) -> CommitRules:
        return await asyncio.to_thread(CommitRules.of, self._git_worker.worktree(task), into)

    async def _in_scratch(self, owner: Task, task: Task, work: Callable[..., _T], *args: object) -> _T:
        return await self._git_worker.run(task.id, lambda worktree: work(Scratch(worktree, owner.id), *args))

    async def _commit(self, owner: Task, task: Task, rules: CommitRules, draft: CommitDraft) -> None:
        """Formatters mend files and then fail, so a hook that has changed any gets another try."""
        git = Scratch(self._git_worker.worktree(task), owner.id).git
        options = await self._in_scratch(owner, task, Scratch.stage, draft, rules.has_hooks)
        commands = [("commit", "--quiet", "--allow-empty", "--cleanup=whitespace", *options)]
        if draft.second_parent and rules.has_hook("pre-merge-commit"):
            commands.insert(0, (*_RUN_HOOK, "pre-merge-commit"))
        files: str | None = draft.tree
        for fixes_left in range(MAX_FIXES, -1, -1):
            for command in commands:
                if failed := await self._run(task, rules, git, *command):
                    break
            if not failed:
                return
            if not failed.by_hook:
                raise AgentViewError(f"The commit failed.{_SIGNING_ADVICE if rules.signs else ''}\n{failed.output}")
            if not (fixes_left and (files := await self._in_scratch(owner, task, Scratch.keep_fixes, draft, files))):
                raise HookRefusal(failed.output)

    async def _run(self, task: Task, rules: CommitRules, git: Git, *args: str) -> _FailedGit | None:
        """Run git where it cannot hang or reach a terminal."""
        minutes = HOOK_MINUTES if rules.has_hooks or args[0] == "hook" else SIGNING_MINUTES
        shell = self._shells.elsewhere(task, git.folder)
        tools = (str(Path(rules.checkout.folder, name)) for name in _TOOL_FOLDERS)
        # Left alone, gpg would ask for its passphrase on the terminal that the dashboard is drawn on.
        shell.env |= {"GPG_TTY": os.devnull, "PATH": os.pathsep.join((shell.env["PATH"], *tools)), **rules.identity}
        try:
            finished = await shell.run(
                ["git", *rules.options, *args],
                output=self._git_worker.worktree(task).home.outputs(task.id) / f"commit-{secrets.token_hex(4)}.log",
                timeout=minutes * 60,
                on_output=lambda text: self._tasks.emit(task.id, Delta(kind="output", text=text)),
                confined=False,
            )
        finally:
            await shell.close()
        text = head_and_tail(finished.text.strip(), _SHOWN_CHARACTERS)
        if finished.timed_out:
            return _FailedGit(f"{text}\n[Ended after {minutes * 60} seconds]".lstrip(), by_hook=False)
        by_hook = args[0] == "hook" or (rules.has_hooks and finished.status == _REFUSED_BY_HOOK)
        return _FailedGit(text or f"Exit status {finished.status}", by_hook) if finished.status else None
