"""The user's changes to a task's Goal. A running agent hears of them at its next step."""

from dataclasses import dataclass, replace

from goals import Goal
from goals.revision import revise
from sessions import lifecycle
from sessions.events import GoalChanged
from sessions.lifecycle import transitions
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.supervisor.core.registry import TaskRegistry
from sessions.task import Task, within_limit


@dataclass(frozen=True)
class GoalEdits:
    tasks: TaskRegistry

    @calls.AddItem.handler
    async def add_item(self, call: calls.AddItem, caller: Caller) -> Task:
        task = self.tasks.find(call.task)
        return self._save(task, task.goal.add(call.text, check=call.check))

    @calls.ChangeItem.handler
    async def change_item(self, call: calls.ChangeItem, caller: Caller) -> Task:
        task = self.tasks.find(call.task)
        goal = task.goal
        if call.text is not None:
            goal = goal.reword(call.item, call.text)
        if call.check is not None:
            goal = goal.set_check(call.item, call.check)
        if call.status is not None:
            goal = goal.mark(call.item, call.status, reason="by the user")
        if call.position is not None:
            goal = goal.move(call.item, call.position)
        return self._save(task, goal)

    @calls.RemoveItem.handler
    async def remove_item(self, call: calls.RemoveItem, caller: Caller) -> Task:
        task = self.tasks.find(call.task)
        return self._save(task, task.goal.remove(call.item))

    @calls.SetNotes.handler
    async def set_notes(self, call: calls.SetNotes, caller: Caller) -> Task:
        task = self.tasks.find(call.task)
        return self._save(task, replace(task.goal, notes=call.notes.strip()))

    @calls.AddNote.handler
    async def add_note(self, call: calls.AddNote, caller: Caller) -> Task:
        task = self.tasks.find(call.task)
        goal = task.goal.note(call.text)
        within_limit(goal.notes, "The text of the notes")
        return self._save(task, goal)

    @calls.ReviseGoal.handler
    async def revise_goal(self, call: calls.ReviseGoal, caller: Caller) -> Task:
        task = self.tasks.find(call.task)
        return self._save(task, revise(task.goal, call.shown, call.edited))

    def _save(self, task: Task, goal: Goal) -> Task:
        if goal == task.goal:
            return task
        lifecycle.require(task, "edit_goal")
        return self.tasks.transition(task.id, transitions.goal_edited, GoalChanged(goal=goal, by="user"), goal=goal)
