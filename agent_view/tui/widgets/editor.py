"""A box for many lines of text, with history, completion of file names, and a way out to $EDITOR."""

import contextlib
import heapq
import re
from collections.abc import Callable, Sequence
from typing import ClassVar

from textual import events, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.message import Message
from textual.widgets import Static

from agent_view.tui.support.calls import call
from agent_view.tui.support.external import edit_text
from agent_view.tui.support.text import MUTED, styled
from agent_view.tui.support.toasts import reported
from agent_view.tui.widgets.text_box import TextBox
from sessions.errors import AgentViewError
from sessions.text import one_line, printable

_SUGGESTIONS = 6
_MENTION = re.compile(r"(?:^|\s)@(\S*)$")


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

    def on_paste(self, event: events.Paste) -> None:
        event.text = printable(re.sub("\r\n?", "\n", event.text))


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
    ) -> None:
        super().__init__()
        self._area = _Area(text, placeholder, self._intercept)
        self._list = Static(classes="suggestions")
        self._history = [*history, text]  # its last place holds what is being written
        self._recalled = len(history)
        self._list_files = files
        self._files: list[str] | None = None
        self._completing = False  # only after a typed character, never after a paste
        self._suggestions: list[str] = []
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
                self._replace(printable(edited).rstrip())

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
        self._replace(self._history[place])
        return True

    def _replace(self, text: str) -> None:
        self._completing = False
        self._area.replace(text, (0, 0), self._area.document.end)
        self._area.move_cursor(self._area.document.end)

    def _mention(self) -> str | None:
        """What follows the @ that the cursor is in."""
        row, column = self._area.cursor_location
        found = _MENTION.search(self._area.document[row][:column])
        return found[1] if found else None

    def on_text_area_selection_changed(self) -> None:
        mention = self._mention() if self._completing else None
        if mention is not None and self._files is None:
            self._files = []
            self._load_files()
        self._suggest([] if mention is None else best_matches(self._files or [], mention))

    @work
    async def _load_files(self) -> None:
        with contextlib.suppress(AgentViewError):  # with no list to offer, the name can still be typed
            self._files = await call(self._list_files)
        self.on_text_area_selection_changed()

    def _steer_suggestions(self, key: str) -> None:
        if key in ("up", "down"):
            self._suggest(self._suggestions, (self._suggested + (1 if key == "down" else -1)) % len(self._suggestions))
            return
        if key != "escape" and (mention := self._mention()) is not None:
            row, column = self._area.cursor_location
            path = printable(self._suggestions[self._suggested])
            self._area.replace(f"{path} ", (row, column - len(mention) - 1), (row, column))
        self._completing = False
        self._suggest([])

    def _suggest(self, paths: list[str], chosen: int = 0) -> None:
        if paths or self._suggestions:
            self._suggestions, self._suggested = paths, chosen
            looks = [("▸ ", "bold $primary") if place == chosen else ("  ", MUTED) for place in range(len(paths))]
            lines = (styled(mark + one_line(path), style) for path, (mark, style) in zip(paths, looks, strict=True))
            self._list.update(Content("\n").join(lines))
            self._list.display = bool(paths)


def best_matches(paths: Sequence[str], typed: str) -> list[str]:
    """Paths that hold the typed letters in order: first those whose name starts with them, then the shortest."""
    typed = typed.casefold()
    in_order = re.compile("".join(f"[^{letter}]*+{letter}" for letter in map(re.escape, typed)))
    folded = ((path.casefold(), path) for path in paths)
    ranked = (
        (not plain.rpartition("/")[2].startswith(typed), typed not in plain, len(plain), path)
        for plain, path in folded
        if in_order.match(plain)
    )
    return [rank[-1] for rank in heapq.nsmallest(_SUGGESTIONS, ranked)]
