"""Merging from the dashboard: one task or a hundred, with one report and one undo."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from textual.app import App

from agent_view.blocking import call
from agent_view.tui.panes.tasks.list import TaskListView
from agent_view.tui.support import keys
from agent_view.tui.support.session import Session
from agent_view.tui.support.toasts import tell
from agent_view.tui.support.undo import Step
from agent_view.views.wording import quoted
from sessions.reports import MergeResult
from sessions.task import Task
from sessions.text import count, one_line
from sessions.verdict import verdict

if TYPE_CHECKING:
    from agent_view.tui.dialogs.merge import MergeChoice

_MOST_REASONS = 3


class Landings:
    """What merges returns the tasks that landed."""

    def __init__(self, app: App[Any], session: Session, task_list: TaskListView) -> None:
        self._app, self._session, self._client, self._list = app, session, session.client, task_list
        self._refused: dict[str, MergeChoice] = {}  # how the user asked for merges that an agent could rescue
        self._called_off: set[str] = set()  # their refusals are no news

    async def merge(self, tasks: Sequence[Task], others: Sequence[Task] = ()) -> list[Task]:
        """The preview offers to add the `others`."""
        from agent_view.tui.dialogs.merge import MergeDialog

        dialog = MergeDialog(self._client, tasks, others, lambda task: self._list.tasks.get(task.id, task))
        choice = await self._app.push_screen_wait(dialog)
        return await self._land(dialog.tasks, choice, dialog.trees) if choice else []

    async def merge_ready(self) -> list[Task]:
        finished = [
            task
            for task in self._list.listed
            if task.state == "done" and not (task.parent or task.merging or task.nothing_to_land or task.target_missing)
        ]
        finished = [task for task in finished if not task.in_review]
        sole = [task for task in finished if len(self._list.attempts_with(task)) <= 1]
        if attempts := len(finished) - len(sole):
            tell(self._app, f"Left out {count(attempts, 'attempt')}. Press {self._key('compare')} on one to choose.")
        if not sole:
            tell(self._app, "No task is ready to merge.", "warning")
            return []
        sole = _innermost_first(sole)
        return await self.merge([task for task in sole if task.ready], [task for task in sole if not task.ready])

    async def resolve(self, task: Task) -> list[Task]:
        from agent_view.tui.dialogs.merge import MergeChoice

        if task.id in self._refused or keys.conflicts_with_target(task) or verdict(task).action == "resolve":
            return await self._land([task], replace(self._refused.pop(task.id, MergeChoice()), resolve=True))
        return await self.merge([task])  # with nothing known to resolve, this would be a merge made unseen

    async def call_off(self, tasks: Sequence[Task]) -> None:
        """In one call, or the rest would land between two."""
        ids = [task.id for task in tasks]
        self._called_off.update(ids)
        late = sum(task.state == "merged" for task in await call(self._client.call_off, *ids))
        called_off = f"Called off {count(len(ids) - late, 'merge')}." if late < len(ids) else ""
        tell(self._app, f"{called_off} {f'{late} had already landed.' if late else ''}".strip())

    async def _land(self, tasks: Sequence[Task], choice: "MergeChoice", trees: Sequence[str | None] = ()) -> list[Task]:
        ids = [task.id for task in tasks]
        self._called_off.difference_update(ids)
        self._list.clear_marks(ids)
        with self._session.undo.recording() as steps:
            results = await call(self._client.merge, *ids, tree=trees, **asdict(choice))
            # In the order that they landed, so that undoing steps the branch back and adds no reverts.
            landed = sorted((result.task for result in results if not result.refusal), key=lambda task: task.changed_at)
            for task in landed:
                steps.append(Step(f"Unmerged {quoted(task)}.", partial(self._client.unmerge, task.id), "Unmerged"))
        self._refused |= {result.task.id: choice for result in results if result.resolvable}
        self._report(len(ids), landed, [it for it in results if it.refusal and it.task.id not in self._called_off])
        return landed

    def _report(self, asked: int, landed: Sequence[Task], refused: Sequence[MergeResult]) -> None:
        said = []
        if landed:
            share = f"{len(landed)} of {asked} tasks" if len(landed) < asked else count(asked, "task")
            said.append(f"Merged {quoted(landed[0]) if asked == 1 else share}. Press {self._key('undo')} to undo.")
        if asked == 1:
            said += [f"{quoted(result.task)} was not merged. {result.refusal}" for result in refused]
        else:
            said += _reasons(refused)
        if any(result.resolvable for result in refused):
            said.append(
                f"Press {self._key('resolve')} on {'one' if refused[1:] else 'it'} to have its agent resolve this."
            )
        if said:
            tell(self._app, "\n".join(said), "error" if refused else "information")

    def _key(self, command: str) -> str:
        return keys.way_to(command, self._session.remapped)


def _reasons(refused: Sequence[MergeResult]) -> list[str]:
    """A line for each cause. The tasks' own cards have the rest."""
    causes = defaultdict(list)
    for result in refused:
        causes[one_line(result.refusal or "").partition(". ")[0].removesuffix(".")].append(result.task)
    shown = list(causes.items())[:_MOST_REASONS]
    said = [f"✗ {count(len(its), 'task') if its[1:] else quoted(its[0])}: {one_line(why, 90)}." for why, its in shown]
    rest = len(refused) - sum(len(its) for _, its in shown)
    return [*said, f"✗ {rest} more, for other causes."] if rest else said


def _innermost_first(tasks: Sequence[Task]) -> list[Task]:
    """A task that lands on another's branch has to do so before that branch goes."""
    targets = {task.branch: task.target for task in tasks}

    def depth(task: Task) -> int:
        passed, branch = set(), task.target
        while branch in targets and branch not in passed:
            passed.add(branch)
            branch = targets[branch]
        return len(passed)

    return sorted(tasks, key=depth, reverse=True)
