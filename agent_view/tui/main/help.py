"""The keys: those of every day, then the focused pane's, then the rest by their names alone."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.screen import Screen
from textual.widget import Widget

from agent_view.tui.support import keys
from agent_view.tui.support.text import key_hint
from agent_view.tui.widgets.dialog import Dialog
from agent_view.views.phrases import BLANK, MUTED, styled

_KeyHelp = tuple[str, str]  # the keys, and what they do

_DAILY = {
    "new": "Start a task",
    "next": "Next task that needs you",
    "choose": "Take a choice on its card",
    "reply": "Answer, steer or continue",
    "stop": "Stop",
    "diff": "Read the diff",
    "merge": "Merge",
    "discard": "Discard",
    "undo": "Undo",
    "back": "Go back",
    "command_palette": "All commands, by name",
    "quit": "Quit; tasks go on",
}
_WRITING = [("^j", "New line"), ("@", "File"), ("@@", "Task"), ("↑", "Earlier text"), ("^g", "$EDITOR")]
_AS_EVERYWHERE = ("page_up", "page_down", "first", "last")
_GAP = 2


class HelpScreen(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,question_mark", "cancel")]
    DEFAULT_CSS = """
    HelpScreen #frame { width: 84; padding: 0 0 0 1; }
    HelpScreen #frame #hints { padding: 0; }
    HelpScreen Section { height: auto; margin-bottom: 1; }
    HelpScreen Section:last-of-type { margin: 0; }
    """

    def __init__(self, behind: Screen[None], remapped: Mapping[str, str]) -> None:
        super().__init__("Keys")
        self._pane_keys = _pane_keys(behind)
        shadowed = {key for names, _ in self._pane_keys for key in names.split()}
        named = {name: keys.key_for(name, remapped) for name in keys.COMMANDS} | {"choose": "1…9"}
        self._keys = {name: key for name, key in named.items() if key and key not in shadowed}

    def body(self) -> ComposeResult:
        daily = [(self._keys[name], text) for name, text in _DAILY.items() if name in self._keys]
        rest = [(key, keys.COMMANDS[name].label) for name, key in self._keys.items() if name not in (*_DAILY, "help")]
        yield Section("Every day", daily, in_columns=True)
        if self._pane_keys:
            yield Section("In this pane", self._pane_keys, in_columns=True)
        yield from (Section("Also", rest), Section("Writing", _WRITING))


class Section(Widget):
    """As many columns as fit, or else lines that are filled like a paragraph's."""

    def __init__(self, heading: str, entries: list[_KeyHelp], *, in_columns: bool = False) -> None:
        super().__init__()
        self._heading, self._entries, self._in_columns = styled(heading.upper(), f"bold {MUTED}"), entries, in_columns

    def render(self) -> Content:
        return self._drawn(self.size.width)

    def get_content_height(self, container: object, viewport: object, width: int) -> int:
        return len(self._drawn(width).wrap(max(width, 2)))

    def _drawn(self, width: int) -> Content:
        if self._in_columns:
            return Content("\n").join([self._heading, *_columns(self._entries, width)])
        return Content("\n").join(_filled([self._heading, *(key_hint(*entry, "") for entry in self._entries)], width))


def _columns(entries: list[_KeyHelp], width: int) -> list[Content]:
    for across in (3, 2, 1):
        down = -(-len(entries) // across)
        columns = [_column(entries[start : start + down]) for start in range(0, len(entries), down)]
        if sum(column[0].cell_length + _GAP for column in columns) - _GAP <= width:
            break
    between = Content(" " * _GAP)
    return [between.join(column[row] for column in columns if row < len(column)).rstrip() for row in range(down)]


def _column(entries: list[_KeyHelp]) -> list[Content]:
    key_width, text_width = (max(map(len, side)) for side in zip(*entries, strict=True))
    return [key_hint(key.ljust(key_width), text.ljust(text_width), "") for key, text in entries]


def _filled(parts: list[Content], width: int) -> Iterator[Content]:
    line = BLANK
    for part in parts:
        if line and line.cell_length + _GAP + part.cell_length > width:
            yield line
            line = BLANK
        line = line + " " * _GAP + part if line else part
    yield line


def _pane_keys(screen: Screen[None]) -> list[_KeyHelp]:
    found: dict[str, list[str]] = {}
    for key, (node, binding, _, _) in screen.active_bindings.items():
        obvious = binding.action.startswith(("scroll_", "page_")) or binding.id in _AS_EVERYWHERE
        if node not in (screen, screen.app) and binding.description and not obvious:
            found.setdefault(binding.tooltip or binding.description, []).append(keys.display(key))
    return [(" ".join(names[:2]), text) for text, names in found.items()]
