"""Decides what counts as verified: the check passed on the files that would land, and on no others."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from sessions.errors import AgentViewError
from sessions.events import CheckPurpose, CheckRan, Notice
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.worktrees.authorship import written_by_name
from sessions.supervisor.worktrees.checkpoints import Checkpoints
from sessions.supervisor.worktrees.checks import Checks
from sessions.supervisor.worktrees.doubts import Doubts
from sessions.supervisor.worktrees.git_worker import GitWorker
from sessions.task import Task
from sessions.text import listing, well_formed
from sessions.workspace.git import diffs
from sessions.workspace.worktree import left_out
from sessions.workspace.worktree.worktree import Worktree

_MOST_PATHS = 100


@dataclass(frozen=True)
class Proof:
    tasks: TaskRegistry
    git_worker: GitWorker
    checks: Checks
    checkpoints: Checkpoints
    doubts: Doubts

    async def verify(self, task_id: str, *, again: bool = False) -> CheckRan | None:
        """Run the task's check on its present files. None if it has none or, unless `again`, if they are verified."""
        if not self.tasks.get(task_id).check:
            return None
        task = await self.checkpoints.take(task_id, "Before the check")
        if not task.check or (task.verified and not again):
            return None
        # A check that writes files has not seen the tree that it leaves, so it gets a second run.
        for _ in range(2):
            ran = await self.run(task_id, "finish", task.tree)
            task = await self.checkpoints.take(task_id, "After the check")
            if not ran.passed or task.tree == ran.tree:
                await self.conclude(task_id, ran)
                return ran
        advice = "The check passes but changes files on every run, so no tree is verified. Have git ignore them."
        self.tasks.record(task_id, Notice(text=advice, level="warning"))
        return ran

    async def run(self, task_id: str, purpose: CheckPurpose, tree: str | None, command: str | None = None) -> CheckRan:
        """Check what the worktree holds now, less whatever a commit would not. By default, with the task's check."""
        aside = await self.look(task_id)
        without = f"It ran without {_shown(aside)}, which would not land: git ignores it, or it is another repository."
        try:
            before = await self.git_worker.run(task_id, lambda worktree: _get_ready(worktree, aside, tree))
            command = command or self.tasks.get(task_id).check or ""
            ran = await self.checks.run(task_id, command, purpose, tree=tree, if_it_fails=without if aside else None)
            await self.git_worker.run(task_id, lambda worktree: left_out.note_checked(worktree, before))
        finally:
            if aside:
                await self.git_worker.run(task_id, left_out.bring_back)
        return ran

    async def conclude(self, task_id: str, ran: CheckRan) -> None:
        """Record what a run says of the task's own files. It says nothing if they, or the check, have changed since."""
        task = self.tasks.get(task_id)
        if (task.tree, task.check) != (ran.tree, ran.command):
            return
        astray = doubt = None
        if ran.passed:
            astray = await self.doubts.names_checkout(task) or await self.doubts.names_team_folder(task)
            doubt = astray or await self.doubts.about(task, ran)
        task = self.tasks.get(task_id)
        if (task.tree, task.check) == (ran.tree, ran.command):
            told = [Notice(text=doubt, level="warning")] if doubt else []
            verified = ran.passed and not astray and not task.left_out
            self.tasks.record(task_id, *told, verified=verified, check_failed=not ran.passed, doubt=doubt)

    async def look(self, task_id: str) -> list[str]:
        """Bring `left_out` up to date, and return every file of the task's that would not land."""
        task = self.tasks.get(task_id)
        worktree = self.git_worker.worktree(task)
        if not worktree.intact:
            raise AgentViewError("Its worktree is missing. Continue the task to rebuild it.")
        await self.doubts.shells.catch_up(task_id)
        written = written_by_name(self.tasks.store, task)
        found = await self.git_worker.run(task_id, lambda worktree: left_out.find(worktree, written))
        work = tuple(map(well_formed, found.work[:_MOST_PATHS]))
        task = self.tasks.get(task_id)
        files = [path for path in found.work if not path.endswith("/")]  # a checkpoint tells of inner repositories
        told = [Notice(text=f"Left out of the commit: {_shown(files)}", level="warning")] if files else []
        if work != task.left_out:
            self.tasks.record(task_id, *told, left_out=work, verified=task.verified and not work)
        return found.files

    async def objection_to_left_out(self, task_id: str) -> str | None:
        """In words for the agent."""
        await self.look(task_id)
        task = self.tasks.get(task_id)
        if not task.left_out:
            return None
        rules = await asyncio.to_thread(_reasons, self.git_worker.worktree(task), task)
        return (
            f"These would not be committed, so they would not land:\n{rules}\n"
            "If they are a part of the work, put that right: edit .gitignore (a `!` line takes a folder back), or move "
            "them. If they are not, delete them or finish again."
        )


def _get_ready(worktree: Worktree, aside: list[str], tree: str | None) -> left_out.Stamps:
    left_out.set_aside(worktree, aside)
    # Python trusts its cache for a file of the same size that was written in the same second.
    for change in diffs.changes(worktree.repository, worktree.task.base, tree) if tree else ():
        path = worktree.path / change.path
        if path.suffix == ".py" and (cache := path.with_name("__pycache__")).resolve() == cache:
            for stale in (file for file in cache.glob("*.pyc") if file.name.startswith(f"{path.stem}.")):
                stale.unlink(missing_ok=True)
    return left_out.stamps(worktree)


def _reasons(worktree: Worktree, task: Task) -> str:
    lines = []
    for path in task.left_out[:20]:
        if Path(worktree.path, path, ".git").exists():
            inner = f"a git repository of its own; delete {path}.git to have its files land"
            lines.append(
                f"- {path}: {inner if path.endswith('/') else 'a submodule, whose edits cannot land from here'}"
            )
        elif path in worktree.provided.generated:
            lines.append(f"- {path}: came from the user's machine or the set-up, and you changed it; undo that")
        else:
            rule = worktree.git.attempt("check-ignore", "--verbose", "--", path).out.partition("\t")[0]
            lines.append(f"- {path}: ignored by {rule or 'git'}")
    return well_formed("\n".join(lines))


def _shown(paths: list[str]) -> str:
    return well_formed(listing(paths, 5))
