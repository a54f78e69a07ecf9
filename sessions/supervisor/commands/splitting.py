"""Makes an item of one task's Goal a task of its own."""

from dataclasses import dataclass

from msgspec.structs import replace

from goals import Goal, Item
from sessions.errors import AgentViewError
from sessions.events import GoalChanged
from sessions.lifecycle import transitions
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.supervisor.commands.dispatch import Commission, Dispatcher
from sessions.supervisor.commands.offshoots import Offshoots
from sessions.supervisor.core.naming import title_for
from sessions.supervisor.core.services import Core
from sessions.supervisor.github.issue_goal import ITEMS_GROUP
from sessions.task import Task
from sessions.text import head_and_tail

_MOST_CONTEXT = 4000  # characters of the objective, and as many of the notes


@dataclass(frozen=True)
class Splitting:
    core: Core
    dispatcher: Dispatcher

    @calls.SplitItem.handler
    async def split_item(self, call: calls.SplitItem, caller: Caller) -> Task:
        tasks = self.core.tasks
        async with tasks.holding(call.task, "edit_goal") as task:
            item = _free_item(task, call.item)
            self.core.environments.replenish(task, caller.env)
            self.core.environments.reconnect(task, caller.env, move=False)
            offshoots = Offshoots(self.core, self.dispatcher, task)
            whole = tasks.get(task.parent) if task.parent else task  # a lead's branch goes when the lead has merged
            waits_for = (whole.id,) if call.later else whole.depends_on if whole.tree is None else ()
            options = replace(offshoots.options, base=whole.target or whole.base, depends_on=waits_for, lead=False)
            said = item.text if item.by == "user" and item.group != ITEMS_GROUP else ""
            work = Commission(title_for(item.text), [_goal_for(item, task)], [], said=said)
            vetted = await offshoots.vet(work, options)
            _free_item(task := tasks.get(task.id), item.id)  # its agent may have ticked it meanwhile
            with tasks.together():
                (new,) = offshoots.enqueue(vetted)
                goal = task.goal.hand_over(item.id, new.id)
                tasks.transition(task.id, transitions.goal_edited, GoalChanged(goal=goal, by="user"), goal=goal)
        return new


def _free_item(task: Task, item_id: int) -> Item:
    item = task.goal.item(item_id)
    parts = (part.id for part in (task.team.parts if task.team else ()) if (part.item, part.stage) == (item.id, "open"))
    if other := item.moved_to or next(parts, None):
        raise AgentViewError(f"Item {item.id} is already task {other}. See `agent-view show {other}`.")
    if item.status == "done":
        raise AgentViewError(f"Item {item.id} is done. If it is not, untick it first.")
    return item


def _goal_for(item: Item, origin: Task) -> Goal:
    notes = [
        f"This was split off from task {origin.id}{f', where it was under “{item.group}”' * bool(item.group)}. "
        f"The rest stays with that task, whose objective is:\n{head_and_tail(origin.goal.objective, _MOST_CONTEXT)}"
    ]
    notes += [f"That task skipped it: {item.reason}"] if item.reason else []
    notes += [f"Its notes:\n{head_and_tail(origin.goal.notes, _MOST_CONTEXT)}"] if origin.goal.notes else []
    goal = Goal(item.text, notes="\n\n".join(notes))
    return goal.add(item.text, check=item.check) if item.check else goal
