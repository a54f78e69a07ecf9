"""What stands between an agent's word that it has finished and "done". The first objection goes back to the agent."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from goals.markdown import write_numbered
from sessions.events import Decided
from sessions.store import facts
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.running.reviews import findings_for_agent
from sessions.supervisor.worktrees.services import Worktrees
from sessions.supervisor.worktrees.setups import RefusedError, SetupError
from sessions.task import Pending, Task
from sessions.text import well_formed
from sessions.workspace.merging.markers import marked_files

MAX_REVIEW_ROUNDS = 2


@dataclass
class Claim:
    """What a gate is given. One lasts a whole round, however often the agent tries to finish."""

    task_id: str
    tasks: TaskRegistry
    worktrees: Worktrees
    ask: Callable[[Pending], Awaitable[Decided]]
    review: Callable[[], Awaitable[object]]
    parts_objection: Callable[[], Awaitable[str | None]]
    told_of: set[str] = field(default_factory=set)  # the files that the agent knows would not land

    @property
    def task(self) -> Task:
        return self.tasks.get(self.task_id)


Gate = Callable[[Claim], Awaitable[str | None]]  # returns its objection, in words for the agent


async def unlanded_parts(claim: Claim) -> str | None:
    return await claim.parts_objection() if claim.task.team else None


async def open_items(claim: Claim) -> str | None:
    if not (items := claim.task.goal.open_items):
        return None
    listed = write_numbered(items)
    return f"These items are still open. Do them and mark them done, or skip them with a reason:\n{listed}"


async def conflict_markers(claim: Claim) -> str | None:
    if not claim.tasks.store.get(facts.RESOLVING, claim.task_id):
        return None
    task = await claim.worktrees.checkpoints.take(claim.task_id, "Resolving")
    git = claim.worktrees.git_worker.worktree(task).git
    files = await asyncio.to_thread(marked_files, git, task.base, task.tree or task.base)
    return well_formed(f"Conflict markers remain in: {', '.join(files)}. Resolve them first.") if files else None


async def unfinished_rebase(claim: Claim) -> str | None:
    if not (operation := claim.worktrees.git_worker.worktree(claim.task).replay):
        return None
    return (
        f"A git {operation} has stopped halfway, so the files lack its later commits. Resolve any conflict, "
        f"then `git add` and `git {operation} --continue` until it ends, or `git {operation} --abort`."
    )


async def files_left_out(claim: Claim) -> str | None:
    """Once: the agent may know that they are no part of the work."""
    await claim.worktrees.checkpoints.take(claim.task_id, "Before the check")
    objection = await claim.worktrees.proof.objection_to_left_out(claim.task_id)
    known, claim.told_of = claim.told_of, set(claim.task.left_out)
    return None if claim.told_of <= known else objection


async def team_folder_named(claim: Claim) -> str | None:
    return await claim.worktrees.proof.doubts.names_team_folder(claim.task)


async def failing_setup(claim: Claim) -> str | None:
    async def leave(command: str, reason: str) -> bool:
        decision = await claim.ask(Pending(id=secrets.token_hex(8), kind="approval", text=command, reason=reason))
        return decision.approved

    try:
        await claim.worktrees.setups.refresh(claim.task_id, leave=leave)
    except SetupError as error:
        return f"The project's set-up ran again, and failed. Fix the cause.\n$ {error.ran.command}\n{error.ran.text}"
    except RefusedError as error:
        return str(error)
    return None


async def failing_check(claim: Claim) -> str | None:
    ran = await claim.worktrees.proof.verify(claim.task_id)
    if not ran or ran.passed:
        return None
    advice = "Fix the cause, without weakening the check. If it has nothing to do with your work, ask the user."
    return f"The check failed. {advice}\n$ {ran.command}\n{ran.text}"


async def blocking_findings(claim: Claim) -> str | None:
    """The same files are reviewed once: asking until a reviewer agrees would prove nothing.

    A task that this lets through with no review, or with findings that block, is done but never `ready`.
    """
    task = claim.task
    if not (task.reviewer and task.diff.files) or task.review is not None or task.review_error:
        return None
    await claim.review()
    if not (task := claim.task).review_blocks or task.review_rounds >= MAX_REVIEW_ROUNDS:
        return None
    return findings_for_agent(claim.tasks.record(task.id, review_rounds=task.review_rounds + 1))


# The cheap ones first
GATES: tuple[Gate, ...] = (
    unlanded_parts,
    open_items,
    conflict_markers,
    unfinished_rebase,
    files_left_out,
    team_folder_named,
    failing_setup,
    failing_check,
    blocking_findings,
)
