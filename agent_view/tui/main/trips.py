"""What the commands that export and import do."""

from collections.abc import Sequence
from typing import Any

from textual.app import App

from agent_view.blocking import call
from agent_view.tui.panes.tasks.list import TaskListView
from agent_view.tui.support.toasts import tell
from agent_view.views.wording import quoted
from sessions.client import Client
from sessions.task import Task
from sessions.text import count


class Trips:
    def __init__(self, app: App[Any], client: Client, task_list: TaskListView) -> None:
        self._app, self._client, self._list = app, client, task_list
        self._place = ""  # the last that was typed

    async def export(self, tasks: Sequence[Task]) -> None:
        from agent_view.tui.dialogs.travel import CarriedDialog

        what = quoted(tasks[0]) if len(tasks) == 1 else count(len(tasks), "task")
        if await self._ask("Export", f"Copies {what} to a folder, or to an address like s3://bucket/folder."):
            tell(self._app, f"Exporting {what}…")
            exported = await call(self._client.export, *(task.id for task in tasks), to=self._place)
            self._app.push_screen(CarriedDialog("Exported", exported))

    async def import_(self) -> None:
        from agent_view.tui.dialogs.travel import CarriedDialog

        if await self._ask("Import", "From a folder or an s3:// address. Nothing runs until you continue a task."):
            tell(self._app, "Importing…")
            imported = await call(self._client.import_, self._place)
            self._list.select(imported[0].task)
            self._app.push_screen(CarriedDialog("Imported", imported))

    async def _ask(self, verb: str, about: str) -> bool:
        from agent_view.tui.dialogs.travel import PlacePrompt

        place = await self._app.push_screen_wait(PlacePrompt(verb, about, self._place))
        self._place = place or self._place
        return bool(place)
