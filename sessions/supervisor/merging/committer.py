"""Makes the commits that land, through the hooks and the signing of the user's checkout."""

import asyncio
import contextlib
import os
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import replace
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
from sessions.workspace.merging.plan import CommitDraft
from sessions.workspace.merging.scratch import CommitRules, Scratch

_T = TypeVar("_T")
HOOK_MINUTES = 30
SIGNING_MINUTES = 1  # time enough to touch a key, or to answer a dialog
_SHOWN_CHARACTERS = 2000
_TOOL_FOLDERS = ("node_modules/.bin", ".venv/bin")


class HookRefusal(AgentViewError):
    """A commit hook turned the commit down."""

    def __init__(self, advice: str, complaint: str) -> None:
        super().__init__(f"{advice}\n{complaint}")
        self.complaint = complaint


# Commits a task's drafts on top of a commit, on no branch, and returns the last of them
Commit = Callable[[Task, str, list[CommitDraft]], Awaitable[str]]


class Committer:
    def __init__(self, tasks: TaskRegistry, git_worker: GitWorker, shells: Shells) -> None:
        self._tasks, self._git_worker, self._shells = tasks, git_worker, shells

    @contextlib.asynccontextmanager
    async def committing(self, first: Task, into: str) -> AsyncIterator[Commit]:
        """For the commits of one batch."""
        yield lambda task, parent, drafts: self.commit(task, into, parent, drafts)

    async def commit(self, task: Task, into: str, tip: str, drafts: list[CommitDraft]) -> str:
        """Commit the drafts on top of `tip`, on no branch, and return the last commit."""
        rules = await self.rules(task, into)
        self._tasks.record(task.id, activity="Running hooks" if rules.has_hooks else "Committing")
        self._tasks.store.put(facts.SCRATCH_WORKTREE, task.id, True)
        try:
            await self._in_scratch(task, Scratch.create, rules.checkout.folder, tip)
            for draft in drafts:
                await self._commit(task, rules, draft)
            return await self._in_scratch(task, Scratch.last_commit, tip)
        finally:
            await self.clear_away(task)

    async def clear_away(self, task: Task) -> None:
        if self._tasks.store.get(facts.SCRATCH_WORKTREE, task.id):
            await self._in_scratch(task, Scratch.remove)
            self._tasks.store.drop(facts.SCRATCH_WORKTREE, task.id)

    @property
    def uncleared(self) -> list[str]:
        return list(self._tasks.store.all(facts.SCRATCH_WORKTREE))

    async def announce(self, task: Task, into: str) -> None:
        """Run the checkout's `post-merge` hook, as git would have."""
        rules = await self.rules(task, into)
        if rules.checked_out and rules.has_hook("post-merge"):
            self._tasks.record(task.id, activity="Running hooks")
            if problem := await self._run(task, rules, rules.checkout, "hook", "run", "post-merge", "--", "0"):
                self._tasks.record(task.id, Notice(text=f"The post-merge hook failed:\n{problem}", level="warning"))

    async def rules(self, task: Task, into: str) -> CommitRules:
        return await asyncio.to_thread(CommitRules.of, self._git_worker.worktree(task), into)

    async def _in_scratch(self, task: Task, work: Callable[..., _T], *args: object) -> _T:
        return await self._git_worker.run(task.id, lambda worktree: work(Scratch(worktree), *args))

    async def _commit(self, task: Task, rules: CommitRules, draft: CommitDraft) -> None:
        rules = replace(rules, identity={**rules.identity, **draft.authorship})
        git = Scratch(self._git_worker.worktree(task)).git
        options = await self._in_scratch(task, Scratch.stage, draft, rules.has_hooks)
        commands = [("commit", "--quiet", "--allow-empty", "--cleanup=whitespace", *options)]
        if draft.second_parent and rules.has_hook("pre-merge-commit"):
            commands.insert(0, ("hook", "run", "pre-merge-commit"))
        for command in commands:
            if problem := await self._run(task, rules, git, *command):
                if rules.has_hooks:
                    raise HookRefusal(_advice(rules), problem)
                raise AgentViewError(f"{_advice(rules)}\n{problem}")

    async def _run(self, task: Task, rules: CommitRules, git: Git, *args: str) -> str | None:
        """Run git where it cannot hang or reach a terminal. Returns its output if it failed."""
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
            return f"{text}\n[Ended after {minutes * 60} seconds]".lstrip()
        return (text or f"Exit status {finished.status}") if finished.status else None


def _advice(rules: CommitRules) -> str:
    hooks = "Fix what the hooks report, or change the message, and try again."
    signing = "If your signing key needs a passphrase, unlock it in gpg-agent or ssh-agent first."
    causes = [*([hooks] if rules.has_hooks else []), *([signing] if rules.signs else [])]
    return " ".join(("The commit was refused.", *causes))
