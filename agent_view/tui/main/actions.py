"""What the commands that act on tasks do. Each runs in a worker, and a refusal that it raises is shown."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from textual.app import App

from agent_view import teams
from agent_view.blocking import call
from agent_view.tui.main import publishing
from agent_view.tui.main.landing import Landings
from agent_view.tui.main.trips import Trips
from agent_view.tui.panes.tasks.list import TaskListView
from agent_view.tui.support import external, keys
from agent_view.tui.support.session import Session
from agent_view.tui.support.toasts import reported, tell
from agent_view.tui.support.undo import Step
from agent_view.views.wording import quoted
from sessions import lifecycle
from sessions.errors import NotTrustedError
from sessions.events import CheckRan
from sessions.task import Task
from sessions.text import count

TAKE_SEVERAL = ("merge", "discard", "stop", "export")
DECIDE_AT_ONCE = ("answer", "approve", "approve_always")


class Actions:
    """Dialogs are imported as they are needed, to keep them out of the way of the first frame."""

    def __init__(self, app: App[Any], session: Session, task_list: TaskListView) -> None:
        self._app, self._session, self._client, self._list = app, session, session.client, task_list
        self._edited_plans: dict[str, str] = {}  # that were refused, by request
        self._landings = Landings(app, session, task_list)
        self._trips = Trips(app, session.client, task_list)

    # Decisions. Each names the request that was on the screen, so it can never settle a later one.

    async def answer(self, task: Task, text: str = "") -> None:
        await call(self._client.continue_, task.id, text, pending=lifecycle.pending_id(task))

    async def approve(self, task: Task) -> None:
        await call(self._client.approve, task.id, pending=lifecycle.pending_id(task))

    async def approve_always(self, task: Task) -> None:
        await call(self._client.approve, task.id, always=True, pending=lifecycle.pending_id(task))

    async def edit_plan(self, task: Task) -> None:
        from goals.markdown import write_plan

        assert task.pending
        plan = self._edited_plans.get(task.pending.id) or write_plan(task.pending.text, task.pending.options)
        edited = external.edit_text(self._app, plan, "plan.md")
        if not (edited and edited.strip()):
            tell(self._app, "The plan still waits for you.")
            return
        self._edited_plans[task.pending.id] = edited
        await call(self._client.approve, task.id, plan=edited, pending=task.pending.id)

    # Running

    async def stop(self, *tasks: Task) -> None:
        from agent_view.tui.widgets.dialog import Confirm

        carried = "\n\n".join(f"{quoted(task)}\n{it}" for task in tasks if (it := teams.carried(task, "stopped")))
        if carried and not await self._app.push_screen_wait(Confirm("Stop the team", carried, verb="Stop")):
            return
        if merging := [task for task in tasks if task.merging]:
            await self._landings.call_off(merging)
        for task in tasks:
            with reported(self._app):
                await call(self._client.stop, task.id)

    async def retry(self, task: Task) -> None:
        tell(self._app, f"Looking for other ways to do {quoted(task)}…")
        siblings = await call(self._client.retry, task.id)
        tell(self._app, f"Started {count(len(siblings), 'new attempt')}.")

    async def rename(self, task: Task) -> None:
        from agent_view.tui.widgets.dialog import Prompt

        if title := await self._app.push_screen_wait(Prompt("Rename the task", task.title)):
            await call(self._client.rename, task.id, title)

    async def editor(self, task: Task) -> None:
        external.open_editor(self._app, task.worktree, host=self._client.host())

    async def shell(self, task: Task) -> None:
        external.open_shell(self._app, task.worktree, host=self._client.host())

    async def go_to(self, task_id: str) -> None:
        self._list.select(await call(self._client.task, task_id))

    async def mark_read(self) -> None:
        marked = await call(self._client.mark_read, everywhere=self._list.everywhere)
        tell(self._app, f"Marked {count(len(marked), 'task')} as read.")

    async def copy_branch(self, task: Task) -> None:
        self._app.copy_to_clipboard(task.branch)
        tell(self._app, f"Copied {task.branch}.")

    async def save_skill(self, task: Task) -> None:
        tell(self._app, f"Writing up {quoted(task)}…")
        tell(self._app, f"Saved {await call(self._client.save_skill, task.id)}.")

    async def export(self, *tasks: Task) -> None:
        await self._trips.export(tasks)

    async def import_tasks(self) -> None:
        await self._trips.import_()

    # Proof

    async def check(self, task: Task) -> None:
        if task.check:
            self._report_run(task, "check", await call(self._client.check, task.id))
        else:
            await self.change_check(task)

    async def change_check(self, task: Task) -> None:
        from agent_view.tui.widgets.dialog import Prompt

        here = self._session.repository
        usual = here.commands.get("check", "") if here and here.trusted and here.git_dir == task.git_dir else ""
        if command := await self._app.push_screen_wait(Prompt("The command that must pass", task.check or usual)):
            self._report_run(task, "check", await call(self._client.check, task.id, command))

    async def try_app(self, task: Task) -> None:
        from agent_view.tui.dialogs.trust import TrustDialog

        try:
            await call(self._client.try_app, task.id)
        except NotTrustedError:
            if await self._app.push_screen_wait(TrustDialog(self._client)):
                await call(self._client.try_app, task.id)

    async def stop_app(self, task: Task) -> None:
        await call(self._client.stop_app, task.id)

    async def set_up_again(self, task: Task) -> None:
        self._report_run(task, "set-up", await call(self._client.setup, task.id))

    async def review(self, task: Task, model: str | None = None) -> None:
        task = await call(self._client.review, task.id, model=model)
        found = f"The reviewer of {quoted(task)} has {count(len(task.review or ()), 'finding')}."
        if task.review_blocks:
            tell(self._app, f"{found} Its agent is at work on those that block.", "warning")
        else:
            tell(self._app, f"{found} Nothing blocks.")

    async def review_with(self, task: Task) -> None:
        from agent_view.tui.widgets.dialog import Prompt

        if model := await self._app.push_screen_wait(Prompt("The reviewer's model", task.reviewer or "")):
            await self.review(task, model)

    def _report_run(self, task: Task, what: str, ran: CheckRan) -> None:
        if ran.passed:
            tell(self._app, f"The {what} of {quoted(task)} passed.")
        else:
            failed = f"The {what} of {quoted(task)} failed."
            tell(self._app, f"{failed} Press {self._key('checks')} for its output.", "error")

    # Landing

    async def merge(self, *tasks: Task) -> None:
        await self._discard_other_attempts(await self._landings.merge(tasks))

    async def merge_ready(self) -> None:
        await self._discard_other_attempts(await self._landings.merge_ready())

    async def resolve(self, task: Task) -> None:
        await self._discard_other_attempts(await self._landings.resolve(task))

    async def call_off(self) -> None:
        if merging := [task for task in self._list.tasks.values() if task.merging and not task.parent]:
            await self._landings.call_off(merging)
        else:
            tell(self._app, "No merge is under way.", "warning")

    async def auto_merge(self, task: Task) -> None:
        from agent_view.tui.widgets.dialog import Confirm

        question = f"Let {quoted(task)} land on {task.target or 'its target'} by itself, once it is verified?"
        if not task.auto_merge:
            lifecycle.require(task, "auto_merge")
        if task.auto_merge or await self._app.push_screen_wait(Confirm("Auto-merge", question)):
            task = await call(self._client.auto_merge, task.id, not task.auto_merge)
            tell(self._app, f"Auto-merge is {'on' if task.auto_merge else 'off'} for {quoted(task)}.")

    async def compare(self, task: Task) -> None:
        from agent_view.tui.dialogs.attempts import AttemptsDialog

        attempts = self._list.attempts_with(task)
        if winner := await self._app.push_screen_wait(AttemptsDialog(self._client, attempts)):
            self._list.select(self._list.tasks[winner])
            await self.merge(self._list.tasks[winner])

    async def publish(self, task: Task) -> None:
        await publishing.publish(self._app, self._client, task)

    async def sync(self) -> None:
        await publishing.sync(self._app, self._client, everywhere=self._list.everywhere)

    async def unfollow(self, task: Task) -> None:
        await call(self._client.unfollow, task.id)
        tell(self._app, f"{quoted(task)} no longer follows its pull request.")

    async def browse(self, task: Task) -> None:
        assert task.pull_request
        external.open_browser(self._app, task.pull_request.url)

    async def discard(self, *tasks: Task) -> None:
        from agent_view.tui.dialogs.discard import DiscardDialog

        dialog = DiscardDialog(self._client, list(tasks), self._list.tasks)
        if not await self._app.push_screen_wait(dialog):
            return
        if merging := [task for task in tasks if self._list.tasks.get(task.id, task).merging]:
            await self._landings.call_off(merging)
        with self._session.undo.recording() as steps:
            for task, tree in zip(tasks, dialog.trees, strict=True):
                with reported(self._app):
                    await call(self._client.discard, task.id, tree=tree)
                    steps.append(Step(f"Restored {quoted(task)}.", partial(self._client.restore, task.id), "Restored"))
        if steps:
            self.announce(f"Discarded {quoted(tasks[0]) if len(tasks) == 1 else count(len(steps), 'task')}.")

    async def restore(self, task: Task) -> None:
        from agent_view.tui.widgets.dialog import Confirm

        if task.state == "discarded":
            await call(self._client.restore, task.id)
        elif await self._app.push_screen_wait(Confirm("Unmerge", f"Take back the merge of {quoted(task)}?")):
            await call(self._client.unmerge, task.id)

    async def undo(self) -> None:
        if self._session.undo:
            await self._session.undo.undo(self._undone)
        else:
            other_way = f"Press {self._key('restore')} to bring back a task from the history."
            tell(self._app, f"Nothing to undo. {other_way}", "warning")

    def announce(self, done: str) -> None:
        tell(self._app, f"{done} Press {self._key('undo')} to undo.")

    def _undone(self, message: str, task: Task | None) -> None:
        tell(self._app, message)
        if task:
            self._list.select(task)

    async def _discard_other_attempts(self, landed: Sequence[Task]) -> None:
        done = {task.id for task in landed}
        others = {
            other.id: other for task in landed for other in self._list.attempts_with(task) if other.id not in done
        }
        if others:
            await self.discard(*others.values())

    def _key(self, command: str) -> str:
        return keys.way_to(command, self._session.remapped)
