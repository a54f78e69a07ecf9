"""From the composer to running tasks, by way of whatever has to be settled first."""

from collections.abc import Awaitable, Callable
from typing import Any

from textual.app import App

from agent_view import labels
from agent_view.blocking import call
from agent_view.tui.composer.new_task import NewTaskScreen
from agent_view.tui.panes.tasks.list import TaskListView
from agent_view.tui.support.draft import StartAs, TaskDraft
from agent_view.tui.support.session import Session
from agent_view.tui.support.toasts import tell
from sessions.errors import AgentViewError, NoModelError, NotTrustedError
from sessions.task import Task
from sessions.text import count


class ComposerFlow:
    def __init__(
        self, app: App[Any], session: Session, task_list: TaskListView, set_up: Callable[[], Awaitable[bool]]
    ) -> None:
        self._app, self._session, self._list, self._set_up = app, session, task_list, set_up

    async def compose(self, problem: str = "") -> None:
        """Returns as soon as the composer takes keys."""
        here = self._session.repository
        ours = (task for task in self._list.tasks.values() if here and task.git_dir == here.git_dir)
        tasks = [task for task in ours if not (task.closed or task.parent)]
        composer = NewTaskScreen(self._session, tasks, problem)
        await self._app.push_screen(composer, self._closed)
        composer.editor.take_focus()

    def _closed(self, how: StartAs | None) -> None:
        if how:
            draft, self._session.draft = self._session.draft, TaskDraft()
            self._app.run_worker(self._start(draft, how))

    async def _start(self, draft: TaskDraft, how: StartAs) -> None:
        selected = self._list.cursor
        try:
            tasks = await self._dispatch(draft, how)
        except AgentViewError as error:
            await self._give_back(draft, str(error))
        else:
            if how in ("tasks", "tasks_again") or draft.issues[1:]:
                tell(self._app, f"Started {count(len(tasks), 'task')}." if tasks else "Nothing new to start.")
            if tasks and self._list.cursor == selected:
                self._list.select(tasks[0])
            for warning in labels.dispatch_warnings(tasks):
                tell(self._app, warning, "warning")
        await call(self._session.history.add, draft.prompt)

    async def _dispatch(self, draft: TaskDraft, how: StartAs) -> list[Task]:
        while True:
            try:
                return await call(self._send, draft, how)
            except NoModelError:
                if not await self._set_up():
                    raise
            except NotTrustedError:
                from agent_view.tui.dialogs.trust import TrustDialog

                if not await self._app.push_screen_wait(TrustDialog(self._session.client)):
                    raise

    def _send(self, draft: TaskDraft, how: StartAs) -> list[Task]:
        client = self._session.client
        if how in ("tasks", "tasks_again"):
            return list(client.batch(None, draft.options(), text=draft.prompt, again=how == "tasks_again").started)
        draft = draft.with_list_as_checklist() if how == "checklist" else draft
        if draft.issues:
            return list(client.start_issues(*draft.issues, prompt=draft.prompt, options=draft.options()).started)
        return client.dispatch(draft.prompt, draft.options())

    async def _give_back(self, draft: TaskDraft, problem: str) -> None:
        if isinstance(self._app.screen, NewTaskScreen) or self._session.draft.prompt:
            tell(self._app, f"{problem} The prompt is in the composer's history.", "error")
        else:
            self._session.draft = draft
            await self.compose(problem)
