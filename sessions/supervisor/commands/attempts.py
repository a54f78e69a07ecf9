"""Trying again in other ways, and keeping the way that worked."""

import asyncio
from dataclasses import dataclass, replace
from pathlib import Path

from goals import Goal
from sessions import lifecycle
from sessions.agent.retry import failure_trace, propose_approaches
from sessions.agent.skill_export import write_skill
from sessions.config import load_config
from sessions.errors import AgentViewError
from sessions.events import Notice
from sessions.providers.catalog import resolve_model
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.supervisor.commands.dispatch import Commission, Dispatcher, require_attempts
from sessions.supervisor.commands.offshoots import Offshoots
from sessions.supervisor.core.naming import slug_for
from sessions.supervisor.core.services import Core
from sessions.supervisor.worktrees.services import Worktrees
from sessions.task import Task, Usage


@dataclass(frozen=True)
class Attempts:
    core: Core
    worktrees: Worktrees
    dispatcher: Dispatcher

    @calls.Retry.handler
    async def retry(self, call: calls.Retry, caller: Caller) -> list[Task]:
        task = self.core.tasks.find(call.task)
        require_attempts(call.attempts)
        lifecycle.require(task, "retry")
        self.core.environments.replenish(task, caller.env)
        self.core.environments.reconnect(task, caller.env, move=task.state == "failed")
        env = self.core.environments.of(task)
        trace = failure_trace(task, self.core.tasks.store.events(task.id, last=400))
        config = load_config(self.core.home, env)
        model = None if task.agent or self.core.daily_limit.holds(task) else resolve_model(config, env, task.model)
        approaches, usage = await propose_approaches(self.core.models, model, task.goal, trace, call.attempts)

        goals = [_afresh(task, approach, trace) for approach in approaches]
        group = task.group or task.id
        work = Commission(task.title, goals, [], task.listed_as, said="", issue=task.issue)
        offshoots = Offshoots(self.core, self.dispatcher, task)
        siblings = offshoots.enqueue(await offshoots.vet(work, offshoots.options, group))
        self._note(task, f"Retried as {', '.join(sibling.id for sibling in siblings)}.", usage, group)
        return siblings

    @calls.SaveSkill.handler
    async def save_skill(self, call: calls.SaveSkill, caller: Caller) -> str:
        task = self.core.tasks.find(call.task)
        lifecycle.require(task, "save_skill")
        name = slug_for(task.title)
        text = write_skill(name, task, await self.worktrees.checkpoints.changed_files(task.id))
        path = Path(task.repo, ".agents", "skills", name, "SKILL.md")
        try:
            await asyncio.to_thread(_create, path, text)
        except FileExistsError:
            raise AgentViewError(f"{path} already exists. Rename the task to save under another name.") from None
        self._note(task, f"Saved the approach as {path}.", Usage(), task.group)
        return str(path)

    def _note(self, task: Task, text: str, usage: Usage, group: str | None) -> None:
        self.core.tasks.record(
            task.id, Notice(text=text), group=group, usage=self.core.tasks.get(task.id).usage + usage
        )


def _afresh(task: Task, approach: str, trace: str) -> Goal:
    """What the user asked for, with nothing ticked."""
    goal = Goal(task.goal.objective)
    for item in task.goal.items:
        if item.by == "user" and not item.moved_to:
            goal = goal.add(item.text, check=item.check, group=item.group)
    notes = [f"Approach: {approach}", f"An earlier attempt failed:\n{trace}"]
    notes += [f"The user also said: {task.instruction}"] if task.instruction else []
    notes += [f"Its notes:\n{task.goal.notes}"] if task.goal.notes else []
    return replace(goal, notes="\n\n".join(notes))


def _create(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        file.write(text)
