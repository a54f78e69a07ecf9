"""`find` in the dashboard, with results as the user types."""

import asyncio
import re
from collections.abc import Sequence
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Input

from agent_view import day
from agent_view.blocking import call
from agent_view.tui.dialogs.task_lines import TaskLinesDialog, task_block
from agent_view.tui.support.text import KEY, wrapped
from agent_view.tui.widgets.dialog import DialogHint
from agent_view.tui.widgets.lines import Block, caption
from agent_view.views.phrases import BLANK, joined, styled
from agent_view.views.wording import muted, problem
from sessions.client import AgentViewError, Client
from sessions.reports import FoundTask

_MOST = 100
_ABOUT = "Searches titles, prompts, summaries, changed files, commits, branches and numbers, of closed tasks too."


class FindDialog(TaskLinesDialog):
    AUTO_FOCUS = "Input"
    DEFAULT_CSS = "FindDialog #frame Input { margin: 0 1 1 1; width: 1fr; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "move(1)", show=False, priority=True),
        Binding("up", "move(-1)", show=False, priority=True),
        Binding("pagedown", "turn(1)", show=False, priority=True),
        Binding("pageup", "turn(-1)", show=False, priority=True),
    ]

    def __init__(self, client: Client, *, everywhere: bool) -> None:
        super().__init__("Find")
        self._client, self._everywhere = client, everywhere
        self._input = Input(placeholder="Words, a file, a commit, #12")
        self._sought = ""  # the text that the results are for
        self._found: list[FoundTask] = []
        self._below = muted(_ABOUT)
        self._searching = asyncio.Lock()
        self.lines.can_focus = False

    def body(self) -> ComposeResult:
        yield from (self._input, self.lines)

    def hints(self) -> Sequence[DialogHint]:
        return [("enter", "Go to the task"), ("down", "Move"), ("escape", "Close")]

    def action_move(self, step: int) -> None:
        self.lines.action_step(step)

    def action_turn(self, step: int) -> None:
        self.lines.action_page(step)

    def on_input_changed(self) -> None:
        self._search()

    @work
    async def _search(self) -> None:
        await self._catch_up()

    def action_choose(self) -> None:
        self._choose_when_caught_up()

    @work
    async def _choose_when_caught_up(self) -> None:
        """Or Enter would take a task that matched what was typed earlier."""
        await self._catch_up()
        super().action_choose()

    async def _catch_up(self) -> None:
        """One search at a time, however fast the keys come."""
        async with self._searching:
            if (text := self._input.value.strip()) == self._sought:
                return
            try:
                found = (
                    await call(self._client.find, text, everywhere=self._everywhere, limit=_MOST + 1) if text else []
                )
                more = f"More than {_MOST} tasks match. Add a word." if found[_MOST:] else ""
                self._below = muted(more if found else "No task matches." if text else _ABOUT)
            except AgentViewError as error:
                found, self._below = [], problem(str(error))
            self._sought, self._found = text, found[:_MOST]
            self.show([each.task for each in self._found])

    def lay_out(self, width: int) -> list[Block]:
        return [*(self._line(each, width) for each in self._found), caption(*wrapped(self._below or BLANK, width))]

    def _line(self, found: FoundTask, width: int) -> Block:
        title = self._lit(day.title(found.task, everywhere=self._everywhere))
        why = joined(muted(f"{kind} ") + self._lit(text) for kind, text in day.why(found))
        return task_block(found.task, title, muted(day.when(found.task)), [why], width)

    def _lit(self, text: str) -> Content:
        words = "|".join(map(re.escape, self._sought.replace('"', " ").split()))
        return styled(text).highlight_regex(re.compile(words, re.IGNORECASE), style=KEY) if words else styled(text)
