"""Trying again in other ways, and keeping the way that worked."""

import asyncio
from dataclasses import dataclass, replace
from pathlib import Path

from goals import Goal
from sessions.agent.hindsight import failure_trace, propose_approaches, write_skill
from sessions.config import load_config
from sessions.errors import AgentViewError
from sessions.events import Notice
from sessions.home import Home
from sessions.providers.catalog import resolve_model
from sessions.providers.models import Models
from sessions.supervisor.board import Board
from sessions.supervisor.checkpoints import Checkpoints
from sessions.supervisor.commands import Caller, command
from sessions.supervisor.dispatch import Dispatcher, require_attempts
from sessions.supervisor.environments import Environments
from sessions.supervisor.naming import slug_for
from sessions.task import Options, Task, Usage


@dataclass(frozen=True)
class Attempts:
    board: Board
    home: Home
    environments: Environments
    models: Models
    checkpoints: Checkpoints
    dispatcher: Dispatcher

    @command
    async def retry(self, caller: Caller, task: Task, attempts: int) -> list[Task]:
        require_attempts(attempts)
        if not (task.state in ("failed", "stopped") or (task.pending and task.pending.kind in ("stalled", "limit"))):
            raise AgentViewError(f"Task {task.id} has not failed or stalled. Fork it, or run it again with --attempts.")
        self.environments.reconnect(task, caller.env, move=task.state == "failed")
        env = self.environments.of(task)
        trace = failure_trace(task, self.board.store.events(task.id, last=400))
        model = None if task.agent else resolve_model(load_config(self.home, env), env, task.model)
        approaches, usage = await propose_approaches(self.models, model, task.goal, trace, attempts)

        options = Options(
            check=task.check or "",  # None would bring in the repository's
            base=task.target or task.base,
            models=(task.model,) if task.model else (),
            agent=task.agent,
            permissions=task.permissions,
            plan=task.planning,
            max_steps=task.limits.steps,
            max_cost=task.limits.cost,
            max_minutes=task.limits.minutes,
        )
        goals = [_afresh(task, approach, trace) for approach in approaches]
        group = task.group or task.id
        folder = Path(task.repo, task.folder)
        caller = Caller(folder if folder.is_dir() else Path(task.repo), env)
        siblings = await self.dispatcher.launch(caller, task.title, goals, options, group)
        self._note(task, f"Retried as {', '.join(sibling.id for sibling in siblings)}.", usage, group)
        return siblings

    @command
    async def save_skill(self, task: Task) -> str:
        if task.state not in ("done", "merged"):
            raise AgentViewError(f"Task {task.id} is {task.state}. Only a finished task's approach can be saved.")
        name = slug_for(task.title)
        text = write_skill(name, task, await self.checkpoints.changed_files(task.id))
        path = Path(task.repo, ".agents", "skills", name, "SKILL.md")
        try:
            await asyncio.to_thread(_create, path, text)
        except FileExistsError:
            raise AgentViewError(f"{path} already exists. Rename the task to save under another name.") from None
        self._note(task, f"Saved the approach as {path}.", Usage(), task.group)
        return str(path)

    def _note(self, task: Task, text: str, usage: Usage, group: str | None) -> None:
        self.board.record(task.id, Notice(text=text), group=group, usage=self.board.get(task.id).usage + usage)


def _afresh(task: Task, approach: str, trace: str) -> Goal:
    """What the user asked for, with nothing ticked."""
    goal = Goal(task.goal.objective)
    for item in task.goal.items:
        if item.by == "user":
            goal = goal.add(item.text, check=item.check)
    notes = [f"Approach: {approach}", f"An earlier attempt failed:\n{trace}"]
    notes += [f"The user also said: {task.instruction}"] if task.instruction else []
    notes += [f"Its notes:\n{task.goal.notes}"] if task.goal.notes else []
    return replace(goal, notes="\n\n".join(notes))


def _create(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        file.write(text)
