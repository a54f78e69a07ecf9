"""Turns a prompt into queued tasks. Everything is checked before anything is stored."""

import asyncio
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from goals import Goal
from goals.markdown import read_goal
from sessions.config import Config, load_config
from sessions.errors import AgentViewError
from sessions.events import Notice, UserMessage
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.supervisor.commands import attaching
from sessions.supervisor.commands.cluster import require_cluster
from sessions.supervisor.commands.workers import choose_reviewer, choose_worker
from sessions.supervisor.core import mentions
from sessions.supervisor.core.naming import new_task_ids, title_for
from sessions.supervisor.core.services import Core
from sessions.supervisor.running.scheduler import Scheduler
from sessions.supervisor.worktrees import base_failures
from sessions.supervisor.worktrees.placement import Placement
from sessions.supervisor.worktrees.services import Worktrees
from sessions.task import MAX_ATTEMPTS, Issue, Limits, Options, Task


class Commission(NamedTuple):
    title: str
    goals: list[Goal]  # a task for each; several are attempts at the same thing
    attached: list[attaching.Copy]
    listed_as: tuple[str, ...] = ()
    said: str | None = None  # where to look for mentions, if its Goals hold an agent's words too
    issue: Issue | None = None


class Vetted(NamedTuple):
    """A task that nothing stands in the way of, and that has yet to be stored."""

    task: Task
    attached: list[attaching.Copy]


@dataclass(frozen=True)
class Dispatcher:
    core: Core
    worktrees: Worktrees
    scheduler: Scheduler

    @calls.Dispatch.handler
    async def dispatch(self, call: calls.Dispatch, caller: Caller) -> list[Task]:
        if not call.prompt.strip():
            raise AgentViewError('The prompt is empty. Say what to do, as in: agent-view run "Fix the login redirect"')
        require_attempts(call.options.attempts)
        goal = await asyncio.to_thread(with_checklist, Goal(call.prompt.strip()), call.options)
        attached = await asyncio.to_thread(attaching.read_all, call.options.attach, caller)
        work = Commission(title_for(call.prompt, call.options.attach), [goal] * call.options.attempts, attached)
        return self.enqueue(caller, await self.vet(caller, [work], call.options))

    async def vet(
        self, caller: Caller, works: Sequence[Commission], options: Options, group: str | None = None
    ) -> list[Vetted]:
        _refuse_contradictions(options, len(works[0].goals))
        config = load_config(self.core.home, caller.env)
        limits = _limits(config, options)
        named = (*options.depends_on, *([] if options.after is None else [options.after]))
        earlier = {task.id: task for task in map(self.core.tasks.find, named)}
        titles = [work.title for work in works for _ in work.goals]
        ids = new_task_ids(self.core.tasks, len(titles))
        places = await self.worktrees.allocator.place_all(caller, dict(zip(ids, titles, strict=True)), options)
        for other in earlier.values():
            _require_will_merge(other, places[0])
        if options.auto_merge:
            _require_way_to_land(places[0], options)
        worker = await asyncio.to_thread(choose_worker, config, caller.env, options, Path(places[0].repo))
        if options.on:
            await require_cluster(self.worktrees.shells.cluster, config, caller.env, places[0], worker.agent)
        reviewers = {
            model: await asyncio.to_thread(
                choose_reviewer, config, caller.env, options, None if worker.agent else model
            )
            for model, _ in worker.models
        }

        self.scheduler.max_running = config.max_running
        vetted: list[Vetted] = []
        each = [(work, attempt, goal) for work in works for attempt, goal in enumerate(work.goals)]
        for task_id, place, (work, attempt, goal) in zip(ids, places, each, strict=True):
            model, warning = worker.models[attempt % len(worker.models)]
            reviewer, unpriced = reviewers[model]
            warning = warning or unpriced
            task = Task(
                id=task_id,
                title=work.title,
                goal=goal,
                model=model,
                agent=worker.agent,
                permissions=worker.permissions,
                on=options.on,
                reviewer=reviewer,
                auto_merge=options.auto_merge,
                planning=options.plan,
                depends_on=tuple(earlier),
                after=next(reversed(earlier), None),
                lead=options.lead,
                group=group or (ids[len(vetted) - attempt] if len(work.goals) > 1 else None),
                listed_as=work.listed_as,
                issue=work.issue,
                attachments=mentions.attachments_for(self.core.tasks, goal if work.said is None else work.said),
                limits=limits,
                ceiling=limits,
                cost_warning=warning,
                agent_warnings=worker.warnings,
                **asdict(place),
            )
            vetted.append(Vetted(task, work.attached))
        return vetted

    def enqueue(self, caller: Caller, vetted: Sequence[Vetted]) -> list[Task]:
        with self.core.tasks.together():  # or a crash would leave a backlog's item with only some of its attempts
            tasks = [self._add(caller, each) for each in vetted]
        if reached := self.core.daily_limit.reached():  # which is not stored, as it will not stay true
            pauses = f"{reached} New tasks pause until midnight, unless you raise `limits.daily_cost` or continue them."
            return [structs.replace(task, cost_warning=f"{pauses} {task.cost_warning or ''}".strip()) for task in tasks]
        return tasks

    def _add(self, caller: Caller, vetted: Vetted) -> Task:
        task, attached = vetted
        attachments = attaching.joined(attaching.store(attached, self.core.home.outputs(task.id)), task.attachments)
        self.core.environments.adopt(task.id, caller.env)
        told = list(filter(None, [base_failures.warning_for(self.core.tasks.store, task)]))
        task = structs.replace(task, attachments=attachments, fails_on_base=bool(told))
        told += [Notice(text=text, level="warning") for text in (task.cost_warning, *task.agent_warnings) if text]
        return self.core.tasks.add(task, UserMessage(text=task.goal.objective), *told)


def require_attempts(attempts: int) -> None:
    if not 1 <= attempts <= MAX_ATTEMPTS:
        raise AgentViewError(f"The number of attempts must be from 1 to {MAX_ATTEMPTS}.")


def with_checklist(goal: Goal, options: Options) -> Goal:
    if options.checklist is not None:
        read = read_goal(options.checklist)
        if not read.items:
            raise AgentViewError(
                "The checklist has no items. Write each on its own line, as in: - [ ] Add a test. "
                "A list under a heading such as Background or Out of scope counts as notes."
            )
        notes = "\n\n".join(filter(None, (goal.notes, read.objective, read.notes)))
        goal = replace(goal.extend(read.items), notes=notes)
    for text in options.items:
        goal = goal.add(text)
    return goal


def _refuse_contradictions(options: Options, attempts: int) -> None:
    if options.branch and attempts > 1:
        raise AgentViewError("Attempts cannot share one branch. Leave out --branch, and each gets its own.")
    if options.auto_merge and attempts > 1:
        raise AgentViewError("Attempts are alternatives, so you choose which lands. Leave out --auto-merge.")
    if len(options.models) > attempts:
        raise AgentViewError(f"Several models need as many attempts. Add --attempts {len(options.models)}.")


def _require_will_merge(other: Task, place: Placement) -> None:
    if other.git_dir != place.git_dir or other.state == "discarded":
        raise AgentViewError(f"Task {other.id} will never merge into this repository. Name another with --after.")
    if other.parent:
        raise AgentViewError(f"Task {other.id} is a part, and lands only on its lead. Use --after {other.parent}.")


def _require_way_to_land(place: Placement, options: Options) -> None:
    if not place.check:
        raise AgentViewError(
            "--auto-merge needs a check, since only verified work lands by itself. Give one with --check, "
            "or run `agent-view init`."
        )
    if not place.target and options.after is None and not options.depends_on:
        raise AgentViewError("--auto-merge needs a branch to land on, and HEAD is detached. Name one with --base.")


def _limits(config: Config, options: Options) -> Limits:
    if any(limit is not None and not limit > 0 for limit in (options.max_steps, options.max_cost, options.max_minutes)):
        raise AgentViewError("A limit on steps, cost or minutes must be more than 0.")
    usual = config.limits
    return Limits(
        options.max_steps or usual.steps, options.max_cost or usual.cost, options.max_minutes or usual.minutes
    )
