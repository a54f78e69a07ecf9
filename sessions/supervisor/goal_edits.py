"""The user's changes to a task's Goal. A running agent hears of them at its next step."""

from dataclasses import dataclass, replace

from goals import Goal, Status
from goals.revision import revise
from sessions.errors import AgentViewError
from sessions.events import GoalChanged, StateChanged
from sessions.supervisor.board import Board
from sessions.supervisor.commands import command
from sessions.task import State, Task, within_limit


@dataclass(frozen=True)
class GoalEdits:
    board: Board

    @command
    async def add_item(self, task: Task, text: str, check: str | None) -> Task:
        return self._save(task, task.goal.add(within_limit(text, "An item"), check=check))

    @command
    async def change_item(
        self, task: Task, item: int, text: str | None, status: Status | None, check: str | None, position: int | None
    ) -> Task:
        goal = task.goal
        if text is not None:
            goal = goal.reword(item, within_limit(text, "An item"))
        if check is not None:
            goal = goal.set_check(item, check)
        if status is not None:
            goal = goal.mark(item, status, reason="by the user")
        if position is not None:
            goal = goal.move(item, position)
        return self._save(task, goal)

    @command
    async def remove_item(self, task: Task, item: int) -> Task:
        return self._save(task, task.goal.remove(item))

    @command
    async def set_notes(self, task: Task, notes: str) -> Task:
        return self._save(task, replace(task.goal, notes=within_limit(notes, "The text of the notes").strip()))

    @command
    async def revise_goal(self, task: Task, shown: Goal, edited: str) -> Task:
        return self._save(task, revise(task.goal, shown, within_limit(edited, "The Goal")))

    def _save(self, task: Task, goal: Goal) -> Task:
        if goal == task.goal:
            return task
        if task.state == "discarded":
            raise AgentViewError(f"Task {task.id} was discarded. Bring it back with `agent-view restore {task.id}`.")
        return self.board.record(task.id, GoalChanged(goal=goal, by="user"), goal=goal, state=self._state(task, goal))

    def _state(self, task: Task, goal: Goal) -> State:
        """A finished task is stopped for as long as an item is open, since "done" would not be true."""
        if task.state == "done":
            return "stopped" if goal.open_items else "done"
        latest = [change.state for change in self.board.store.events_of(task.id, StateChanged, last=2)]
        reopened = latest == ["done", "stopped"] and task.summary is not None  # a rewind clears the summary
        return "done" if reopened and not goal.open_items else task.state
