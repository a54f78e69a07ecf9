"""A box for many lines of text, with history, completion of files and tasks, and a way out to $EDITOR."""

import contextlib
import re
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from textual import events, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.message import Message
from textual.widgets import Static

from agent_view.blocking import call
from agent_view.tui.support.external import edit_text
from agent_view.tui.support.toasts import reported
from agent_view.tui.widgets.completion import MENTION, Suggestion, files_like, tasks_like
from agent_view.tui.widgets.text_box import TextBox
from agent_view.views.phrases import MUTED, styled
from sessions.errors import AgentViewError
from sessions.task import Task
from sessions.text import printable


class _Area(TextBox):
    """Offers each key to the editor around it first."""

    def __init__(self, text: str, placeholder: str, intercept: Callable[[events.Key], bool]) -> None:
        super().__init__(text, compact=True, highlight_cursor_line=False, placeholder=styled(placeholder))
        self.cursor_blink = False
        self._intercept = intercept

    def on_key(self, event: events.Key) -> None:
        if self._intercept(event):
            event.stop()
            event.prevent_default()


class Editor(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "submit", "Send"),
        Binding("ctrl+j,shift+enter", "new_line", "New line"),
        Binding("ctrl+g", "edit_outside", "$EDITOR"),
        Binding("escape", "leave", "Close"),
    ]
    DEFAULT_CSS = """
    Editor { height: auto; }
    Editor TextArea, Editor TextArea:focus { height: auto; max-height: 30vh; padding: 0; background: transparent; }
    Editor .suggestions { display: none; text-wrap: nowrap; text-overflow: ellipsis; }
    """

    class Submitted(Message):
        pass

    class Left(Message):
        pass

    def __init__(
        self,
        text: str = "",
        placeholder: str = "",
        *,
        history: Sequence[str] = (),
        files: Callable[[], list[str]] = list,
        tasks: Callable[[], list[Task]] = list,
    ) -> None:
        super().__init__()
        self._area = _Area(text, placeholder, self._intercept)
        self._list = Static(classes="suggestions")
        self._history = [*history, text]  # its last place holds what is being written
        self._recalled = len(history)
        self._sources: dict[str, Callable[[], list[Any]]] = {"file": files, "task": tasks}
        self._listed: dict[str, list[Any]] = {}  # each is fetched when it is first wanted
        self._completing = False  # only after a typed character, never after a paste
        self._suggestions: list[Suggestion] = []
        self._suggested = 0

    @property
    def text(self) -> str:
        return self._area.text

    def compose(self) -> ComposeResult:
        yield from (self._area, self._list)

    def on_mount(self) -> None:
        self._area.move_cursor(self._area.document.end)

    def take_focus(self) -> None:
        self.screen.set_focus(self._area)

    def action_submit(self) -> None:
        self.post_message(self.Submitted())

    def action_leave(self) -> None:
        self.post_message(self.Left())

    def action_new_line(self) -> None:
        self._area.insert("\n", maintain_selection_offset=False)
        self._area.scroll_cursor_visible()

    def action_edit_outside(self) -> None:
        with reported(self.app):
            if (edited := edit_text(self.app, self.text)) is not None:
                self.replace(printable(edited).rstrip())

    def _intercept(self, event: events.Key) -> bool:
        if self._suggestions and event.key in ("up", "down", "tab", "enter", "escape"):
            self._steer_suggestions(event.key)
        elif event.key == "enter":
            self.action_submit()
        elif event.key in ("ctrl+j", "shift+enter"):
            self.action_new_line()  # here, not by its binding, so that it keeps its place among keys typed fast
        elif event.key == "up" and self._area.navigator.is_first_wrapped_line(self._area.cursor_location):
            return self._recall(self._recalled - 1)
        elif event.key == "down" and self._area.navigator.is_last_wrapped_line(self._area.cursor_location):
            return self._recall(self._recalled + 1)
        else:
            self._completing = event.character == "@" or self._completing
            return False
        return True

    def _recall(self, place: int) -> bool:
        if not 0 <= place < len(self._history):
            return False
        self._history[self._recalled], self._recalled = self.text, place
        self.replace(self._history[place])
        return True

    def replace(self, text: str) -> None:
        self._completing = False
        self._area.replace(text, (0, 0), self._area.document.end)
        self._area.move_cursor(self._area.document.end)

    def _mention(self) -> re.Match[str] | None:
        """The one that ends at the cursor."""
        row, column = self._area.cursor_location
        return MENTION.search(self._area.document[row][:column])

    def on_text_area_selection_changed(self) -> None:
        if not (self._completing and (mention := self._mention()) and (kind := mention.lastgroup)):
            self._suggest([])
            return
        if kind not in self._listed:
            self._listed[kind] = []
            self._load(kind)
        self._suggest((files_like if kind == "file" else tasks_like)(self._listed[kind], mention[kind]))

    @work
    async def _load(self, kind: str) -> None:
        with contextlib.suppress(AgentViewError):  # with no list to offer, the name can still be typed
            self._listed[kind] = await call(self._sources[kind])
        self.on_text_area_selection_changed()

    def _steer_suggestions(self, key: str) -> None:
        if key in ("up", "down"):
            self._suggest(self._suggestions, (self._suggested + (1 if key == "down" else -1)) % len(self._suggestions))
            return
        if key != "escape" and (mention := self._mention()):
            row, column = self._area.cursor_location
            self._area.replace(f"{self._suggestions[self._suggested].text} ", (row, mention.start()), (row, column))
        self._completing = False
        self._suggest([])

    def _suggest(self, found: list[Suggestion], chosen: int = 0) -> None:
        if found or self._suggestions:
            self._suggestions, self._suggested = found, chosen
            looks = [("▸ ", "bold $primary") if place == chosen else ("  ", MUTED) for place in range(len(found))]
            lines = (styled(mark + each.label, style) for each, (mark, style) in zip(found, looks, strict=True))
            self._list.update(Content("\n").join(lines))
            self._list.display = bool(found)
