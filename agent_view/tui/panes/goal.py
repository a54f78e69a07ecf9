"""The Goal pane: the checklist, the notes and the check, edited where they stand."""

import dataclasses
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import groupby
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from agent_view import labels, teams
from agent_view.blocking import call
from agent_view.tui.support.external import edit_text
from agent_view.tui.support.text import broken, first_lines, led
from agent_view.tui.support.toasts import reported, tell
from agent_view.tui.support.undo import Undoable
from agent_view.tui.widgets.frames import Frame
from agent_view.tui.widgets.lines import GAP, Block, LineView, block, caption
from agent_view.views import checklist
from agent_view.views.checklist import ITEM_TONES, PartLine, part_line
from agent_view.views.phrases import MUTED, styled
from goals import Item
from sessions.client import Client
from sessions.task import Task
from sessions.text import head_and_tail, printable

_NOTES = "notes"
_OBJECTIVE_LINES = 8  # the Activity tab starts with all of it
_MOST_SHOWN = 20_000  # characters


@lru_cache(maxsize=512)  # a lead changes with every step of every part
def _wrap(text: str, style: str, width: int) -> list[Content]:
    return broken(styled(printable(text), style), width)


class GoalView(LineView):
    shown: Task | None = None
    parts: Sequence[PartLine] = ()

    def blocks(self) -> list[Block]:
        if (task := self.shown) is None:
            return []
        objective = self._lines(head_and_tail(task.goal.objective.strip(), _MOST_SHOWN))
        items = self._checklist(task.goal.items)
        empty = caption(
            *self._lines("No checklist yet." if not task.active else "The agent drafts a checklist.", MUTED)
        )
        notes = (
            self._lines(head_and_tail(task.goal.notes, _MOST_SHOWN))
            if task.goal.notes
            else self._lines("None yet.", MUTED)
        )
        return [
            caption(*first_lines(objective, _OBJECTIVE_LINES)),
            GAP,
            *(items or [empty]),
            GAP,
            caption(styled("CHECK", f"bold {MUTED}"), *self._check(task)),
            GAP,
            caption(styled("NOTES", f"bold {MUTED}")),
            block(_NOTES, notes),
            GAP,
            caption(styled("TASK", f"bold {MUTED}"), *self._facts(task)),
        ]

    def _checklist(self, items: tuple[Item, ...]) -> list[Block]:
        blocks: list[Block] = []
        for group, run in groupby(items, lambda item: item.group):
            blocks += [GAP] if blocks else []
            blocks += [caption(*self._lines(group, "bold"))] if group else []
            blocks += (block(str(item.id), self._item(item)) for item in run)
        return blocks

    def _item(self, item: Item) -> list[Content]:
        tone, style = ITEM_TONES[item.status]
        lines = self._lines(item.text, style, styled(f"{labels.ITEM_GLYPHS[item.status]} ", tone))
        for mark, text, style in checklist.remarks(item, self.parts):
            lines += self._lines(text, style, styled(f"  {mark} " if mark else "  ", MUTED))
        return lines

    def _check(self, task: Task) -> list[Content]:
        command = self._lines(task.check, "", styled("$ ", MUTED)) if task.check else []
        return command + self._lines(*checklist.check_state(task))

    def _facts(self, task: Task) -> list[Content]:
        shown = (
            self._lines(text, "", styled(f"{name:<7}", MUTED)) for name, text in checklist.particulars(task).items()
        )
        return [line for lines in shown for line in lines]

    def _lines(self, text: str, style: str = "", lead: Content | None = None) -> list[Content]:
        lead = lead or Content()
        return led(_wrap(text, style, max(self.columns - lead.cell_length, 2)), lead)

    def on_focus(self) -> None:
        if self.cursor not in self.choices:
            self.move_cursor(next(iter(self.choices), None))


class GoalPane(Frame):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "tick", "Tick", tooltip="Tick or untick the item", id="tick"),
        Binding("plus,i", "add", "Add", tooltip="Add an item", id="add_item", priority=True),
        Binding("enter", "edit", "Edit", tooltip="Reword the item, or edit the notes", id="edit_item"),
        Binding("minus,delete", "remove", "Remove", tooltip="Remove the item", id="remove_item"),
        Binding("dollar_sign", "check", "Give the item a check of its own", show=False, id="check_item"),
        Binding("B", "split(False)", "Split off", tooltip="Make the item a task of its own", id="split_item"),
        Binding("Y", "split(True)", "The same, to start once this task has merged", show=False, id="split_later"),
        Binding("K,shift+up", "move(-1)", "Move the item up", show=False, id="raise_item"),
        Binding("J,shift+down", "move(1)", "Move the item down", show=False, id="lower_item"),
        Binding("e", "edit_outside", "$EDITOR", tooltip="Edit the whole Goal in $EDITOR", id="edit_goal"),
        Binding("h,left", "screen.back", "Back to the list", show=False),
    ]

    def __init__(self, client: Client, id: str | None = None) -> None:
        super().__init__(id=id)
        self._client = client
        self.view = GoalView()
        self._unsaved: dict[str, str] = {}  # edits from $EDITOR that were refused, by task

    def compose(self) -> ComposeResult:
        yield self.view

    def show(self, task: Task | None, tasks: teams.Tasks) -> None:
        parts = [part_line(part, tasks) for part in task.team.parts] if task and task.team else []
        self._show(task, parts)

    def _show(self, task: Task | None, parts: Sequence[PartLine]) -> None:
        before, self.view.shown = self.view.shown, task
        if (before and before.id) != (task and task.id):
            self.view.cursor = None
            self.view.jump(0)
        if task is not before or parts != self.view.parts:
            self.view.parts = parts
            self.view.rebuild()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.view.has_focus and self.view.shown is not None

    @property
    def _id_shown(self) -> str:
        assert self.view.shown
        return self.view.shown.id

    def _item(self) -> tuple[int, Item] | None:
        """The item under the cursor, and its position."""
        items = enumerate(self.view.shown.goal.items if self.view.shown else ())
        if not (found := next((entry for entry in items if str(entry[1].id) == self.view.cursor), None)):
            tell(self.app, "Put the cursor on a checklist item first.", "warning")
        return found

    def action_tick(self) -> None:
        if found := self._item():
            self._send(
                partial(
                    self._client.change_item, self._id_shown, found[1].id, status="done" if found[1].open else "todo"
                )
            )

    def action_move(self, direction: int) -> None:
        if found := self._item():
            self._send(
                partial(self._client.change_item, self._id_shown, found[1].id, position=max(found[0] + direction, 0))
            )

    @work
    async def action_remove(self) -> None:
        if found := self._item():
            task_id = self._id_shown
            self.view.action_step(1)
            with reported(self.app):
                await call(self._client.remove_item, task_id, found[1].id)
                self.post_message(
                    Undoable("Removed the item.", "The item is back.", partial(self._put_back, task_id, *found))
                )

    def _put_back(self, task_id: str, position: int, item: Item) -> Task:
        """As a revision, which alone can say what group it was in."""
        from goals.markdown import write_goal

        goal = self._client.task(task_id).goal
        items = (*goal.items[:position], item, *goal.items[position:])
        return self._client.revise_goal(task_id, goal, write_goal(dataclasses.replace(goal, items=items)))

    @work
    async def action_split(self, later: bool) -> None:
        if found := self._item():
            task_id = self._id_shown
            with reported(self.app):
                new = await call(self._client.split_item, task_id, found[1].id, later=later)
                back = partial(self._take_back, task_id, found[1], new.id)
                self.post_message(
                    Undoable(f"Split off as task {new.id}.", f"The item is back, and {new.id} is discarded.", back)
                )

    def _take_back(self, task_id: str, item: Item, new_id: str) -> Task:
        self._client.discard(new_id)
        return self._client.change_item(task_id, item.id, status="todo" if item.open else "skipped")

    async def action_add(self) -> None:
        await self._write("New item", "", partial(self._add, self._id_shown))

    def _add(self, task_id: str, text: str) -> Task:
        task = self._client.add_item(task_id, text)
        self.app.call_from_thread(self._point_at_last_item, task)
        return task

    def _point_at_last_item(self, task: Task) -> None:
        if self.view.shown and self.view.shown.id == task.id:
            self._show(task, self.view.parts)
            self.view.move_cursor(str(task.goal.items[-1].id))

    async def action_edit(self) -> None:
        task = self.view.shown
        if task and self.view.cursor == _NOTES:
            await self._write("Notes", task.goal.notes, partial(self._save_notes, task))
        elif task and (found := self._item()):
            await self._write(
                "Item", found[1].text, lambda text: self._client.change_item(task.id, found[1].id, text=text)
            )

    def _save_notes(self, shown: Task, notes: str) -> Task:
        """As a revision, which keeps whatever was noted while the user typed."""
        from goals.markdown import write_goal

        return self._client.revise_goal(shown.id, shown.goal, write_goal(dataclasses.replace(shown.goal, notes=notes)))

    async def action_check(self) -> None:
        if found := self._item():
            change = partial(self._client.change_item, self._id_shown, found[1].id)
            await self._write("The item's check", found[1].check or "", lambda text: change(check=text.strip()))

    async def _write(self, title: str, text: str, save: Callable[[str], Task]) -> None:
        from agent_view.tui.widgets.inline import InlineEditor

        await self.query(InlineEditor).remove()
        await self.mount(editor := InlineEditor(title, printable(text), save, back_to=self.view))
        editor.editor.take_focus()

    @work
    async def action_edit_outside(self) -> None:
        from goals.markdown import write_goal

        task = self.view.shown
        assert task
        with reported(self.app):
            edited = edit_text(self.app, self._unsaved.pop(task.id, "") or write_goal(task.goal), "goal.md")
            if edited is not None:
                self._unsaved[task.id] = edited
                await call(self._client.revise_goal, task.id, task.goal, edited)
                self._unsaved.pop(task.id, None)

    @work
    async def _send(self, change: Callable[[], Task]) -> None:
        with reported(self.app):
            await call(change)
