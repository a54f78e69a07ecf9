"""The tools that act on the task itself: its Goal, its questions, its plan and its end."""

from typing import ClassVar

from pydantic import Field

from goals import Goal, Item
from goals.goal import MAX_ITEMS
from goals.markdown import write_numbered
from sessions.events import GoalChanged
from sessions.summaries import with_summary
from sessions.task import Pending
from sessions.tools.arguments import Several
from sessions.tools.round_context import RoundContext
from sessions.tools.shared_notes import SharedNotes
from sessions.tools.tool import Effect, Outcome, Tool, ToolError

_NEXT_ITEMS = 10


class _Control(Tool):
    effect: ClassVar[Effect] = "control"


class GoalUpdate(_Control):
    """Change the checklist by item id, or keep a note. Skipping needs a reason, which the user sees."""

    name: ClassVar[str] = "goal_update"

    add: Several[str] = Field(default=[])
    doing: int | None = None
    done: Several[int] = Field(default=[])
    skip: Several[int] = Field(default=[])
    reason: str | None = None
    note: str | None = None

    async def run(self, job: RoundContext, call_id: str) -> Outcome:
        if job.task.planning and (self.add or self.doing or self.done or self.skip):
            raise ToolError(
                "While planning you can only keep a note. Send `note` alone, and give the steps to submit_plan: "
                "they become the checklist."
            )
        self._refuse_bad_arguments(job.task.goal)
        self._apply(job.task.goal, {})  # refuse a bad id before running any check
        passed, failures = {}, []
        for item in job.task.goal.items:
            if item.id in self.done and item.check and item.status != "done":
                ran = await job.check_item(item.check)
                passed[item.id] = ran.passed
                failures += [] if ran.passed else [_check_failed(item, ran.text)]
        before = job.task.goal
        if (goal := self._apply(before, passed)) != before:
            job.record(GoalChanged(goal=goal, by="agent"), goal=goal)
        return Outcome("\n".join([*failures, _open_items(goal, new_from=before.next_id)]), ok=not failures)

    def _refuse_bad_arguments(self, goal: Goal) -> None:
        if self.skip and not (self.reason or "").strip():
            raise ToolError("Skipping an item needs a reason. Send the call again with `reason`, which the user sees.")
        _refuse_blank(self.add, "add")
        if len(goal.items) + len(_new(self.add, goal)) > MAX_ITEMS:
            raise ToolError(
                f"A checklist holds at most {MAX_ITEMS} items, and this one has {len(goal.items)}. Add fewer, or keep "
                "the rest with `note`."
            )

    def _apply(self, goal: Goal, passed: dict[int, bool]) -> Goal:
        for item in goal.items:
            if item.moved_to and item.id in (self.doing, *self.done, *self.skip):
                raise ToolError(
                    f"The user gave item {item.id} to task {item.moved_to}. Leave it, and send the call without it."
                )
        for text in _new(self.add, goal):
            goal = goal.add(text, by="agent")
        if self.doing:
            goal = goal.mark(self.doing, "doing")
        for item_id in self.done:
            if passed.get(item_id, True) and goal.item(item_id).status != "done":
                goal = goal.mark(item_id, "done", checked=item_id in passed)
        for item_id in self.skip:
            goal = goal.mark(item_id, "skipped", reason=self.reason)
        return goal.note(self.note) if self.note else goal


class AskUser(_Control):
    """Ask the user, and wait for the answer."""

    name: ClassVar[str] = "ask_user"

    question: str = Field(min_length=1)
    options: Several[str] = Field(default=[])

    async def run(self, job: RoundContext, call_id: str) -> Outcome:
        answer = await job.ask(Pending(id=call_id, kind="question", text=self.question, options=tuple(self.options)))
        return Outcome(answer.text or "The user leaves it to you.")


class SubmitPlan(_Control):
    """Propose a plan (Markdown) and wait for approval; its steps become the checklist. For risky work, or if told."""

    name: ClassVar[str] = "submit_plan"

    plan: str = Field(min_length=1)
    steps: Several[str] = Field(min_length=1)

    async def run(self, job: RoundContext, call_id: str) -> Outcome:
        _refuse_blank(self.steps, "steps")
        _with_steps(job.task.goal, self.steps)  # refuse steps that could not be items before asking
        job.record(planning=True)
        decision = await job.ask(Pending(id=call_id, kind="plan", text=self.plan, options=tuple(self.steps)))
        if not decision.approved:
            return Outcome(f"Not approved. {decision.text}\nRevise the plan and submit it again.", ok=False)
        first_step = job.task.goal.next_id
        goal = _with_steps(job.task.goal, list(decision.steps) or self.steps)
        job.record(GoalChanged(goal=goal, by="agent"), goal=goal, plan=decision.text or self.plan, planning=False)
        edited = f", as the user edited it:\n{decision.text}\n" if decision.text else "."
        return Outcome(f"Approved{edited} Carry it out.\n{_open_items(goal, new_from=first_step)}")


class TaskFinish(_Control):
    """End the task. Refused while items are open or the check fails. The summary becomes the commit message's body."""

    name: ClassVar[str] = "task_finish"

    summary: str

    async def run(self, job: RoundContext, call_id: str) -> Outcome:
        if job.task.planning:
            raise ToolError("Not finished: the user has yet to approve a plan. Call submit_plan.")
        why = await job.why_not_done()
        keep_summary(job, self.summary, accepted=not why)
        if why:
            raise ToolError(f"Not finished. {why}")
        return Outcome("Finished.")


def keep_summary(job: RoundContext, summary: str, *, accepted: bool) -> None:
    """One that was turned down counts too, since the next may tell only of what was mended."""
    text, told = with_summary(job.task, summary)
    latest = text if accepted and (text or not told.subject) else job.task.summary
    job.record(told, summaries=told.summaries, subject=told.subject, summary=latest)


# Outside agents have them too.
CONTROL_TOOLS: tuple[type[Tool], ...] = (GoalUpdate, AskUser, SubmitPlan, TaskFinish, SharedNotes)


def _with_steps(goal: Goal, steps: list[str]) -> Goal:
    """The plan's steps take the place of whatever the agent had drafted, and count as the user's."""
    for item in goal.open_items:
        if item.by == "agent":
            goal = goal.remove(item.id)
    if len(new := _new(steps, goal)) > (room := MAX_ITEMS - len(goal.items)):
        raise ToolError(f"The checklist has room for {room} more items. Submit the plan with fewer, larger steps.")
    for step in new:
        goal = goal.add(step)
    return goal


def _new(texts: list[str], goal: Goal) -> list[str]:
    """Those that are not open items already, once each."""
    known = {item.text for item in goal.open_items}
    return [text for text in dict.fromkeys(" ".join(text.split()) for text in texts) if text not in known]


def _refuse_blank(texts: list[str], argument: str) -> None:
    if not all(text.strip() for text in texts):
        raise ToolError(f"An entry of `{argument}` is empty. Give each one a line of text, or leave it out.")


def _check_failed(item: Item, output: str) -> str:
    return (
        f"Item {item.id} stays open: its check failed. Fix the cause and mark it done again, or skip it with a "
        f"reason.\n$ {item.check}\n{output}"
    )


def _open_items(goal: Goal, new_from: int) -> str:
    """The next few, and those whose ids the model has yet to see."""
    items = goal.open_items
    shown = [item for place, item in enumerate(items) if place < _NEXT_ITEMS or item.id >= new_from]
    rest = f"\n[{len(items) - len(shown)} more are open, as listed earlier.]" if len(shown) < len(items) else ""
    return f"Open items:\n{write_numbered(shown)}{rest}" if items else "No open items."
