"""The user's own call for a review of a task at rest."""

from dataclasses import dataclass
from functools import partial

from sessions import lifecycle
from sessions.agent import limits
from sessions.config import load_config
from sessions.errors import AgentViewError, NoModelError
from sessions.events import Notice
from sessions.providers.catalog import Model
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.store import facts
from sessions.supervisor.commands.rechecking import Rechecking
from sessions.supervisor.commands.workers import review_model
from sessions.supervisor.running.reviews import ReviewRun
from sessions.supervisor.running.rounds import Round, RoundRunner
from sessions.supervisor.worktrees.checkpoints import BY_HAND
from sessions.task import Task


@dataclass(frozen=True)
class Reviewing:
    rounds: RoundRunner
    rechecking: Rechecking

    @calls.Review.handler
    async def review(self, call: calls.Review, caller: Caller) -> Task:
        tasks = self.rounds.core.tasks
        task = lifecycle.require(tasks.find(call.task), "review")  # before the lock too, which a check holds for long
        async with tasks.holding(task.id, "review") as task:
            self.rounds.core.environments.replenish(task, caller.env)
            self._require_money(task)
            model = self._model(task, call.model, caller)
            tasks.store.put(facts.REVIEWING, task.id, True)
            try:
                await self.rechecking.stoppably(task, partial(self._review, model))
            finally:
                tasks.store.drop(facts.REVIEWING, task.id)
            if tasks.get(task.id).review_blocks:
                return self.rounds.scheduler.start_round(task.id, Notice(text="The findings go back to its agent."))
            return tasks.record(task.id, held=None)

    def recover(self) -> None:
        """A review that a restart cut short is not taken up again, since whoever asked for it has had an error."""
        tasks = self.rounds.core.tasks
        for task_id in tasks.store.all(facts.REVIEWING):
            why = "The supervisor restarted." if tasks.get(task_id).review is None else None
            told = Notice(text="The supervisor restarted during the review. Ask for it again.", level="warning")
            tasks.record(task_id, told, review_error=why, activity=None, retry_at=None)
            tasks.store.drop(facts.REVIEWING, task_id)

    def _require_money(self, task: Task) -> None:
        if (daily := self.rounds.core.daily_limit).holds(task):
            raise AgentViewError(f"{daily.reached()} Raise `limits.daily_cost` in config.toml, or wait for midnight.")

    def _model(self, task: Task, named: str | None, caller: Caller) -> Model:
        """As the task reaches it, unless it is given another model or was in trouble with its own."""
        core = self.rounds.core
        envs = [core.environments.of(task), caller.env]
        first, second = envs[::-1] if named or task.review_error else envs
        name, workers = named or task.reviewer, None if task.agent else task.model
        try:
            return review_model(load_config(core.home, first), first, name, workers)
        except NoModelError:
            return review_model(load_config(core.home, second), second, name, workers)

    async def _review(self, model: Model, task_id: str) -> None:
        tasks, worktrees = self.rounds.core.tasks, self.rounds.worktrees

        async def within_limits() -> None:
            self._require_money(tasks.get(task_id))
            if limits.reached(tasks.get(task_id)):
                raise AgentViewError("It reached the task's limit on steps or cost.")

        await worktrees.preparation.build(task_id)
        if not (task := await worktrees.checkpoints.take(task_id, BY_HAND)).diff.files:
            raise AgentViewError(f"Task {task_id} changed no files, so there is nothing to review.")
        tasks.record(task_id, reviewer=model.name, ceiling=limits.fresh_ceiling(task), activity="Reviewing")
        job = Round(self.rounds, task_id)
        async with job.resources:
            if why := await ReviewRun(job, worktrees, lambda: model, within_limits).carry_out():
                advice = f"Try again, or with another model: agent-view review {task_id} --model NAME"
                raise AgentViewError(f"The review was not completed. {why} {advice}")
